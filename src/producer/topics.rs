//! The topics that a producer has sent to, and which of their partitions hold batches.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Instant;

use super::partition::Partition;
use crate::TopicPartition;
use crate::cluster::Metadata;

/// A topic is never forgotten: its partitions' sequence numbers would start again.
#[derive(Default)]
pub(super) struct Topics {
    numbers: HashMap<Arc<str>, usize>,
    /// Most sends go where the last one went, and then need no hashing.
    last_asked: usize,
    all: Vec<Topic>,
    /// Has every partition that holds a batch, so that a send costs nothing for the idle ones.
    busy: BTreeSet<Place>,
    /// Every broker that has ever led one of the partitions.
    pub leaders: BTreeSet<i32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub topic: usize,
    pub partition: usize,
}

pub(super) struct Topic {
    name: Arc<str>,
    pub partitions: Vec<Partition>,
    /// Since when the metadata has said that it does not exist.
    pub unknown_since: Option<Instant>,
    /// Lowered when the broker refuses a batch as too large.
    pub batch_bytes: usize,
    /// The partition that records without a key go to, and how much has gone there.
    pub cursor: usize,
    pub cursor_bytes: usize,
}

impl Topic {
    pub fn new(name: Arc<str>, batch_bytes: usize, cursor: usize) -> Self {
        let partitions = Vec::new();
        Self { name, partitions, unknown_since: None, batch_bytes, cursor, cursor_bytes: 0 }
    }

    fn add_partition(&mut self, leader: Option<i32>) {
        let name = TopicPartition::shared(self.name.clone(), self.partitions.len() as i32);
        self.partitions.push(Partition::new(name, leader));
    }
}

impl Topics {
    pub fn number_of(&mut self, name: &str) -> Option<usize> {
        if &*self.all.get(self.last_asked)?.name != name {
            self.last_asked = *self.numbers.get(name)?;
        }
        Some(self.last_asked)
    }

    /// Takes what a lookup has found: the leader of each partition.
    pub fn learn(&mut self, name: &Arc<str>, leaders: &[Option<i32>], new: impl FnOnce() -> Topic) {
        let number = *self.numbers.entry(name.clone()).or_insert_with(|| {
            self.all.push(new());
            self.all.len() - 1
        });
        let topic = &mut self.all[number];
        topic.unknown_since = None;
        for leader in leaders.iter().skip(topic.partitions.len()) {
            topic.add_partition(*leader);
            self.leaders.extend(leader);
        }
    }

    pub fn route(&mut self, metadata: &Metadata, now: Instant) {
        for topic in &mut self.all {
            let known = metadata.topic(&topic.name);
            let gone = known.as_ref().is_err_and(|error| !error.is_retriable());
            topic.unknown_since = gone.then(|| topic.unknown_since.unwrap_or(now));
            for _ in topic.partitions.len()..known.map_or(0, |known| known.partitions.len()) {
                topic.add_partition(None);
            }
            for partition in &mut topic.partitions {
                let route = metadata.route(&partition.name);
                partition.set_leader(route.as_ref().ok().map(|route| route.leader));
                partition.last_error = route.err().or(partition.last_error.take());
                self.leaders.extend(partition.leader);
            }
        }
    }

    pub fn partitions(&self) -> impl Iterator<Item = &Partition> {
        self.all.iter().flat_map(|topic| &topic.partitions)
    }

    pub fn partitions_mut(&mut self) -> impl Iterator<Item = &mut Partition> {
        self.all.iter_mut().flat_map(|topic| &mut topic.partitions)
    }

    /// The partitions that hold a batch, in the order of their places.
    pub fn busy(&self) -> impl Iterator<Item = (Place, &Partition)> {
        let marked = self.busy.iter().map(|place| (*place, &self[*place]));
        marked.filter(|(_, partition)| partition.oldest().is_some())
    }

    pub fn mark_busy(&mut self, place: Place) {
        self.busy.insert(place);
    }

    pub fn unmark_if_idle(&mut self, place: Place) {
        if self[place].oldest().is_none() {
            self.busy.remove(&place);
        }
    }
}

impl Index<usize> for Topics {
    type Output = Topic;

    fn index(&self, number: usize) -> &Topic {
        &self.all[number]
    }
}

impl IndexMut<usize> for Topics {
    fn index_mut(&mut self, number: usize) -> &mut Topic {
        &mut self.all[number]
    }
}

impl Index<Place> for Topics {
    type Output = Partition;

    fn index(&self, place: Place) -> &Partition {
        &self.all[place.topic].partitions[place.partition]
    }
}

impl IndexMut<Place> for Topics {
    fn index_mut(&mut self, place: Place) -> &mut Partition {
        &mut self.all[place.topic].partitions[place.partition]
    }
}
