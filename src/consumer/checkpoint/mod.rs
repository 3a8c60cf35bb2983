//! Checkpoints: a consumer's positions as a value that the application stores.

mod file;
mod format;
mod merge;
mod parse;
mod taking;
#[cfg(feature = "serde")]
mod with_serde;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gracchus_protocol::TopicId;
pub(super) use taking::Checkpoints;

use super::Stop;
use super::shard::Shard;
use crate::TopicPartition;

/// Where a consumer stood, for [another to go on from](crate::ConsumerBuilder::restore). It comes
/// from [`Consumer::checkpoint`](crate::Consumer::checkpoint).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    /// Rises with each checkpoint of a job, across restores.
    sequence: u64,
    shard: Shard,
    /// The stop that was asked for, which the partitions' stop offsets were found from.
    stop: Option<Stop>,
    partitions: BTreeMap<TopicPartition, Entry>,
    /// Topics whose partitions had not been looked up, so that the start mode still holds there.
    pending_topics: BTreeSet<Arc<str>>,
    /// The same for every topic: a pattern had not been matched, or nothing was assigned.
    all_pending: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Entry {
    place: Place,
    stop_offset: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Place {
    At {
        offset: i64,
        leader_epoch: Option<i32>,
        topic_id: Option<TopicId>,
    },
    /// The rest had not been resolved to an offset.
    Committed,
    /// As `Committed`, but without a commit the earliest offset, whatever the reset strategy.
    CommittedOrEarliest,
    Earliest,
    Latest,
    Timestamp(i64),
}

impl Checkpoint {
    /// Each partition and the next offset to read in it, or `None` if its start had not been
    /// looked up yet.
    pub fn offsets(&self) -> impl Iterator<Item = (&TopicPartition, Option<i64>)> {
        self.partitions.iter().map(|(partition, entry)| match entry.place {
            Place::At { offset, .. } => (partition, Some(offset)),
            _ => (partition, None),
        })
    }

    /// The offset before which a bounded read of this partition ends, if that was known.
    pub fn stop_offset(&self, partition: impl Into<TopicPartition>) -> Option<i64> {
        self.partitions.get(&partition.into())?.stop_offset
    }
}
