//! The figures that a context is given every `statistics.interval.ms`. See [`Statistics`].

mod brokers;
mod report;
mod topics;
mod window;

use std::collections::HashMap;

pub use brokers::{Broker, TopicPartition};
pub(crate) use report::report;
use serde::{Deserialize, Serialize};
pub use topics::{Partition, Topic};
pub use window::Window;

/// A client's figures at one moment. Totals count from its creation. A field that describes the
/// inner workings of librdkafka is always 0, and says so.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::{ClientContext, Statistics};
///
/// struct LagPrinter;
///
/// impl ClientContext for LagPrinter {
///     fn stats(&self, statistics: Statistics) {
///         for (name, topic) in &statistics.topics {
///             for (number, partition) in &topic.partitions {
///                 println!("{name}-{number} lags by {}", partition.consumer_lag);
///             }
///         }
///     }
/// }
/// ```
#[derive(Serialize, Deserialize, Debug, Default, Clone)]
pub struct Statistics {
    /// The client's name, such as `rdkafka#consumer-1`.
    pub name: String,
    /// Its `client.id`.
    pub client_id: String,
    /// `producer` or `consumer`.
    #[serde(rename = "type")]
    pub client_type: String,
    /// The time in microseconds, on a clock that never goes back.
    pub ts: i64,
    /// The time in seconds since the epoch.
    pub time: i64,
    /// The client's age in microseconds.
    pub age: i64,
    /// How many events wait for a poll.
    pub replyq: i64,
    /// How many records a producer holds.
    pub msg_cnt: u64,
    /// Their size in bytes.
    pub msg_size: u64,
    /// How many records it may hold.
    pub msg_max: u64,
    /// How many bytes it may hold.
    pub msg_size_max: u64,
    /// Requests sent.
    pub tx: i64,
    /// Their size in bytes.
    pub tx_bytes: i64,
    /// Responses received.
    pub rx: i64,
    /// Their size in bytes.
    pub rx_bytes: i64,
    /// Records sent.
    pub txmsgs: i64,
    /// Their size in bytes.
    pub txmsg_bytes: i64,
    /// Records received.
    pub rxmsgs: i64,
    /// Their size in bytes.
    pub rxmsg_bytes: i64,
    /// The users of librdkafka's legacy consumer. It is always 0.
    pub simple_cnt: i64,
    /// How many topics the client works with.
    pub metadata_cache_cnt: i64,
    /// The brokers, by name.
    pub brokers: HashMap<String, Broker>,
    /// The topics, by name.
    pub topics: HashMap<String, Topic>,
    /// A consumer's group.
    pub cgrp: Option<ConsumerGroup>,
    /// The state of an idempotent or transactional producer.
    pub eos: Option<ExactlyOnceSemantics>,
}

/// A consumer's standing in its group.
#[derive(Serialize, Deserialize, Debug, Default, Clone)]
pub struct ConsumerGroup {
    /// Whether it has a coordinator, which it has if this is `up`.
    pub state: String,
    /// For how many milliseconds that has been so.
    pub stateage: i64,
    /// How far it is in joining, which is done when this is `steady`.
    pub join_state: String,
    /// The milliseconds since the last rebalance.
    pub rebalance_age: i64,
    /// How many rebalances there have been.
    pub rebalance_cnt: i64,
    /// The reason for the last one.
    pub rebalance_reason: String,
    /// How many partitions it has.
    pub assignment_size: i32,
}

/// The state of an idempotent or transactional producer.
#[derive(Serialize, Deserialize, Debug, Default, Clone)]
pub struct ExactlyOnceSemantics {
    /// Whether it has a producer id, which it has if this is `Assigned`.
    pub idemp_state: String,
    /// For how many milliseconds that has been so.
    pub idemp_stateage: i64,
    /// The state of its transaction, such as `Ready` or `InTransaction`.
    pub txn_state: String,
    /// For how many milliseconds that has been so.
    pub txn_stateage: i64,
    /// Whether that state lets it send.
    pub txn_may_enq: bool,
    /// Its producer id, or -1.
    pub producer_id: i64,
    /// Its epoch, or -1.
    pub producer_epoch: i64,
    /// How often it has been given an id or an epoch.
    pub epoch_cnt: i64,
}
