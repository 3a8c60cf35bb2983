//! The cluster under test, filled and inspected by the Java oracle.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::process::{Ended, Running, gracchus};

/// It exits with this process, when its input closes.
static ORACLE: LazyLock<Mutex<Child>> = LazyLock::new(|| {
    let mut oracle = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/java/oracle"));
    oracle.stdin(Stdio::piped()).stdout(Stdio::piped());
    Mutex::new(oracle.spawn().expect("the Java oracle starts"))
});

pub fn bootstrap() -> String {
    (std::env::var("KAFKA_BOOTSTRAP_SERVERS").ok().filter(|list| !list.is_empty()))
        .expect("this test needs Kafka: run tests/run, or set KAFKA_BOOTSTRAP_SERVERS")
}

pub fn command(args: &str) -> Command {
    gracchus(&bootstrap(), args)
}

pub fn start(args: &str) -> Running {
    Running::start(command(args))
}

pub fn run(args: &str) -> Ended {
    start(args).wait()
}

pub fn java(op: &str, mut request: Value) -> Value {
    request["id"] = 0.into();
    request["op"] = op.into();
    request["bootstrap"] = bootstrap().into();
    let mut line = String::new();
    {
        let mut oracle = ORACLE.lock().unwrap_or_else(PoisonError::into_inner);
        let input = oracle.stdin.as_mut().unwrap();
        input.write_all(format!("{request}\n").as_bytes()).unwrap();
        BufReader::new(oracle.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    }
    let mut reply: Value = serde_json::from_str(&line).expect("the Java oracle replies");
    assert!(reply.get("error").is_none(), "{op}: {reply}");
    reply["ok"].take()
}

pub fn unique_name() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros();
    format!("cli-{now}-{}", COUNT.fetch_add(1, Ordering::Relaxed))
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
