//! The topics that a producer has sent to, and which of their partitions hold batches.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::partition::Partition;
use super::topic::Topic;

/// A topic is never forgotten: its partitions' sequence numbers would start again.
#[derive(Default)]
pub struct Topics {
    indexes: HashMap<Arc<str>, usize>,
    /// Most sends go where the last one went, and then need no hashing.
    last_found: usize,
    all: Vec<Topic>,
    /// Has every partition that holds a batch, so that a send costs nothing for the idle ones.
    busy: BTreeSet<PartitionIndex>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct PartitionIndex {
    pub topic: usize,
    pub partition: usize,
}

impl Topics {
    #[inline]
    pub fn find(&mut self, name: &str) -> Option<usize> {
        match &**self.all.get(self.last_found)?.name() == name {
            true => Some(self.last_found),
            false => self.find_another(name),
        }
    }

    #[inline(never)]
    fn find_another(&mut self, name: &str) -> Option<usize> {
        self.last_found = *self.indexes.get(name)?;
        Some(self.last_found)
    }

    pub fn add(&mut self, topic: Topic) -> usize {
        self.indexes.insert(topic.name().clone(), self.all.len());
        self.all.push(topic);
        self.all.len() - 1
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn partitions(&self) -> impl Iterator<Item = &Partition> {
        self.all.iter().flat_map(Topic::partitions)
    }

    pub fn partitions_mut(&mut self) -> impl Iterator<Item = &mut Partition> {
        self.all.iter_mut().flat_map(Topic::partitions_mut)
    }

    /// The partitions that hold a batch, in the order of their indexes.
    pub fn busy(&self) -> impl Iterator<Item = (PartitionIndex, &Partition)> {
        self.busy.iter().map(|at| (*at, &self[*at]))
    }

    /// Must follow every change that may give a partition its first batch or take its last.
    pub fn recount(&mut self, at: PartitionIndex) {
        match self[at].oldest() {
            Some(_) => self.busy.insert(at),
            None => self.busy.remove(&at),
        };
    }
}

impl Index<usize> for Topics {
    type Output = Topic;

    fn index(&self, index: usize) -> &Topic {
        &self.all[index]
    }
}

impl IndexMut<usize> for Topics {
    fn index_mut(&mut self, index: usize) -> &mut Topic {
        &mut self.all[index]
    }
}

impl Index<PartitionIndex> for Topics {
    type Output = Partition;

    fn index(&self, at: PartitionIndex) -> &Partition {
        &self.all[at.topic].partitions()[at.partition]
    }
}

impl IndexMut<PartitionIndex> for Topics {
    fn index_mut(&mut self, at: PartitionIndex) -> &mut Partition {
        &mut self.all[at.topic].partitions_mut()[at.partition]
    }
}
