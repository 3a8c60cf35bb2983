//! Decoded records, with the partition that they are from.

use std::ops::Range;
use std::sync::OnceLock;

use gracchus_protocol::records::Block;

use crate::TopicPartition;

/// The records of one Kafka record batch, checked and decompressed. Every [`Batch`](super::Batch)
/// and record that is cut from them shares this.
pub(crate) struct PartitionBlock {
    pub partition: TopicPartition,
    /// A number of the reader's choosing, by which it can tell when it fetched these records.
    pub stamp: u64,
    pub records: Block,
    /// One for each record, if the application has a function for them. That function is given
    /// records of this very block, so they are set afterwards.
    pub event_times: OnceLock<Box<[Option<i64>]>>,
}

impl PartitionBlock {
    pub fn new(partition: TopicPartition, stamp: u64, records: Block) -> Self {
        Self { partition, stamp, records, event_times: OnceLock::new() }
    }

    #[inline]
    pub fn event_time(&self, index: usize) -> Option<i64> {
        match self.event_times.get() {
            Some(times) => *times.get(index)?,
            None => self.records.get(index)?.timestamp(),
        }
    }

    pub fn largest_event_time(&self, indexes: Range<usize>) -> Option<i64> {
        match self.event_times.get() {
            Some(times) => times.get(indexes)?.iter().flatten().copied().max(),
            None => self.records.largest_timestamp(indexes),
        }
    }

    /// A block of just these records, with bytes of its own. There must be at least one.
    pub fn copy_of(&self, indexes: Range<usize>) -> Option<Self> {
        let records = self.records.copy_of_all(indexes.clone())?;
        let copy = Self::new(self.partition.clone(), self.stamp, records);
        if let Some(times) = self.event_times.get() {
            copy.event_times.get_or_init(|| times[indexes].into());
        }
        Some(copy)
    }

    /// The memory that this holds beyond the response.
    pub fn allocated_bytes(&self) -> usize {
        let of_times = self.event_times.get().map_or(0, |times| size_of_val(&**times));
        self.records.allocated_bytes() + of_times
    }
}
