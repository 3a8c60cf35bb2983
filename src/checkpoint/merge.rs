//! From the checkpoints of all shards to one of the whole.

use std::collections::BTreeSet;

use super::Checkpoint;
use super::format::refusal;
use crate::types::Shard;
use crate::{Error, Result};

impl Checkpoint {
    /// Joins one checkpoint from each [shard](crate::ConsumerBuilder::shard), in any order, into
    /// one that any number of shards can restore. A topic that some shard had not looked up yet
    /// stays subject to the start mode, in the partitions that no shard knew. The watermark is the
    /// lowest of the shards that have partitions, so that a restore makes no record late.
    ///
    /// It is an error of kind [`BadCheckpoint`](crate::ErrorKind::BadCheckpoint) if a shard is
    /// missing or repeated, or if they disagree on their count, their stop or a partition.
    pub fn merge(shards: impl IntoIterator<Item = Self>) -> Result<Self> {
        let mut shards = shards.into_iter();
        let mut whole = shards.next().ok_or_else(|| conflict("there are none".into()))?;
        let first = whole.shard;
        let mut seen = BTreeSet::from([first.index]);
        for part in shards {
            let shard = part.shard;
            if shard.count != first.count {
                return Err(conflict(format!("shards {first} and {shard} have different counts")));
            }
            if !seen.insert(shard.index) {
                return Err(conflict(format!("shard {shard} is repeated")));
            }
            if part.stop != whole.stop {
                return Err(conflict(format!("shards {first} and {shard} have different stops")));
            }
            whole.absorb(part)?;
        }
        if let Some(index) = (0..first.count).find(|index| !seen.contains(index)) {
            return Err(conflict(format!("shard {} is missing", Shard { index, ..first })));
        }
        Ok(Self { shard: Shard::WHOLE, ..whole })
    }

    fn absorb(&mut self, part: Self) -> Result<()> {
        self.watermark = match (self.has_no_partitions(), part.has_no_partitions()) {
            (false, true) => self.watermark,
            (true, false) => part.watermark,
            _ => self.watermark.min(part.watermark),
        };
        let Self { sequence, shard, partitions, pending_topics, all_pending, .. } = part;
        for (partition, entry) in partitions {
            if self.partitions.insert(partition.clone(), entry).is_some_and(|old| old != entry) {
                let cause = format!("shard {shard} conflicts with another over this partition");
                return Err(conflict(cause).with_partition(&partition));
            }
        }
        self.sequence = self.sequence.max(sequence);
        self.pending_topics.extend(pending_topics);
        self.all_pending |= all_pending;
        Ok(())
    }

    fn has_no_partitions(&self) -> bool {
        self.partitions.is_empty() && self.pending_topics.is_empty() && !self.all_pending
    }
}

fn conflict(cause: String) -> Error {
    refusal(format!("the checkpoints do not merge: {cause}"))
}
