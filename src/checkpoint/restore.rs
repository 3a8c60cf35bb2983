//! What a consumer asks of the checkpoint that it goes on from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Checkpoint, SavedPosition};
use crate::types::Shard;
use crate::{Error, ErrorKind, Result, Stop, TopicPartition};

impl Checkpoint {
    /// Whether the topic's partitions had not been looked up when the checkpoint was taken.
    pub(crate) fn is_pending(&self, topic: &str) -> bool {
        self.all_pending || self.pending_topics.contains(topic)
    }

    /// Where a partition starts, or `None` if that is for the start mode to say. A partition that
    /// the checkpoint does not know was added since, so all of it is read.
    pub(crate) fn start_of(&self, partition: &TopicPartition) -> Option<SavedPosition> {
        match self.partitions.get(partition) {
            Some(entry) => Some(entry.position),
            None if self.is_pending(partition.topic()) => None,
            None => Some(SavedPosition::Earliest),
        }
    }

    /// Whether it holds the partition with a start that had not been looked up.
    pub(crate) fn lists_unread(&self, partition: &TopicPartition) -> bool {
        let entry = self.partitions.get(partition);
        entry.is_some_and(|entry| !matches!(entry.position, SavedPosition::At { .. }))
    }

    pub(crate) fn largest_time_of(&self, partition: &TopicPartition) -> Option<i64> {
        self.partitions.get(partition)?.largest_time
    }

    pub(crate) fn forget_event_time(&mut self) {
        self.watermark = None;
        self.partitions.values_mut().for_each(|entry| entry.largest_time = None);
    }

    pub(crate) fn topics(&self) -> impl Iterator<Item = &Arc<str>> {
        let mut previous = None;
        let names = self.partitions.keys().map(|partition| &partition.topic);
        names.filter(move |name| previous.replace(*name) != Some(*name))
    }

    pub(crate) fn partitions_of(&self, topic: &Arc<str>) -> impl Iterator<Item = TopicPartition> {
        let topic = topic.clone();
        let [first, last] =
            [0, i32::MAX].map(|number| TopicPartition::shared(topic.clone(), number));
        let known = self.partitions.range(first..=last);
        known.map(move |(partition, _)| TopicPartition::shared(topic.clone(), partition.partition))
    }

    /// The stop offsets hold only if the same stop is asked for again.
    pub(crate) fn stop_offsets(&self, stop: &Stop) -> BTreeMap<TopicPartition, i64> {
        let entries = self.partitions.iter().filter(|_| self.stop.as_ref() == Some(stop));
        entries
            .filter_map(|(partition, entry)| Some((partition.clone(), entry.stop_offset?)))
            .collect()
    }

    /// Partitions that another shard's checkpoint lacks would be read again from their start.
    pub(crate) fn check_restorable_in(&self, shard: Shard) -> Result<()> {
        if self.shard == Shard::WHOLE || self.shard == shard {
            return Ok(());
        }
        let message =
            format!("the checkpoint is of shard {}, and this is shard {shard}", self.shard);
        Err(Error::config(message)
            .with_advice("restore Checkpoint::merge of all the old shards' checkpoints"))
    }

    /// Another job's checkpoint would be dropped whole, and `topics` read from their beginning.
    pub(crate) fn check_is_of(&self, topics: &BTreeSet<&str>) -> Result<()> {
        let Some((theirs, ours)) = self.topics().next().zip(topics.first()) else { return Ok(()) };
        if self.topics().any(|topic| topics.contains(&**topic)) {
            return Ok(());
        }
        let message =
            format!("the checkpoint is of topic {theirs:?}, and knows nothing of {ours:?}");
        Err(Error::new(ErrorKind::BadCheckpoint, message)
            .with_advice("restore this job's own, or none to start afresh"))
    }
}
