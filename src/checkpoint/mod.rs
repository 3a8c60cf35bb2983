//! Checkpoints: a consumer's positions as a value that the application stores.

pub(crate) mod envelope;
mod file;
mod format;
mod merge;
mod parse;
mod restore;
#[cfg(feature = "serde")]
mod with_serde;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gracchus_protocol::TopicId;

use crate::types::Shard;
use crate::{Stop, TopicPartition};

/// Where a consumer stood, for [another to go on from](crate::ConsumerBuilder::restore). It comes
/// from [`Consumer::checkpoint`](crate::Consumer::checkpoint).
///
/// ```no_run
/// use gracchus::Checkpoint;
///
/// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let restored = Checkpoint::load("job.checkpoint")?;
/// let mut consumer = client.consumer().restore(restored).assign_topics(["orders"])?;
/// while let Some(batch) = consumer.next_batch().await? {
///     println!("handled {} records", batch.len());
///     consumer.checkpoint().save("job.checkpoint")?;
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    /// Rises with each checkpoint of a job, across restores.
    pub(crate) sequence: u64,
    pub(crate) shard: Shard,
    /// The stop that was asked for, which the partitions' stop offsets were found from.
    pub(crate) stop: Option<Stop>,
    pub(crate) watermark: Option<i64>,
    pub(crate) partitions: BTreeMap<TopicPartition, Entry>,
    /// Topics whose partitions had not been looked up, so that the start mode still holds there.
    pub(crate) pending_topics: BTreeSet<Arc<str>>,
    /// The same for every topic: a pattern had not been matched, or nothing was assigned.
    pub(crate) all_pending: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Entry {
    pub position: SavedPosition,
    pub stop_offset: Option<i64>,
    /// The largest event time before the position, from which its watermark follows.
    pub largest_time: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SavedPosition {
    At {
        offset: i64,
        leader_epoch: Option<i32>,
        topic_id: Option<TopicId>,
    },
    /// This and the rest stand for a position that had not been looked up yet.
    Committed,
    /// As `Committed`, but without a commit the earliest offset, whatever the reset strategy.
    CommittedOrEarliest,
    Earliest,
    Latest,
    Timestamp(i64),
    /// This many records before the end.
    Last(u64),
}

impl Checkpoint {
    /// Each partition and the next offset to read in it, or `None` if its start had not been
    /// looked up yet.
    pub fn offsets(&self) -> impl Iterator<Item = (&TopicPartition, Option<i64>)> {
        self.partitions.iter().map(|(partition, entry)| match entry.position {
            SavedPosition::At { offset, .. } => (partition, Some(offset)),
            _ => (partition, None),
        })
    }

    /// The consumer's [watermark](crate::Consumer::watermark), if it had one. In place of a bounded
    /// read's final watermark, it is the last one before that.
    pub fn watermark(&self) -> Option<i64> {
        self.watermark
    }

    /// The offset before which a bounded read of this partition ends, if that was known.
    pub fn stop_offset(&self, partition: impl Into<TopicPartition>) -> Option<i64> {
        self.partitions.get(&partition.into())?.stop_offset
    }
}
