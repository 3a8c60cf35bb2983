#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

pub mod admin;
pub mod assignor;
mod client;
mod cluster;
mod consumer;
mod copy;
mod error;
pub mod group_offsets;
mod net;
mod offset;
mod partition;
mod producer;
mod runtime;
mod security;
mod settings;
mod transactor;

pub use client::{Client, ClientBuilder};
pub use cluster::{PartitionInfo, TopicInfo};
pub use consumer::{
    Batch, Checkpoint, Commit, Consumer, ConsumerBuilder, ConsumerMetrics, Deserializer, Event,
    FetchState, GroupMember, GroupProtocol, Header, Headers, Isolation, OffsetReset,
    OffsetResetStrategy, OwnedRecord, PartitionStream, PartitionStreams, PendingRecord, Progress,
    Record, RecordStream, Records, ResetCause, Start, Stop, SubscriptionState, SubscriptionType,
    TimestampType, TopicPartitionState, TypedRecord, TypedStream,
};
#[cfg(feature = "json")]
pub use consumer::{Json, JsonError};
pub use error::{Error, ErrorKind, Recovery, Result};
pub use offset::{CommittedOffset, ConsumedOffsets, TimedOffset};
pub use partition::TopicPartition;
pub use producer::{
    Acks, Compression, Delivery, Partitioner, Producer, ProducerBuilder, ProducerRecord, Written,
};
/// `rustls` 0.23, which [`Tls::from_rustls`] takes.
#[cfg(feature = "rustls-023")]
pub use rustls;
pub use security::{Sasl, sasl};
#[cfg(feature = "tls")]
pub use security::{Tls, TlsVersion};
pub use settings::Settings;
pub use transactor::Transactor;

/// The manual's examples compile as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../docs/consumer.md")]
    struct Reading;
    #[doc = include_str!("../docs/jobs.md")]
    struct Jobs;
    #[doc = include_str!("../docs/concurrency.md")]
    struct Concurrency;
    #[doc = include_str!("../docs/producer.md")]
    struct Writing;
    #[doc = include_str!("../docs/groups.md")]
    struct Groups;
    #[doc = include_str!("../docs/offsets.md")]
    struct Offsets;
    #[doc = include_str!("../docs/admin.md")]
    struct Admin;
    #[doc = include_str!("../docs/testing.md")]
    struct Testing;
    #[doc = include_str!("../docs/settings.md")]
    struct Settings;
    #[cfg(feature = "tls")]
    #[doc = include_str!("../docs/security.md")]
    struct Security;
}
