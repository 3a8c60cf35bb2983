//! What a figure or an event is about: a kind of request, a connection, a consumer or a producer.

use std::fmt;
use std::sync::Arc;

use gracchus_protocol::ApiKey;

/// A kind of request. It is displayed under Kafka's name for it, such as `OffsetCommit`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Api(i16);

impl Api {
    /// Writing records.
    pub const PRODUCE: Self = Self::of(ApiKey::Produce);
    /// Reading records.
    pub const FETCH: Self = Self::of(ApiKey::Fetch);
    /// Asking about brokers and topics.
    pub const METADATA: Self = Self::of(ApiKey::Metadata);
    /// Committing offsets.
    pub const OFFSET_COMMIT: Self = Self::of(ApiKey::OffsetCommit);

    pub(crate) const fn of(key: ApiKey) -> Self {
        Self(key as i16)
    }

    /// Its number in Kafka's protocol.
    pub fn key(self) -> i16 {
        self.0
    }

    /// Whether a broker holds such a request until there are records, or until a group's other
    /// members are ready. Its latency then says little about the broker's health.
    pub fn is_long_poll(self) -> bool {
        use ApiKey::{Fetch, JoinGroup, ShareFetch, SyncGroup};
        [Fetch, ShareFetch, JoinGroup, SyncGroup].map(Self::of).contains(&self)
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ApiKey::try_from(self.0) {
            Ok(key) => f.pad(&format!("{key:?}")),
            Err(_) => self.0.fmt(f),
        }
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What a connection is for. A broker answers one request at a time on each, so requests that may
/// be slow have connections of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Purpose {
    /// Metadata and other quick requests, for the whole client.
    General,
    /// Administration that changes the cluster.
    Admin,
    /// One consumer's fetches.
    Fetch,
    /// One producer's batches.
    Produce,
    /// A group member's joins and heartbeats.
    Group,
    /// A group's committed offsets.
    Offsets,
    /// One producer's requests to its transaction coordinator.
    Transaction,
    /// One consumer's or producer's [telemetry](crate::manual::telemetry).
    Telemetry,
}

/// Names one connection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConnectionInfo {
    pub(super) client_id: Arc<str>,
    pub(super) id: u64,
    pub(super) broker: Option<i32>,
    pub(super) address: Arc<str>,
    pub(super) purpose: Purpose,
}

impl ConnectionInfo {
    /// The id of its client.
    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    /// A number that no other connection of the client has.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The broker's id. It is unknown until the client has metadata, and for a bootstrap address that
    /// no broker advertises.
    pub fn broker(&self) -> Option<i32> {
        self.broker
    }

    /// The broker's address, as `host:port`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// What the connection is for.
    pub fn purpose(&self) -> Purpose {
        self.purpose
    }
}

/// Names one consumer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConsumerInfo {
    pub(super) client_id: Arc<str>,
    pub(super) id: u64,
    pub(super) group: Option<Arc<str>>,
}

impl ConsumerInfo {
    /// The id of its client.
    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    /// A number that no other consumer or producer of the client has.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Its group, if it has one.
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }
}

/// Names one producer, with all of its clones.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProducerInfo {
    pub(super) client_id: Arc<str>,
    pub(super) id: u64,
    pub(super) transactional_id: Option<Arc<str>>,
}

impl ProducerInfo {
    /// The id of its client.
    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    /// A number that no other consumer or producer of the client has. It is not Kafka's producer id.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Its transactional id, if it writes in transactions.
    pub fn transactional_id(&self) -> Option<&str> {
        self.transactional_id.as_deref()
    }
}
