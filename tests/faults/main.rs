//! The client under faults that a real cluster cannot show on demand.
//!
//! Nearly all of these run on the in-memory broker under a paused clock, so they repeat exactly.

mod admin;
mod backoff;
mod commits;
mod connections;
mod corruption;
mod dead_tasks;
mod error_codes;
mod every_response;
mod fetch_sessions;
mod followers;
mod formats;
mod groups;
mod jobs;
mod leaders;
mod lifecycle;
mod loopback;
mod memory;
mod offloading;
mod outages;
mod ownership;
mod positions;
mod producer;
mod short_sessions;
mod single_records;
mod streams;
mod support;
mod truncation;
mod versions;
mod zero_topic_ids;
