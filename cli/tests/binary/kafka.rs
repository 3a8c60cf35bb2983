//! The cluster under test, filled and inspected by the Java oracle.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use test_support::kafka::oracle;
pub use test_support::kafka::oracle::bootstrap_from_environment as bootstrap;

use crate::process::{Ended, Running, gracchus};

pub fn command(args: &str) -> Command {
    gracchus(&bootstrap(), args)
}

pub fn start(args: &str) -> Running {
    Running::start(command(args))
}

pub fn run(args: &str) -> Ended {
    start(args).wait()
}

pub fn java(operation: &str, fields: Value) -> Value {
    oracle::ask_blocking(&bootstrap(), operation, fields)
}

pub fn unique_name() -> String {
    oracle::unique_name("cli")
}

pub fn topic(partitions: u32) -> String {
    let topic = unique_name();
    // Records with old timestamps must outlive the test.
    let configs = json!({"retention.ms": "-1"});
    java("create_topic", json!({"topic": topic, "partitions": partitions, "configs": configs}));
    topic
}

/// Record `i` has the value `i`, padded with zeros to `size`, in partition `i % partitions`.
pub fn topic_with_sequence(partitions: u32, count: u32, size: u32) -> String {
    let topic = topic(partitions);
    java("produce_sequence", json!({"topic": topic, "count": count, "size": size}));
    topic
}

pub fn produce(topic: &str, records: Value) {
    java("produce", json!({"topic": topic, "records": records}));
}

pub fn bytes(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub fn numbers(lines: impl IntoIterator<Item = String>) -> Vec<u64> {
    lines.into_iter().map(|line| line.parse().unwrap()).collect()
}

pub fn sorted(mut numbers: Vec<u64>) -> Vec<u64> {
    numbers.sort_unstable();
    numbers
}
