//! Decoded records, with the partition that they are from.

use gracchus_protocol::records::Block;

use crate::TopicPartition;

/// The records of one Kafka record batch, checked and decompressed. Every [`Batch`](super::Batch)
/// and record that is cut from them shares this.
pub(crate) struct PartitionBlock {
    pub partition: TopicPartition,
    /// A number of the reader's choosing, by which it can tell when it fetched these records.
    pub stamp: u64,
    pub records: Block,
}
