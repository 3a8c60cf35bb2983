//! A consumer's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gracchus_protocol::records::DecodeOptions;

use super::group::GroupConfig;
use super::loader::OffsetLoader;
use super::shard::Shard;
use super::{Checkpoint, Consumer, OffsetResetStrategy, Start, Stop};
use crate::cluster::Cluster;
use crate::runtime::FOREVER;
use crate::{Error, Result, TopicPartition};

/// Whether records of unfinished and aborted transactions are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Isolation {
    /// Every record is read.
    #[default]
    ReadUncommitted,
    /// Aborted records are left out, and reading stops at the oldest open transaction.
    ReadCommitted,
}

#[derive(Debug, Clone)]
pub(super) struct Config {
    pub group: Option<Arc<str>>,
    pub membership: GroupConfig,
    pub start: Start,
    pub stop: Option<Stop>,
    pub restored: Option<Arc<Checkpoint>>,
    pub uses_checkpoints: bool,
    pub loader: Option<OffsetLoader>,
    pub shard: Shard,
    pub max_in_flight: usize,
    pub drain_timeout: Duration,
    reset: Option<OffsetResetStrategy>,
    isolation: Isolation,
    auto_commit: Option<bool>,
    pub auto_commit_interval: Duration,
    pub rack: String,
    pub memory_budget: usize,
    pub max_poll_records: usize,
    pub fetch_min_bytes: usize,
    pub fetch_max_bytes: usize,
    pub max_partition_fetch_bytes: usize,
    pub fetch_max_wait: Duration,
    pub decode: DecodeOptions,
    pub stall_timeout: Option<Duration>,
    pub close_timeout: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            group: None,
            membership: GroupConfig::default(),
            start: Start::default(),
            stop: None,
            restored: None,
            uses_checkpoints: false,
            loader: None,
            shard: Shard::WHOLE,
            max_in_flight: 1000,
            drain_timeout: Duration::from_secs(30),
            reset: None,
            isolation: Isolation::default(),
            auto_commit: None,
            auto_commit_interval: Duration::from_secs(5),
            rack: String::new(),
            memory_budget: 64 << 20,
            max_poll_records: 2000,
            fetch_min_bytes: 1,
            fetch_max_bytes: 50 << 20,
            max_partition_fetch_bytes: 50 << 20,
            fetch_max_wait: Duration::from_millis(500),
            decode: DecodeOptions { check_crcs: true, max_decompressed_bytes: 128 << 20 },
            stall_timeout: None,
            close_timeout: Duration::from_secs(30),
        }
    }
}

impl Config {
    pub fn reset(&self) -> OffsetResetStrategy {
        let wants_all = self.uses_checkpoints || self.stop.is_some() || self.loader.is_some();
        let default =
            if wants_all { OffsetResetStrategy::Earliest } else { self.start.default_reset() };
        self.reset.unwrap_or(default)
    }

    pub fn read_committed(&self) -> bool {
        self.isolation == Isolation::ReadCommitted
    }

    pub fn auto_commit(&self) -> bool {
        self.auto_commit.unwrap_or(self.group.is_some())
    }

    fn check(&self) -> Result<()> {
        if self.group.as_ref().is_some_and(|group| group.trim().is_empty()) {
            return Err(Error::config("the group id is empty"));
        }
        if self.auto_commit() && self.group.is_none() {
            return Err(Error::config("auto-commit needs a group to commit to"));
        }
        Error::require_above_zero([
            ("auto_commit_interval", self.auto_commit_interval.is_zero()),
            ("max_in_flight_per_partition", self.max_in_flight == 0),
            ("memory_budget", self.memory_budget == 0),
            ("max_poll_records", self.max_poll_records == 0),
            ("fetch_max_bytes", self.fetch_max_bytes == 0),
            ("max_partition_fetch_bytes", self.max_partition_fetch_bytes == 0),
            ("max_decompressed_bytes", self.decode.max_decompressed_bytes == 0),
            ("stall_timeout", self.stall_timeout.is_some_and(|timeout| timeout.is_zero())),
        ])?;
        if !self.shard.is_valid() {
            let message = format!("there is no shard {}", self.shard);
            return Err(Error::config(message)
                .with_advice("shards count from 0 to one less than their number"));
        }
        if self.loader.is_some() && self.start != Start::Committed {
            return Err(Error::config(
                "an offset loader takes the place of Start::Committed, and of no other start",
            ));
        }
        self.restored
            .iter()
            .try_for_each(|checkpoint| checkpoint.check_restorable_in(self.shard))?;
        self.stop.iter().try_for_each(|stop| stop.check(self))?;
        self.membership.check()?;
        self.start.check()
    }
}

