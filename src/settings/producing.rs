//! The settings of a producer.

use std::time::Duration;

use super::Settings;
use super::values::{Choice, Reason, millis};
use crate::{Acks, Compression, Partitioner, ProducerBuilder, Result};

#[derive(Clone, Default, PartialEq)]
pub(super) struct Producing {
    pub acks: Option<Acks>,
    pub idempotent: Option<bool>,
    pub linger: Option<Duration>,
    pub batch_bytes: Option<usize>,
    pub compression: Option<Compression>,
    pub placement: Option<Placement>,
    pub ignores_keys: Option<bool>,
    pub delivery_timeout: Option<Duration>,
    pub memory_budget: Option<usize>,
    pub memory_kibibytes: Option<usize>,
    pub max_record_bytes: Option<usize>,
    pub auto_create_topics: Option<bool>,
    pub transaction_timeout: Option<Duration>,
}

/// Most have librdkafka's names. `Random` after a hash is about the records that have no key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    Murmur2,
    Murmur2Random,
    Consistent,
    ConsistentRandom,
    Fnv1a,
    Fnv1aRandom,
    Random,
    Sticky,
    RoundRobin,
}

impl Producing {
    pub fn configure(&self, mut builder: ProducerBuilder) -> ProducerBuilder {
        if let Some(kibibytes) = self.memory_kibibytes {
            builder = builder.memory_budget(kibibytes.saturating_mul(1024));
        }
        apply!(self, builder: acks, idempotent, linger, batch_bytes, compression, memory_budget);
        apply!(self, builder: delivery_timeout, max_record_bytes, auto_create_topics);
        apply!(self, builder: transaction_timeout);
        // Both dialects have one key for the two limits.
        builder =
            self.max_record_bytes.into_iter().fold(builder, ProducerBuilder::max_request_bytes);
        // As in Java, a partitioner that is named beats `partitioner.ignore.keys`.
        let sticky = (self.ignores_keys == Some(true)).then_some(Placement::Sticky);
        match self.placement.or(sticky) {
            Some(placement) => builder.partitioner(placement.partitioner()),
            None => builder,
        }
    }
}

impl Placement {
    fn partitioner(self) -> Partitioner {
        match self {
            Self::Murmur2 => Partitioner::MURMUR2,
            Self::Murmur2Random => Partitioner::MURMUR2_RANDOM,
            Self::Consistent => Partitioner::CONSISTENT,
            Self::ConsistentRandom => Partitioner::crc32(),
            Self::Fnv1a => Partitioner::FNV1A,
            Self::Fnv1aRandom => Partitioner::FNV1A_RANDOM,
            Self::Random => Partitioner::RANDOM,
            Self::Sticky => Partitioner::IGNORING_KEYS,
            Self::RoundRobin => Partitioner::round_robin(),
        }
    }
}

impl Settings {
    /// The builder refuses these too, but later, and not by the names that were written.
    pub(super) fn check_producing(&self) -> Result<()> {
        let given = &self.values.producing;
        if given.idempotent == Some(true) && given.acks.is_some_and(|acks| acks != Acks::All) {
            return Err(self.conflict("enable.idempotence", "needs the value all for", "acks"));
        }
        match given.delivery_timeout.zip(given.linger) {
            Some((timeout, linger)) if timeout <= linger => {
                Err(self.conflict("delivery.timeout.ms", "must be more than", "linger.ms"))
            }
            _ => Ok(()),
        }
    }
}

impl Choice for Acks {
    const WORDS: &[(&str, Self)] =
        &[("all", Self::All), ("-1", Self::All), ("1", Self::Leader), ("0", Self::None)];
}

impl Choice for Compression {
    const WORDS: &[(&str, Self)] = &[
        ("none", Self::None),
        ("gzip", Self::Gzip),
        ("snappy", Self::Snappy),
        ("lz4", Self::Lz4),
        ("zstd", Self::Zstd),
    ];
}

impl Choice for Placement {
    const WORDS: &[(&str, Self)] = &[
        ("org.apache.kafka.clients.producer.internals.DefaultPartitioner", Self::Murmur2Random),
        ("org.apache.kafka.clients.producer.RoundRobinPartitioner", Self::RoundRobin),
        ("org.apache.kafka.clients.producer.UniformStickyPartitioner", Self::Sticky),
        ("murmur2", Self::Murmur2),
        ("murmur2_random", Self::Murmur2Random),
        ("consistent", Self::Consistent),
        ("consistent_random", Self::ConsistentRandom),
        ("fnv1a", Self::Fnv1a),
        ("fnv1a_random", Self::Fnv1aRandom),
        ("random", Self::Random),
    ];
}

/// librdkafka takes fractions here.
pub(super) fn linger(value: &str) -> Result<Duration, Reason> {
    (value.trim().parse::<f64>().ok())
        .filter(|millis| (0.0..=f64::from(i32::MAX)).contains(millis))
        .map(|millis| Duration::from_micros((millis * 1000.0) as u64))
        .ok_or_else(|| "expected milliseconds, from 0 to 2147483647".into())
}

/// To librdkafka, 0 means never.
pub(super) fn delivery_timeout(value: &str) -> Result<Duration, Reason> {
    millis(value).map(|timeout| if timeout.is_zero() { Duration::MAX } else { timeout })
}
