//! What hooks are told.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Api, ConnectionInfo, ConsumerInfo, ProducerInfo};
use crate::{Error, Result, TopicPartition};

/// A connection is open, and authenticated if it uses SASL.
#[derive(Debug, Clone)]
pub struct ConnectionOpened {
    pub(super) connection: ConnectionInfo,
    pub(super) latency: Duration,
}

impl ConnectionOpened {
    /// The connection.
    pub fn connection(&self) -> &ConnectionInfo {
        &self.connection
    }

    /// How long it took to open, with TLS and SASL.
    pub fn latency(&self) -> Duration {
        self.latency
    }
}

/// An attempt to open a connection has failed.
#[derive(Debug, Clone)]
pub struct ConnectionFailed {
    pub(super) connection: ConnectionInfo,
    pub(super) latency: Duration,
    pub(super) error: Error,
}

impl ConnectionFailed {
    /// The connection that it would have been.
    pub fn connection(&self) -> &ConnectionInfo {
        &self.connection
    }

    /// How long the attempt took.
    pub fn latency(&self) -> Duration {
        self.latency
    }

    /// Why it failed. If the host's name does not resolve, the error's source is an
    /// [`io::Error`](std::io::Error) of kind `NotFound`.
    pub fn error(&self) -> &Error {
        &self.error
    }
}

/// A connection that was open has ended.
#[derive(Debug, Clone)]
pub struct ConnectionClosed {
    pub(super) connection: ConnectionInfo,
    pub(super) age: Duration,
    pub(super) error: Option<Error>,
}

impl ConnectionClosed {
    /// The connection.
    pub fn connection(&self) -> &ConnectionInfo {
        &self.connection
    }

    /// How long it was open.
    pub fn age(&self) -> Duration {
        self.age
    }

    /// What broke it, or `None` if the client had no more use for it.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }
}

/// A request that was sent has been answered, or never will be.
#[derive(Debug, Clone)]
pub struct RequestEnded {
    pub(super) connection: ConnectionInfo,
    pub(super) api: Api,
    pub(super) version: i16,
    pub(super) latency: Duration,
    pub(super) bytes_sent: usize,
    pub(super) bytes_received: usize,
    pub(super) throttle_time: Duration,
    pub(super) error: Option<Error>,
}

impl RequestEnded {
    /// The connection that it was sent on.
    pub fn connection(&self) -> &ConnectionInfo {
        &self.connection
    }

    /// What kind of request it was.
    pub fn api(&self) -> Api {
        self.api
    }

    /// The version of the API that it was sent in.
    pub fn version(&self) -> i16 {
        self.version
    }

    /// The time from sending it until it ended.
    pub fn latency(&self) -> Duration {
        self.latency
    }

    /// The size of the request.
    pub fn bytes_sent(&self) -> usize {
        self.bytes_sent
    }

    /// The size of the response, or 0 if none came. A write with [`Acks::None`](crate::Acks::None) gets
    /// none, and ends when it has been sent.
    pub fn bytes_received(&self) -> usize {
        self.bytes_received
    }

    /// The pause that the response asks for, which is zero unless a quota is exceeded.
    pub fn throttle_time(&self) -> Duration {
        self.throttle_time
    }

    /// Why there is no response that could be read. Its kind is [`Closed`](crate::ErrorKind::Closed) if
    /// the client itself closed the connection, as a consumer does that ends during a fetch. An error
    /// code inside a response is not shown here.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }
}

/// A broker has asked for a pause, because the client has exceeded a quota.
#[derive(Debug, Clone)]
pub struct Throttled {
    pub(super) connection: ConnectionInfo,
    pub(super) api: Api,
    pub(super) throttle_time: Duration,
}

impl Throttled {
    /// The connection that pauses.
    pub fn connection(&self) -> &ConnectionInfo {
        &self.connection
    }

    /// The kind of request whose response said so.
    pub fn api(&self) -> Api {
        self.api
    }

    /// How long a pause the broker asked for.
    pub fn throttle_time(&self) -> Duration {
        self.throttle_time
    }
}

/// A producer's batch has been written, or has failed for good.
#[derive(Debug, Clone)]
pub struct BatchEnded {
    pub(crate) producer: ProducerInfo,
    pub(crate) partition: TopicPartition,
    pub(crate) records: usize,
    pub(crate) bytes: usize,
    pub(crate) uncompressed_bytes: usize,
    pub(crate) attempts: u32,
    pub(crate) queue_time: Option<Duration>,
    pub(crate) latency: Duration,
    pub(crate) outcome: Result<Option<i64>>,
}

