#![doc = include_str!("manual/links.md")]
#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

pub mod admin;
pub mod assignor;
pub mod blocking;
mod checkpoint;
mod client;
mod cluster;
mod consumer;
mod copy;
pub mod event_time;
pub mod group_offsets;
pub mod health;
#[cfg(doc)]
pub mod manual;
mod missing;
mod net;
pub mod observe;
#[cfg(feature = "opentelemetry")]
pub mod otel;
mod pacer;
pub mod process;
mod producer;
mod read;
pub mod records;
mod runtime;
mod security;
mod settings;
pub mod share;
pub mod sink;
pub mod table;
mod telemetry;
#[cfg(test)]
mod testing;
mod text;
mod transactor;
mod transport;
pub mod typed;
mod types;

/// What the other crates of this workspace share. It is no stable API: they pin this very version.
#[cfg(feature = "__http")]
#[doc(hidden)]
pub mod __private {
    pub use crate::security::http::Http;
    #[cfg(feature = "oidc")]
    pub use crate::security::sasl::oidc::Tokens;
    pub use crate::settings::registry::RegistryKeys;
    pub use crate::transport::Route;
}

pub use checkpoint::Checkpoint;
pub use client::{Client, ClientBuilder};
pub use cluster::{PartitionInfo, TopicInfo};
pub use consumer::{
    Commit, Consumer, ConsumerBuilder, ConsumerHandle, ConsumerMetrics, Deserializer, Event,
    FetchState, GroupMember, GroupProtocol, Isolation, OffsetReset, OffsetResetStrategy,
    PartitionStream, PartitionStreams, PendingRecord, Progress, RecordStream, ResetCause,
    Revocation, Revocations, Start, SubscriptionState, SubscriptionType, TopicPartitionState,
    TypedRecord, TypedStream,
};
#[cfg(feature = "json")]
pub use consumer::{Json, JsonError};
pub use producer::{
    Acks, Compression, Delivery, DeliveryGroup, GroupOutcome, Leaders, Partitioner, Producer,
    ProducerBuilder, ProducerRecord, Written,
};
pub use read::{Batch, Header, Headers, OwnedRecord, Record, Records, TimestampType};
/// `rustls` 0.23, which [`Tls::from_rustls`] takes.
#[cfg(feature = "rustls-023")]
pub use rustls;
pub use security::{Sasl, sasl};
#[cfg(feature = "tls")]
pub use security::{Tls, TlsVersion};
pub use settings::Settings;
pub use transactor::Transactor;
pub use types::{
    CommittedOffset, ConsumedOffsets, Error, ErrorKind, Recovery, Result, Stop, TimedOffset,
    TopicPartition,
};
