//! Splitting partitions among workers that do not talk to each other.

use std::fmt;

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
        let step = |hash: u32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
        let java_hash = partition.topic().encode_utf16().fold(0, step);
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