/// The settings of a [`Consumer`]. It comes from [`Client::consumer`](crate::Client::consumer).
///
/// Default sizes and timings may be tuned in any release.
#[derive(Clone)]
#[must_use]
pub struct ConsumerBuilder {
    cluster: Arc<Cluster>,
    pub(super) config: Config,
}

impl ConsumerBuilder {
    pub(crate) fn new(cluster: Arc<Cluster>) -> Self {
        Self { cluster, config: Config::default() }
    }

    /// The group whose offsets are read and committed, and which a subscription joins. A consumer
    /// that assigns its own partitions commits to the group without joining it.
    pub fn group(mut self, id: impl AsRef<str>) -> Self {
        self.config.group = Some(id.as_ref().into());
        self
    }

    /// Where each partition is first read from. The default is [`Start::Committed`].
    pub fn start(mut self, start: Start) -> Self {
        self.config.start = start;
        self
    }

    /// What happens without a committed offset, or when a position is out of range.
    ///
    /// The default is `Latest`, as in Java, if the start is `Committed` or `Latest`. With any other
    /// start, or with a stop, a checkpoint or an offset loader, it is `Earliest`, since a jump to
    /// the end would skip records that were asked for.
    pub fn reset(mut self, strategy: OffsetResetStrategy) -> Self {
        self.config.reset = Some(strategy);
        self
    }

    /// Reads only the assigned partitions that Flink gives to subtask `index` of `count`. Indexes
    /// count from 0. The workers need no group, and do not talk to each other.
    pub fn shard(mut self, index: u32, count: u32) -> Self {
        self.config.shard = Shard { index, count };
        self
    }

    /// The most records of one partition that a [stream](Consumer::stream) has out without an
    /// acknowledgement. The default is 1,000.
    pub fn max_in_flight_per_partition(mut self, records: usize) -> Self {
        self.config.max_in_flight = records;
        self
    }

    /// How long a revocation or `close` waits for records in flight to be acknowledged. The default
    /// is 30 s. `close` waits for half its own timeout at most.
    pub fn drain_timeout(mut self, timeout: Duration) -> Self {
        self.config.drain_timeout = timeout.min(FOREVER);
        self
    }

    /// Whether transactions are honoured. The default is [`Isolation::ReadUncommitted`].
    pub fn isolation(mut self, isolation: Isolation) -> Self {
        self.config.isolation = isolation;
        self
    }

    /// Whether processed records are committed on an interval and on close. Records count as
    /// processed at the next poll. The default is on if there is a group.
    pub fn auto_commit(mut self, enabled: bool) -> Self {
        self.config.auto_commit = Some(enabled);
        self
    }

    /// The time between auto-commits. The default is 5 s.
    pub fn auto_commit_interval(mut self, interval: Duration) -> Self {
        self.config.auto_commit_interval = interval.min(FOREVER);
        self
    }

    /// The consumer's rack, by which a leader can send it to a nearer replica (KIP-392).
    pub fn rack(mut self, rack: impl Into<String>) -> Self {
        self.config.rack = rack.into();
        self
    }

