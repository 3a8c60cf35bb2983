//! Tests of the public API. `tests/run` also runs those that need Kafka.

#[macro_use]
mod support;

mod faults;
mod groups;
mod interop;
mod jobs;
mod not_kafka;
mod parity;
mod scenarios;
mod streams;
