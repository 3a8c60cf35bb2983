//! Offsets as a cluster stores and finds them.

use std::collections::BTreeMap;
use std::sync::Arc;

use gracchus_protocol::TopicId;

use crate::TopicPartition;

/// What a group stores for a partition. A bare `i64` converts into it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommittedOffset {
    pub(crate) offset: i64,
    pub(crate) leader_epoch: Option<i32>,
    pub(crate) metadata: String,
}

impl CommittedOffset {
    /// `offset` is the next record to read: one past the last that was handled.
    pub fn new(offset: i64) -> Self {
        Self { offset, leader_epoch: None, metadata: String::new() }
    }

    /// Adds text that is stored with the offset. Brokers take 4096 characters by default.
    #[must_use]
    pub fn with_metadata(self, metadata: impl Into<String>) -> Self {
        Self { metadata: metadata.into(), ..self }
    }

    /// Adds the leader epoch of the last record handled, by which the next reader can tell that
    /// the log was truncated.
    #[must_use]
    pub fn with_leader_epoch(self, epoch: impl Into<Option<i32>>) -> Self {
        Self { leader_epoch: epoch.into().filter(|epoch| *epoch >= 0), ..self }
    }

    /// The next record to read.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The leader epoch of the last record handled, if it is known.
    pub fn leader_epoch(&self) -> Option<i32> {
        self.leader_epoch
    }

    /// The text stored with the offset, which is empty by default.
    pub fn metadata(&self) -> &str {
        &self.metadata
    }
}

impl From<i64> for CommittedOffset {
    fn from(offset: i64) -> Self {
        Self::new(offset)
    }
}

/// The first record at or after some time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimedOffset {
    pub(crate) offset: i64,
    pub(crate) timestamp: i64,
    pub(crate) leader_epoch: Option<i32>,
}

impl TimedOffset {
    /// The record's offset.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The record's timestamp, in milliseconds since the epoch.
    pub fn timestamp(&self) -> i64 {
        self.timestamp
    }

    /// The leader epoch in which the record was written, if the broker tells.
    pub fn leader_epoch(&self) -> Option<i32> {
        self.leader_epoch
    }
}

/// How far a group has read, for a [transaction](crate::Producer::send_offsets) to commit. It comes
/// from [`Consumer::consumed`](crate::Consumer::consumed).
///
/// ```no_run
/// # async fn example(consumer: gracchus::Consumer, producer: gracchus::Producer) -> gracchus::Result<()> {
/// producer.begin_transaction()?;
/// producer.send_offsets(&consumer.consumed()?).await?;
/// producer.commit_transaction().await
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct ConsumedOffsets {
    pub(crate) group: Arc<str>,
    pub(crate) member: Option<ReadingMember>,
    pub(crate) offsets: BTreeMap<TopicPartition, CommittedOffset>,
    /// For each offset that a consumer has read up to, the id of the topic that it read, if that has
    /// one. An offset of the application's choice is for whichever topic has the name.
    pub(crate) read_from: BTreeMap<TopicPartition, Option<TopicId>>,
}

/// The same offsets are equal, whether they were read or chosen.
impl PartialEq for ConsumedOffsets {
    fn eq(&self, other: &Self) -> bool {
        (&self.group, &self.member, &self.offsets) == (&other.group, &other.member, &other.offsets)
    }
}

impl Eq for ConsumedOffsets {}

/// The member that did the reading, by which the group refuses one that it has dropped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ReadingMember {
    pub id: String,
    pub instance_id: Option<String>,
    pub generation: i32,
}

impl ConsumedOffsets {
    /// Offsets of your choice, from no member in particular. Each is the next record to read.
    pub fn new(
        group: impl AsRef<str>,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, impl Into<CommittedOffset>)>,
    ) -> Self {
        let offsets = offsets.into_iter().map(|(partition, at)| (partition.into(), at.into()));
        let (offsets, read_from) = (offsets.collect(), BTreeMap::new());
        Self { group: group.as_ref().into(), member: None, offsets, read_from }
    }
}