impl BatchEnded {
    /// The producer.
    pub fn producer(&self) -> &ProducerInfo {
        &self.producer
    }

    /// The partition that it was for.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// How many records it had.
    pub fn records(&self) -> usize {
        self.records
    }

    /// Its size as it was sent.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Its size before compression.
    pub fn uncompressed_bytes(&self) -> usize {
        self.uncompressed_bytes
    }

    /// How often it was sent.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// The time from queueing its first record until it was first taken to be sent, if it ever was.
    pub fn queue_time(&self) -> Option<Duration> {
        self.queue_time
    }

    /// The time from queueing its first record until it ended.
    pub fn latency(&self) -> Duration {
        self.latency
    }

    /// The offset of its first record, if it was written and the broker said where.
    pub fn base_offset(&self) -> Option<i64> {
        *self.outcome.as_ref().ok()?
    }

    /// Why it failed, or `None` if it was written.
    pub fn error(&self) -> Option<&Error> {
        self.outcome.as_ref().err()
    }
}

/// A consumer has checked and decompressed some fetched records of one partition. Small batches are
/// taken together, up to about 128 KiB. A share consumer counts only the records that it has acquired,
/// and the bytes of their whole batches.
#[derive(Debug, Clone)]
pub struct BatchFetched {
    pub(crate) consumer: ConsumerInfo,
    pub(crate) partition: TopicPartition,
    pub(crate) first_offset: i64,
    pub(crate) last_offset: i64,
    pub(crate) records: usize,
    pub(crate) bytes: usize,
    pub(crate) uncompressed_bytes: usize,
}

impl BatchFetched {
    /// The consumer.
    pub fn consumer(&self) -> &ConsumerInfo {
        &self.consumer
    }

    /// The partition that they are from.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// The offset of the first record.
    pub fn first_offset(&self) -> i64 {
        self.first_offset
    }

    /// The offset of the last record.
    pub fn last_offset(&self) -> i64 {
        self.last_offset
    }

    /// How many records there are. A seek or a rebalance may yet keep them from the application.
    pub fn records(&self) -> usize {
        self.records
    }

    /// The size of their batches as they came.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// About how large they are after decompression. It equals `bytes` if they were not compressed.
    pub fn uncompressed_bytes(&self) -> usize {
        self.uncompressed_bytes
    }
}

/// A consumer's request to commit offsets has ended. Calls that waited together share one request,
/// and each retry is another.
#[derive(Debug, Clone)]
pub struct CommitEnded {
    pub(crate) consumer: ConsumerInfo,
    pub(crate) offsets: BTreeMap<TopicPartition, i64>,
    pub(crate) errors: BTreeMap<TopicPartition, Error>,
    pub(crate) latency: Duration,
}

impl CommitEnded {
    /// The consumer.
    pub fn consumer(&self) -> &ConsumerInfo {
        &self.consumer
    }

    /// The offsets that it asked to have stored.
    pub fn offsets(&self) -> &BTreeMap<TopicPartition, i64> {
        &self.offsets
    }

    /// The partitions whose offset was not confirmed, and why. It is empty if all were.
    pub fn errors(&self) -> &BTreeMap<TopicPartition, Error> {
        &self.errors
    }

    /// How long it took, with any search for the coordinator.
    pub fn latency(&self) -> Duration {
        self.latency
    }
}

/// The partitions that a group member owns have changed, or a rebalance has left them as they were.
#[derive(Debug, Clone)]
pub struct Rebalance {
    pub(crate) consumer: ConsumerInfo,
    pub(crate) kind: RebalanceKind,
    pub(crate) partitions: Vec<TopicPartition>,
    pub(crate) latency: Option<Duration>,
}

impl Rebalance {
    /// The consumer.
    pub fn consumer(&self) -> &ConsumerInfo {
        &self.consumer
    }

    /// What has happened.
    pub fn kind(&self) -> RebalanceKind {
        self.kind
    }

    /// The partitions that it has happened to.
    pub fn partitions(&self) -> &[TopicPartition] {
        &self.partitions
    }

    /// If this ends a rebalance, how long the member took over that, from learning of it to having its
    /// assignment.
    pub fn latency(&self) -> Option<Duration> {
        self.latency
    }
}

/// What a [`Rebalance`] has done to some partitions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RebalanceKind {
    /// They are the member's now, besides any that it has kept. There may be none.
    Assigned,
    /// The member has given them up, for another member or because it is leaving.
    Revoked,
    /// They may have gone to another member before this one could give them up.
    Lost,
}
