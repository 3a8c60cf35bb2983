//! Moving and holding positions, and asking about offsets.

use std::collections::BTreeMap;

use gracchus_protocol::messages::list_offsets::OffsetTarget;
use tokio::time::timeout;

use super::consumer::Consumer;
use super::queries;
use crate::consumer::core::{Position, PositionWait, ResetTarget};
use crate::{Batch, CommittedOffset, Error, ErrorKind, Result, TimedOffset, TopicPartition};

impl Consumer {
    /// Makes `offset` the next record to be handed out. Nothing fetched before is delivered after.
    ///
    /// A seek counts for commits at once, and gives up any unfinished records of the partition.
    pub fn seek(&self, partition: impl Into<TopicPartition>, offset: i64) -> Result<()> {
        self.seek_with_epoch(partition, &offset.into())
    }

    /// Like [`seek`](Self::seek), and checks against the offset's leader epoch that the log has
    /// not been truncated since.
    pub fn seek_with_epoch(
        &self,
        partition: impl Into<TopicPartition>,
        offset: &CommittedOffset,
    ) -> Result<()> {
        let partition = TopicPartition::checked(partition)?;
        let to = Position::sought(&partition, offset)?;
        self.shared.lock().seek(partition, to)
    }

    /// Seeks these partitions to their oldest record.
    pub fn seek_to_beginning(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<()> {
        self.seek_to(Some(TopicPartition::all_checked(partitions)?), ResetTarget::Earliest)
    }

    /// Seeks these partitions to their end. The end is looked up in the background; await
    /// [`position`](Self::position) to be sure that it has been.
    pub fn seek_to_end(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<()> {
        self.seek_to(Some(TopicPartition::all_checked(partitions)?), ResetTarget::Latest)
    }

    /// Seeks each of these partitions to its last `count` records, which are counted as for
    /// [`Start::Last`](crate::Start::Last). That happens in the background; await
    /// [`position`](Self::position) to be sure that it has.
    pub fn seek_to_last(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
        count: u64,
    ) -> Result<()> {
        self.seek_to(Some(TopicPartition::all_checked(partitions)?), ResetTarget::Last(count))
    }

    /// Seeks every partition to its oldest record, those of topics still being looked up too.
    pub fn seek_all_to_beginning(&self) -> Result<()> {
        self.seek_to(None, ResetTarget::Earliest)
    }

    /// Seeks every partition to its end, those of topics still being looked up too.
    pub fn seek_all_to_end(&self) -> Result<()> {
        self.seek_to(None, ResetTarget::Latest)
    }

    /// Seeks every partition to its last `count` records, those of topics still being looked up too.
    pub fn seek_all_to_last(&self, count: u64) -> Result<()> {
        self.seek_to(None, ResetTarget::Last(count))
    }

    /// Gives up the batch that `error` says cannot be read, and only that. It gives `false` and does
    /// nothing for any other error, or if the partition has moved or gone since.
    ///
    /// Commits pass the batch only when the records that were handed out before it are finished.
    pub fn skip(&self, error: &Error) -> bool {
        self.shared.lock().skip(error)
    }

    fn seek_to(&self, partitions: Option<Vec<TopicPartition>>, target: ResetTarget) -> Result<()> {
        self.shared.lock().seek_to(partitions.as_deref(), target)
    }

    /// Takes back all but the first `handled` records of a batch, and whatever followed it in its
    /// partition. They are not committed, and are delivered again.
    ///
    /// Call it before [`close`](Self::close) when stopping in the middle of a batch. It does
    /// nothing if the partition has been sought or reassigned since the batch was handed out.
    pub fn give_back(&self, batch: &Batch, handled: usize) {
        if handled < batch.len() {
            self.shared.lock().give_back(batch, handled);
        }
    }

    /// Stops handing out and fetching records of these partitions. Their positions stay.
    pub fn pause(&self, partitions: impl IntoIterator<Item: Into<TopicPartition>>) -> Result<()> {
        self.set_paused(TopicPartition::all_checked(partitions)?, true)
    }

    /// Undoes [`pause`](Self::pause). A partition that is not paused is left as it is.
    pub fn resume(&self, partitions: impl IntoIterator<Item: Into<TopicPartition>>) -> Result<()> {
        self.set_paused(TopicPartition::all_checked(partitions)?, false)
    }

    fn set_paused(&self, partitions: Vec<TopicPartition>, paused: bool) -> Result<()> {
        self.shared.lock().set_paused(&partitions, paused)
    }

    /// The paused partitions, in order.
    pub fn paused(&self) -> Vec<TopicPartition> {
        self.shared.lock().paused()
    }

    /// The offset of the next record to be handed out. Waits for it to be looked up, if need be.
    /// From then on, commits may store it. Cancelling it changes nothing.
    pub async fn position(&self, partition: impl Into<TopicPartition>) -> Result<i64> {
        let partition = TopicPartition::checked(partition)?;
        let mut last_error = None;
        let known = self.shared.wait_for(|state| match state.tell_position(&partition) {
            PositionWait::Ended(position) => Some(position),
            PositionWait::Pending(cause) => {
                last_error = cause;
                None
            }
        });
        let limit = self.shared.cluster.config.api_timeout;
        timeout(limit, known).await.map(|known| known?).unwrap_or_else(|_| {
            let summary = format!("no position after {limit:?}");
            let error = match last_error {
                Some(cause) => cause.escalate(ErrorKind::Timeout, summary),
                None => Error::new(ErrorKind::Timeout, summary),
            };
            Err(error.with_partition(&partition))
        })
    }

    /// How many offsets lie between the position and the end of the log, or `None` until both are
    /// known. Under `ReadCommitted` the end is the last stable offset.
    ///
    /// Each fetch tells the end. While a partition is not fetched, as when it is paused, its end is
    /// looked up once a second. A consumer whose partitions are all paused does that only once this,
    /// [`metrics`](Self::metrics) or [`state`](Self::state) has been called, so the very first
    /// answer may be out of date.
    pub fn lag(&self, partition: impl Into<TopicPartition>) -> Result<Option<i64>> {
        let partition = partition.into();
        self.shared.lock_to_watch().lag(&partition)
    }

    /// For each partition, the first record at or after a time in milliseconds since the epoch, or
    /// `None` if none is that new. They need not be assigned. Cancelling it changes nothing.
    pub async fn offsets_for_times(
        &self,
        times: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>,
    ) -> Result<BTreeMap<TopicPartition, Option<TimedOffset>>> {
        queries::offsets_for_times(&self.shared, times).await
    }

    /// The offset of each partition's oldest record. They need not be assigned. Cancelling it
    /// changes nothing.
    pub async fn beginning_offsets(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<BTreeMap<TopicPartition, i64>> {
        let partitions = TopicPartition::all_checked(partitions)?;
        queries::edge_offsets(&self.shared, partitions, OffsetTarget::Earliest).await
    }

    /// The offset after each partition's newest record, or under `ReadCommitted` its last stable
    /// offset. They need not be assigned. Cancelling it changes nothing.
    pub async fn end_offsets(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<BTreeMap<TopicPartition, i64>> {
        let partitions = TopicPartition::all_checked(partitions)?;
        queries::edge_offsets(&self.shared, partitions, OffsetTarget::Latest).await
    }
}