    /// The most memory that records may take before they are handed out, decompressed ones
    /// included. A single batch that is larger still passes. The default is 64 MiB.
    /// It is a ceiling: a poll reads only about 8 MiB ahead of a nearby broker.
    ///
    /// Records in flight from a stream count too. Should they fill the budget, a partition that
    /// holds nothing still gets one response at a time, so that slow ones cannot stop it.
    pub fn memory_budget(mut self, bytes: usize) -> Self {
        self.config.memory_budget = bytes;
        self
    }

    /// The most records in one [`Batch`](crate::Batch). The default is 2,000.
    pub fn max_poll_records(mut self, records: usize) -> Self {
        self.config.max_poll_records = records;
        self
    }

    /// How many bytes a broker waits for before it answers a fetch. The default is 1.
    pub fn fetch_min_bytes(mut self, bytes: usize) -> Self {
        self.config.fetch_min_bytes = bytes;
        self
    }

    /// The most that one fetch asks for. Below this the size follows the broker's distance and the
    /// memory budget. The default is 50 MiB.
    pub fn fetch_max_bytes(mut self, bytes: usize) -> Self {
        self.config.fetch_max_bytes = bytes;
        self
    }

    /// The most that one fetch asks of one partition. The default is 50 MiB.
    pub fn max_partition_fetch_bytes(mut self, bytes: usize) -> Self {
        self.config.max_partition_fetch_bytes = bytes;
        self
    }

    /// How long a broker may hold a fetch that it has too little for. The default is 500 ms.
    pub fn fetch_max_wait(mut self, wait: Duration) -> Self {
        self.config.fetch_max_wait = wait.min(FOREVER);
        self
    }

    /// Whether each batch's checksum is verified. The default is on.
    pub fn check_crcs(mut self, enabled: bool) -> Self {
        self.config.decode.check_crcs = enabled;
        self
    }

    /// The most that one batch may decompress to. The default is 128 MiB.
    pub fn max_decompressed_bytes(mut self, bytes: usize) -> Self {
        self.config.decode.max_decompressed_bytes = bytes;
        self
    }

    /// Makes an outage that lasts this long an error of kind
    /// [`Stalled`](crate::ErrorKind::Stalled). By default outages are only events.
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        self.config.stall_timeout = Some(timeout.min(FOREVER));
        self
    }

    /// The longest that [`Consumer::close`] takes. The default is 30 s.
    pub fn close_timeout(mut self, timeout: Duration) -> Self {
        self.config.close_timeout = timeout.min(FOREVER);
        self
    }

    /// A consumer that has no partitions yet.
    pub fn build(self) -> Result<Consumer> {
        self.config.check()?;
        Ok(Consumer::start(self.cluster, self.config))
    }

    /// A consumer of these partitions. See [`Consumer::assign`].
    pub fn assign(
        self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<Consumer> {
        let partitions: Vec<TopicPartition> = partitions.into_iter().map(Into::into).collect();
        self.config.check_restored(&partitions.iter().map(TopicPartition::topic).collect())?;
        self.build_with(|consumer| consumer.assign(partitions))
    }

    /// A consumer of all partitions of these topics. See [`Consumer::assign_topics`].
    pub fn assign_topics(self, topics: impl IntoIterator<Item: AsRef<str>>) -> Result<Consumer> {
        let topics = Vec::from_iter(topics);
        self.config.check_restored(&topics.iter().map(AsRef::as_ref).collect())?;
        self.build_with(|consumer| consumer.assign_topics(topics))
    }

    /// A consumer of all partitions of all matching topics. See [`Consumer::assign_pattern`].
    pub fn assign_pattern(self, pattern: impl AsRef<str>) -> Result<Consumer> {
        self.build_with(|consumer| consumer.assign_pattern(pattern))
    }

    pub(super) fn build_with(
        self,
        choose: impl FnOnce(&Consumer) -> Result<()>,
    ) -> Result<Consumer> {
        let consumer = self.build()?;
        choose(&consumer)?;
        Ok(consumer)
    }
}

impl fmt::Debug for ConsumerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConsumerBuilder").field(&self.config).finish()
    }
}
