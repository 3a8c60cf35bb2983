//! A consumer's settings.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, LazyLock};
use std::thread::available_parallelism;
use std::time::Duration;

use super::consumer::Consumer;
use crate::cluster::Cluster;
use crate::consumer::config::{
    ClientConfig, Config, Isolation, NumberedOffsets, OffsetLoader, OffsetResetStrategy, Start,
};
use crate::runtime::FOREVER;
use crate::types::Shard;
use crate::{CommittedOffset, Result, TopicPartition};

/// On one core, a second thread would only add the cost of handing work over.
static HAS_SECOND_CORE: LazyLock<bool> =
    LazyLock::new(|| available_parallelism().is_ok_and(|cores| cores.get() > 1));

/// The settings of a [`Consumer`]. It comes from [`Client::consumer`](crate::Client::consumer).
///
/// Default sizes and timings may be tuned in any release.
///
/// ```no_run
/// use gracchus::{Isolation, OffsetResetStrategy};
///
/// # fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let consumer = client
///     .consumer()
///     .group("billing")
///     .reset(OffsetResetStrategy::Earliest)
///     .isolation(Isolation::ReadCommitted)
///     .subscribe(["orders"])?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct ConsumerBuilder {
    cluster: Arc<Cluster>,
    pub(super) config: Config,
}

impl ConsumerBuilder {
    pub(crate) fn new(cluster: Arc<Cluster>) -> Self {
        let client = ClientConfig {
            api_timeout: cluster.config.api_timeout,
            metadata_max_age: cluster.config.metadata_max_age,
            max_response_bytes: cluster.config.dialer.max_response_bytes,
            may_offload: cluster.may_offload(),
            may_work_ahead: cluster.may_offload() && *HAS_SECOND_CORE,
        };
        Self { cluster, config: Config { client, ..Config::default() } }
    }

    /// The group whose offsets are read and committed, and which a subscription joins. A consumer
    /// that assigns its own partitions commits to the group without joining it.
    pub fn group(mut self, id: impl AsRef<str>) -> Self {
        self.config.group = Some(id.as_ref().into());
        self
    }

    /// Where each partition is first read from. The default is [`Start::Committed`].
    pub fn start(mut self, start: Start) -> Self {
        (self.config.start, self.config.numbered_starts) = (start, None);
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

    /// Has `load` give the start offsets of newly assigned partitions, in place of the group's.
    /// Each is the next record to read. Store them in the same transaction as your results, and
    /// every record takes effect exactly once.
    ///
    /// A partition that it leaves out has no offset yet, and starts by the reset strategy, which
    /// defaults to `Earliest`. If it fails, panics or outlasts the API timeout, its partitions wait:
    /// a poll gives an error of kind [`Loader`](crate::ErrorKind::Loader), and it is called again a second
    /// later. It runs in the background, where cancelling a poll does not reach it. Its future is
    /// dropped at the API timeout, and when the consumer ends.
    pub fn offset_loader<F, Loading, Offsets, Offset, E>(mut self, load: F) -> Self
    where
        F: Fn(Vec<TopicPartition>) -> Loading + Send + Sync + 'static,
        Loading: Future<Output = Result<Offsets, E>> + Send + 'static,
        Offsets: IntoIterator<Item = (TopicPartition, Offset)>,
        Offset: Into<CommittedOffset>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        self.config.loader = Some(OffsetLoader::new(load));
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

    /// How long one record may hold its partition back, or the application may go without polling,
    /// before [`Consumer::health`] says that it is not alive. The default is the
    /// [`max_poll_interval`](Self::max_poll_interval), 5 minutes.
    pub fn stuck_after(mut self, limit: Duration) -> Self {
        self.config.stuck_after = Some(limit.min(FOREVER));
        self
    }

    /// Whether transactions are honoured. The default is [`Isolation::ReadUncommitted`].
    pub fn isolation(mut self, isolation: Isolation) -> Self {
        self.config.isolation = isolation;
        self
    }

    /// Whether a poll gives [`Event::CaughtUp`](crate::Event::CaughtUp) when a partition has been
    /// read to its end. The default is off.
    pub fn caught_up_events(mut self, enabled: bool) -> Self {
        self.config.caught_up_events = enabled;
        self
    }

    /// Takes back any [`stop`](Self::stop), such as one that the client's settings have given.
    pub fn unbounded(mut self) -> Self {
        (self.config.stop, self.config.numbered_stops) = (None, None);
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
    /// In a group, it also gets partitions that have a replica there, where it can (KIP-881).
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
        mut self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<Consumer> {
        let partitions: Vec<TopicPartition> = partitions.into_iter().map(Into::into).collect();
        self.note_topics(&partitions.iter().map(TopicPartition::topic).collect())?;
        self.build_with(|consumer| consumer.assign(partitions))
    }

    /// A consumer of all partitions of these topics. See [`Consumer::assign_topics`].
    pub fn assign_topics(
        mut self,
        topics: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Consumer> {
        let topics = Vec::from_iter(topics);
        self.note_topics(&topics.iter().map(AsRef::as_ref).collect())?;
        self.build_with(|consumer| consumer.assign_topics(topics))
    }

    /// A consumer of all partitions of all matching topics. See [`Consumer::assign_pattern`].
    pub fn assign_pattern(self, pattern: impl AsRef<str>) -> Result<Consumer> {
        self.build_with(|consumer| consumer.assign_pattern(pattern))
    }

    fn note_topics(&mut self, topics: &BTreeSet<&str>) -> Result<()> {
        self.config.place_numbered_offsets(topics);
        self.config.restored.iter().try_for_each(|checkpoint| checkpoint.check_is_of(topics))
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

/// What only settings can ask for.
impl ConsumerBuilder {
    pub(crate) fn numbered_starts(mut self, offsets: NumberedOffsets) -> Self {
        self.config.numbered_starts = Some(offsets);
        self
    }

    pub(crate) fn numbered_stops(mut self, offsets: NumberedOffsets) -> Self {
        self.config.numbered_stops = Some(offsets);
        self
    }

    pub(crate) fn discovers_partitions(mut self, enabled: bool) -> Self {
        self.config.discovers_partitions = enabled;
        self
    }
}

impl fmt::Debug for ConsumerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConsumerBuilder").field(&self.config).finish()
    }
}
