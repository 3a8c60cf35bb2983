//! Where a bounded read ends.

use std::collections::BTreeMap;

use crate::TopicPartition;

/// Where a read ends. The record at a stop offset is not read.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The end of each partition as the read begins. Under `ReadCommitted` that is the start of
    /// the oldest open transaction.
    Latest,
    /// The first record at or after this many milliseconds since the epoch, or else as `Latest`.
    Timestamp(i64),
    /// These offsets, which are waited for if they do not exist yet. A partition that is not listed
    /// stops as `Latest`.
    Offsets(BTreeMap<TopicPartition, i64>),
    /// The group's committed offsets as the read begins. A partition without one is an error.
    Committed,
}

impl Stop {
    /// [`Stop::Offsets`] from pairs, such as `[(("orders", 0), 42)]`.
    pub fn offsets(offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>) -> Self {
        Self::Offsets(offsets.into_iter().map(|(partition, at)| (partition.into(), at)).collect())
    }
}
