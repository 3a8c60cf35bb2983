//! Which broker is in charge of which group.

use std::collections::BTreeMap;

#[derive(Debug)]
pub(crate) struct Coordinators {
    /// Groups hash to these, as they do to the partitions of Kafka's offsets topic.
    shards: Vec<i32>,
    moved: BTreeMap<String, i32>,
}

impl Coordinators {
    pub fn new(brokers: impl Iterator<Item = i32>) -> Self {
        Self { shards: brokers.collect(), moved: BTreeMap::new() }
    }

    pub fn of(&self, group: &str) -> i32 {
        self.moved.get(group).copied().unwrap_or_else(|| {
            self.shards[crc32c::crc32c(group.as_bytes()) as usize % self.shards.len()]
        })
    }

    pub fn assign(&mut self, group: &str, broker: i32) {
        self.moved.insert(group.to_owned(), broker);
    }

    pub fn hand_over(&mut self, gives_up: impl Fn(i32) -> bool, heir: i32) {
        for owner in self.shards.iter_mut().chain(self.moved.values_mut()) {
            if gives_up(*owner) {
                *owner = heir;
            }
        }
    }
}
