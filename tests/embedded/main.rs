//! Tests that need no server, as they run on the embedded broker or on none.
//!
//! Most show faults that a real cluster cannot show on demand. They run under a paused clock, so
//! they repeat exactly.

mod backoff;
mod blocking_work;
mod checkpoint_format;
mod commit_timing;
mod commits;
mod connections;
mod corruption;
mod dead_tasks;
mod deleted_groups;
mod error_codes;
mod every_response;
mod fetch_sessions;
mod fetch_sizes;
mod followers;
mod foreign_epochs;
mod formats;
mod groups;
mod held_batches;
mod idle_connections;
mod jobs;
mod lazy_connections;
mod leaders;
mod lifecycle;
mod loopback;
mod memory;
mod not_kafka;
mod offloading;
mod outages;
mod oversized_batches;
mod ownership;
mod positions;
mod producer;
mod recreated;
mod routing;
mod second_runtime;
mod settings;
mod short_sessions;
mod single_records;
mod streams;
mod tiny_session_timeouts;
mod truncation;
mod unseen_failures;
mod versions;
mod waiting_commits;
mod zero_topic_ids;
