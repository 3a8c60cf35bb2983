//! The settings of a producer.

use std::time::Duration;

use gracchus::{Acks, Compression, Partitioner, ProducerBuilder};

use super::values::{Reason, millis};

// The library's, which other limits are derived from.
const DEFAULT_MAX_RECORD_BYTES: usize = 1 << 20;
const DEFAULT_LINGER: Duration = Duration::from_millis(5);

#[derive(Debug, Default, PartialEq)]
pub struct Producing {
    pub(super) acks: Option<Acks>,
    pub(super) idempotent: Option<bool>,
    pub(super) linger: Option<Duration>,
    pub(super) batch_bytes: Option<usize>,
    pub(super) compression: Option<Compression>,
    pub(super) placement: Option<Placement>,
    pub(super) delivery_timeout: Option<Duration>,
    pub(super) memory_budget: Option<usize>,
    pub(super) max_record_bytes: Option<usize>,
    pub(super) create_topics: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    Murmur2,
    Crc32,
    RoundRobin,
}

impl Producing {
    pub fn max_record_bytes(&self) -> usize {
        self.max_record_bytes.unwrap_or(DEFAULT_MAX_RECORD_BYTES)
    }

    pub fn linger(&self) -> Duration {
        self.linger.unwrap_or(DEFAULT_LINGER)
    }

    pub fn configure(&self, mut builder: ProducerBuilder) -> ProducerBuilder {
        apply!(self, builder: acks, idempotent, linger, batch_bytes, compression);
        apply!(self, builder: delivery_timeout, memory_budget, max_record_bytes, create_topics);
        match self.placement {
            None => builder,
            Some(Placement::Murmur2) => builder.partitioner(Partitioner::murmur2()),
            Some(Placement::Crc32) => builder.partitioner(Partitioner::crc32()),
            Some(Placement::RoundRobin) => builder.partitioner(Partitioner::round_robin()),
        }
    }
}

pub fn acks(value: &str) -> Result<Acks, Reason> {
    match value.to_ascii_lowercase().as_str() {
        "all" | "-1" => Ok(Acks::All),
        "1" => Ok(Acks::Leader),
        "0" => Ok(Acks::None),
        _ => Err("expected all, -1, 1 or 0"),
    }
}

pub fn compression(value: &str) -> Result<Compression, Reason> {
    match value.to_ascii_lowercase().as_str() {
        "none" => Ok(Compression::None),
        "gzip" => Ok(Compression::Gzip),
        "snappy" => Ok(Compression::Snappy),
        "lz4" => Ok(Compression::Lz4),
        "zstd" => Ok(Compression::Zstd),
        _ => Err("expected none, gzip, snappy, lz4 or zstd"),
    }
}

pub fn placement(value: &str) -> Result<Placement, Reason> {
    match value {
        "murmur2_random" => Ok(Placement::Murmur2),
        "consistent_random" => Ok(Placement::Crc32),
        "org.apache.kafka.clients.producer.RoundRobinPartitioner" => Ok(Placement::RoundRobin),
        _ => Err("expected murmur2_random, consistent_random, or \
                  org.apache.kafka.clients.producer.RoundRobinPartitioner"),
    }
}

/// librdkafka takes fractions here.
pub fn linger(value: &str) -> Result<Duration, Reason> {
    (value.parse::<f64>().ok())
        .filter(|millis| (0.0..=f64::from(i32::MAX)).contains(millis))
        .map(|millis| Duration::from_micros((millis * 1000.0) as u64))
        .ok_or("expected milliseconds, from 0 to 2147483647")
}

/// To librdkafka, 0 means never.
pub fn delivery_timeout(value: &str) -> Result<Duration, Reason> {
    millis(value).map(|timeout| if timeout.is_zero() { Duration::MAX } else { timeout })
}
