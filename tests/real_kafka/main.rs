//! Tests on real Kafka, which `tests/run` starts for them.
//!
//! One that is declared with `scenarios!` runs on the embedded broker too, and so in a plain
//! `cargo test`. That holds the embedded broker to what Kafka does.

#[macro_use]
extern crate test_support;

mod event_time;
mod faults;
mod flink_shards;
mod groups;
mod interop;
mod jobs;
mod offsets_topic;
mod parity;
mod postgres;
mod producer;
mod scenarios;
#[cfg(feature = "rustls-023")]
mod security;
mod settings;
mod sink;
mod streams;
