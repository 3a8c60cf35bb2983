//! Tests of the public API. `tests/run` also runs those that need Kafka.

#[macro_use]
mod support;

mod admin;
mod faults;
mod flink_shards;
mod groups;
mod interop;
mod jobs;
mod not_kafka;
mod offsets_topic;
mod parity;
mod postgres;
mod producer;
mod scenarios;
#[cfg(feature = "rustls-023")]
mod security;
mod streams;
