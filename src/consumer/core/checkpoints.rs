//! Which checkpoints are too old to be committed to the group.
//!
//! The application commits a checkpoint once it has stored it, which may be long after it was
//! taken. By then the commit could move the group's offset to a place that is no longer right.

use std::collections::BTreeMap;

use crate::TopicPartition;

pub struct Checkpoints {
    last_sequence: u64,
    /// No checkpoint before this one may be committed for any partition.
    oldest: u64,
    oldest_by_partition: BTreeMap<TopicPartition, u64>,
    /// The offset of each partition's last commit of any kind, and the last checkpoint before it.
    last_commits: BTreeMap<TopicPartition, (i64, u64)>,
}

impl Checkpoints {
    /// `restored` is the sequence number of the checkpoint that the consumer goes on from, or 0.
    pub fn new(restored: u64) -> Self {
        Self {
            last_sequence: restored,
            oldest: restored,
            oldest_by_partition: BTreeMap::new(),
            last_commits: BTreeMap::new(),
        }
    }

    pub fn next_sequence(&mut self) -> u64 {
        self.last_sequence = self.last_sequence.saturating_add(1);
        self.last_sequence
    }

    /// The application has stored this checkpoint, so older ones may no longer be committed.
    pub fn note_stored(&mut self, sequence: u64) {
        self.oldest = self.oldest.max(sequence);
        // A merged checkpoint may carry a busier shard's number, which must not shut ours out.
        self.last_sequence = self.last_sequence.max(sequence);
    }

    pub fn note_commit(&mut self, partition: &TopicPartition, offset: i64) {
        self.last_commits.insert(partition.clone(), (offset, self.last_sequence));
    }

    /// The checkpoints so far no longer speak for the partition. Another member may have moved the
    /// group on, the log has lost the records that they count, or a seek is about to be committed.
    pub fn outdate(&mut self, partition: &TopicPartition) {
        self.oldest_by_partition.insert(partition.clone(), self.last_sequence.saturating_add(1));
    }

    pub fn topic_recreated(&mut self, partition: &TopicPartition) {
        self.last_commits.remove(partition);
    }

    pub fn may_commit(&self, sequence: u64, partition: &TopicPartition, offset: i64) -> bool {
        let oldest = self.oldest_by_partition.get(partition).map_or(0, |oldest| *oldest);
        let last = self.last_commits.get(partition);
        let is_overtaken =
            last.is_some_and(|&(stored, after)| stored > offset && after >= sequence);
        sequence >= self.oldest.max(oldest) && !is_overtaken
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::partition;

    #[test]
    fn a_checkpoint_yields_to_whatever_has_happened_since() {
        let mut known = Checkpoints::new(0);
        let (first, second) = (known.next_sequence(), known.next_sequence());
        known.note_stored(second);
        known.note_commit(&partition(1), 20);
        known.outdate(&partition(2));
        let allowed = |known: &Checkpoints, sequence| {
            [0, 1, 2].map(|number| known.may_commit(sequence, &partition(number), 10))
        };
        assert_eq!(allowed(&known, first), [false; 3]);
        assert_eq!(allowed(&known, second), [true, false, false]);
        let third = known.next_sequence();
        assert_eq!(allowed(&known, third), [true; 3]);
    }
}
