//! Where each partition of a bounded read stops.
//!
//! The end is judged by position, not by the last record, so that empty partitions, compacted
//! tails, aborted batches and trailing markers all finish.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gracchus_protocol::TopicId;

use super::ownership::{Ownership, PerPartition};
use crate::cluster::Health;
use crate::consumer::config::Config;
use crate::{Stop, TopicPartition};

/// How far a bounded read has come in this consumer's partitions, in offsets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Progress {
    done: u64,
    total: u64,
}

impl Progress {
    /// The offsets that have been passed, including any that held no record to deliver.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// The offsets from where the partitions started to where they stop.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Takes each partition's first offset, position and stop, and gives `None` if any is unknown.
    pub(super) fn sum(partitions: impl Iterator<Item = Option<[i64; 3]>>) -> Option<Self> {
        let mut sum = Self { done: 0, total: 0 };
        for offsets in partitions {
            let [first, position, stop] = offsets?;
            let [total, left] = [first, position].map(|from| stop.abs_diff(from.min(stop)));
            sum.total = sum.total.saturating_add(total);
            sum.done = sum.done.saturating_add(total.saturating_sub(left));
        }
        Some(sum)
    }
}

/// Where one partition's read ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopAt {
    Never,
    /// Nothing is fetched until it has been looked up.
    Unknown,
    Offset(i64),
}

impl StopAt {
    pub fn offset(self) -> Option<i64> {
        if let Self::Offset(offset) = self { Some(offset) } else { None }
    }
}

#[derive(Default)]
pub struct Bounds {
    /// `None` if the read has no end.
    stop: Option<Stop>,
    /// Each is found once, so that a partition which comes back keeps its stop.
    stops: BTreeMap<TopicPartition, i64>,
    /// The same for the assigned partitions, where a record finds it without a search.
    assigned: PerPartition<i64>,
    /// Stops that lie beyond their log's end. They are looked up again, in case it was truncated.
    doubted: BTreeSet<TopicPartition>,
    /// The topic that each name's stops are of.
    topic_ids: BTreeMap<Arc<str>, TopicId>,
    /// How often stops have been forgotten. A lookup that spans such a time is not used.
    recreations: u64,
    /// Every partition of a group's subscription, once known.
    group_partitions: Option<BTreeSet<TopicPartition>>,
    group_has_finished: bool,
    health: Health,
}

impl Bounds {
    pub fn new(config: &Config) -> Self {
        let Some(stop) = &config.stop else { return Self::default() };
        let mut stops = config.restored.as_ref().map(|c| c.stop_offsets(stop)).unwrap_or_default();
        if let Stop::Offsets(given) = stop {
            stops.extend(given.clone());
        }
        Self { stop: Some(stop.clone()), stops, ..Self::default() }
    }

    pub fn is_bounded(&self) -> bool {
        self.stop.is_some()
    }

    /// Brings an assigned partition's stop up to date.
    pub fn follow(&mut self, partition: &TopicPartition, ownership: Ownership) {
        match self.stops.get(partition) {
            Some(stop) => self.assigned.insert(ownership, *stop),
            None => self.remove(ownership),
        }
    }

    pub fn remove(&mut self, ownership: Ownership) {
        self.assigned.remove(ownership);
    }

    pub fn stop(&self, ownership: Ownership) -> StopAt {
        if !self.is_bounded() {
            return StopAt::Never;
        }
        self.assigned.get(ownership).map_or(StopAt::Unknown, |stop| StopAt::Offset(*stop))
    }

    pub fn stop_of(&self, partition: &TopicPartition) -> Option<i64> {
        self.stops.get(partition).copied()
    }

    pub fn needs_lookup(&self, partition: &TopicPartition) -> bool {
        !self.stops.contains_key(partition) || self.doubted.contains(partition)
    }

    /// Takes a stop that was looked up. One that is known already can only come closer.
    pub fn pin(&mut self, partition: TopicPartition, found: i64) {
        self.doubted.remove(&partition);
        let pinned = self.stop_of(&partition).unwrap_or(found);
        if found < pinned {
            tracing::warn!(%partition, pinned, found, "the log has shrunk, and its stop with it");
        }
        self.stops.insert(partition, pinned.min(found));
    }

    /// Has a stop looked up again if it came from the log. Tells whether that is news.
    pub fn doubt(&mut self, partition: &TopicPartition) -> bool {
        let is_from_log = self.stop != Some(Stop::Committed) && !self.is_given(partition);
        is_from_log && self.doubted.insert(partition.clone())
    }

    /// A stop that was looked up in one topic means nothing in the next of that name. Tells whether
    /// the topic's stops have been forgotten for that reason.
    pub fn note_topic_id(&mut self, topic: &Arc<str>, id: TopicId) -> bool {
        if !self.is_bounded()
            || self.topic_ids.insert(topic.clone(), id).is_none_or(|old| old == id)
        {
            return false;
        }
        let mut stops = std::mem::take(&mut self.stops);
        stops.retain(|partition, _| partition.topic != *topic || self.is_given(partition));
        self.stops = stops;
        self.recreations += 1;
        self.forget_group();
        true
    }

    pub fn note_restored_topic_id(&mut self, topic: &Arc<str>, id: TopicId) {
        if self.is_bounded() {
            self.topic_ids.entry(topic.clone()).or_insert(id);
        }
    }

    pub fn recreations(&self) -> u64 {
        self.recreations
    }

    fn is_given(&self, partition: &TopicPartition) -> bool {
        matches!(&self.stop, Some(Stop::Offsets(given)) if given.contains_key(partition))
    }

    pub fn health(&self) -> &Health {
        &self.health
    }

    pub fn health_mut(&mut self) -> &mut Health {
        &mut self.health
    }
}

/// A member goes on until the whole group has finished, since it may yet be given more partitions.
impl Bounds {
    pub fn group_partitions(&self) -> Option<&BTreeSet<TopicPartition>> {
        self.group_partitions.as_ref()
    }

    pub fn set_group_partitions(&mut self, partitions: BTreeSet<TopicPartition>) {
        self.group_partitions = Some(partitions);
    }

    pub fn group_has_finished(&self) -> bool {
        self.group_has_finished
    }

    pub fn set_group_has_finished(&mut self, has_finished: bool) {
        self.group_has_finished = has_finished;
    }

    pub fn forget_group(&mut self) {
        (self.group_partitions, self.group_has_finished) = (None, false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{partition, topic_id};

    fn bounds() -> Bounds {
        let stop = Some(Stop::offsets([(partition(0), 50)]));
        let mut bounds = Bounds::new(&Config { stop, ..Config::default() });
        bounds.pin(partition(1), 80);
        bounds
    }

    #[test]
    fn a_stop_that_is_looked_up_again_only_comes_closer() {
        let mut bounds = bounds();
        assert!(!bounds.doubt(&partition(0)) && bounds.doubt(&partition(1)));
        assert!(bounds.needs_lookup(&partition(1)));
        for (found, stop) in [(90, 80), (60, 60)] {
            bounds.pin(partition(1), found);
            assert_eq!(bounds.stop_of(&partition(1)), Some(stop));
        }
    }

    #[test]
    fn only_a_stop_that_the_application_gave_outlives_its_topic() {
        let (mut bounds, topic) = (bounds(), partition(0).topic);
        let forgotten = [1, 1, 2].map(|id| bounds.note_topic_id(&topic, topic_id(id)));
        assert_eq!(forgotten, [false, false, true]);
        assert_eq!([0, 1].map(|number| bounds.stop_of(&partition(number))), [Some(50), None]);
    }
}
