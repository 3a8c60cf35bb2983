//! Splitting partitions among workers that do not talk to each other.

use std::fmt;

use gracchus_protocol::key_hash;

use crate::TopicPartition;

/// Worker `index` of `count`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    pub fn is_valid(self) -> bool {
        self.index < self.count
    }

    /// Flink's rule: a topic's partitions are dealt in turn, from a worker that its name picks.
    pub fn holds(self, partition: &TopicPartition) -> bool {
        let java_hash = key_hash::java_string(partition.topic()) as u32;
        let first = (java_hash.wrapping_mul(31) & 0x7fff_ffff) % self.count;
        let owner = (u64::from(first) + partition.partition as u64) % u64::from(self.count);
        owner == u64::from(self.index)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
