//! The events, each a line of JSON on standard output.

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::time::{SystemTime, UNIX_EPOCH};

use gracchus::{Record, TopicPartition};
use serde_json::{Value, json};

pub fn milestone(name: &str) -> io::Result<()> {
    print(name, json!({}))
}

pub fn assigned<'a>(partitions: impl IntoIterator<Item = &'a TopicPartition>) -> io::Result<()> {
    let partitions: Vec<_> = partitions.into_iter().map(row).collect();
    print("partitions_assigned", json!({"partitions": partitions}))
}

pub fn revoked<'a>(partitions: impl IntoIterator<Item = &'a TopicPartition>) -> io::Result<()> {
    let partitions: Vec<_> = partitions.into_iter().map(row).collect();
    if partitions.is_empty() {
        return Ok(());
    }
    print("partitions_revoked", json!({"partitions": partitions}))
}

pub fn record(record: &Record<'_>) -> io::Result<()> {
    let fields = json!({
        "topic": record.topic(),
        "partition": record.partition(),
        "offset": record.offset(),
        "key": record.key().map(String::from_utf8_lossy),
        "value": record.value().map(String::from_utf8_lossy),
    });
    print("record_data", fields)
}

pub fn consumed(
    partition: &TopicPartition,
    count: usize,
    offsets: RangeInclusive<i64>,
) -> io::Result<()> {
    let mut summary = row(partition);
    summary["count"] = count.into();
    summary["minOffset"] = (*offsets.start()).into();
    summary["maxOffset"] = (*offsets.end()).into();
    print("records_consumed", json!({"count": count, "partitions": [summary]}))
}

pub fn committed(
    partition: &TopicPartition,
    offset: i64,
    outcome: gracchus::Result<()>,
) -> io::Result<()> {
    let mut commit = row(partition);
    commit["offset"] = offset.into();
    let mut fields = json!({"offsets": [commit], "success": outcome.is_ok()});
    if let Err(error) = outcome {
        fields["error"] = error.to_string().into();
    }
    print("offsets_committed", fields)
}

fn row(partition: &TopicPartition) -> Value {
    json!({"topic": partition.topic(), "partition": partition.partition()})
}

fn print(name: &str, mut fields: Value) -> io::Result<()> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    fields["name"] = name.into();
    fields["timestamp"] = (now.as_millis() as u64).into();
    // A single write, so that a killed process leaves no half line.
    io::stdout().write_all(format!("{fields}\n").as_bytes())
}
