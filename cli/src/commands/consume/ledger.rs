//! Which offsets the group should hold, given what was written out and what is still ours.

use std::collections::{BTreeMap, BTreeSet};

use gracchus::{Batch, CommittedOffset, SubscriptionState, TopicPartition};

use crate::output::Offsets;

#[derive(Debug)]
pub struct Ledger {
    /// Whether a partition without a line is committed where its read started.
    commits_starts: bool,
    /// Where the read started, for partitions whose position has moved on from there.
    starts: Offsets,
    /// The offset of the last record that the consumer handed out, written or not.
    last_records: BTreeMap<TopicPartition, i64>,
    lost: BTreeSet<TopicPartition>,
}

impl Ledger {
    pub fn new(commits_starts: bool) -> Self {
        Self {
            commits_starts,
            starts: Offsets::new(),
            last_records: BTreeMap::new(),
            lost: BTreeSet::new(),
        }
    }

    pub fn note_batch(&mut self, batch: &Batch) {
        if !self.starts.contains_key(batch.topic_partition())
            && let Some(first) = batch.get(0)
        {
            self.starts.insert(batch.topic_partition().clone(), first.offset().into());
        }
        if let Some(last) = batch.get(batch.len() - 1) {
            self.last_records.insert(batch.topic_partition().clone(), last.offset());
        }
    }

    pub fn note_lost(&mut self, partitions: &[TopicPartition]) {
        self.lost.extend(partitions.iter().cloned());
    }

    pub fn forget(&mut self, partition: &TopicPartition) {
        self.starts.remove(partition);
        self.last_records.remove(partition);
        self.lost.remove(partition);
    }

    pub fn uncommitted(&self, state: &SubscriptionState, written: &Offsets) -> Offsets {
        let kept = state.partitions().filter(|(partition, _)| !self.lost.contains(partition));
        kept.filter_map(|(partition, state)| {
            // While a full pipe keeps us from polling, a partition can be lost and come back
            // unannounced. It then stands at the group's offset, which is newer than our lines.
            let position = state.position().filter(|at| Some(*at) != state.committed())?;
            let written = written.get(partition);
            let is_all_out =
                written.map(|next| next.offset() - 1) == self.last_records.get(partition).copied();
            let offset = match written {
                Some(next) if next.offset() == position => next.clone(),
                // Other members wait for the stop, and the offsets before it may hold no record.
                _ if state.is_finished() && is_all_out => position.into(),
                Some(next) => next.clone(),
                None => self.start(partition, position)?,
            };
            (Some(offset.offset()) != state.committed()).then(|| (partition.clone(), offset))
        })
        .collect()
    }

    fn start(&self, partition: &TopicPartition, position: i64) -> Option<CommittedOffset> {
        self.commits_starts.then(|| self.starts.get(partition).cloned().unwrap_or(position.into()))
    }
}
