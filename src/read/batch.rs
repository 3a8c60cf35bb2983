//! The unit in which records are handed out.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{OwnedRecord, PartitionBlock, Record};
use crate::TopicPartition;

/// One or more consecutive records of one partition.
///
/// The records have been checked, so reading them cannot fail, and it allocates nothing. A batch
/// is cheap to clone and can be sent to another task.
///
/// ```no_run
/// # async fn example(mut consumer: gracchus::Consumer) -> gracchus::Result<()> {
/// while let Some(batch) = consumer.next_batch().await? {
///     for record in &batch {
///         println!("{} has {:?}", record.offset(), record.value());
///     }
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Batch {
    pub(crate) block: Arc<PartitionBlock>,
    pub(crate) range: Range<usize>,
    pub(crate) next_offset: i64,
}

#[allow(clippy::len_without_is_empty, reason = "a batch is never empty")]
impl Batch {
    /// The topic's name.
    pub fn topic(&self) -> &str {
        self.block.partition.topic()
    }

    /// The partition's number.
    pub fn partition(&self) -> i32 {
        self.block.partition.partition
    }

    /// The topic and the partition together.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.block.partition
    }

    /// The number of records, which is at least one.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// The record at `index`, counted from this batch's first.
    pub fn get(&self, index: usize) -> Option<Record<'_>> {
        Record::at(&self.block, self.range.clone().nth(index)?)
    }

    /// The records, in offset order.
    #[inline]
    pub fn iter(&self) -> Records<'_> {
        Records { block: &self.block, range: self.range.clone() }
    }

    /// The offset to commit once the whole batch is handled.
    pub fn next_offset(&self) -> i64 {
        self.next_offset
    }

    /// The records at `range`, for a reader that has no position to go on from.
    pub(crate) fn of(block: Arc<PartitionBlock>, range: Range<usize>) -> Self {
        let last = range.clone().next_back().and_then(|index| block.records.get(index));
        Self { next_offset: last.map_or(0, |record| record.offset() + 1), block, range }
    }

    pub(crate) fn into_first(self) -> OwnedRecord {
        OwnedRecord { block: self.block, index: self.range.start }
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("partition", self.topic_partition())
            .field("len", &self.len())
            .field("next_offset", &self.next_offset())
            .finish()
    }
}

impl<'a> IntoIterator for &'a Batch {
    type Item = Record<'a>;
    type IntoIter = Records<'a>;

    #[inline]
    fn into_iter(self) -> Records<'a> {
        self.iter()
    }
}

/// An iterator over the records of a [`Batch`].
#[derive(Clone)]
pub struct Records<'a> {
    block: &'a Arc<PartitionBlock>,
    range: Range<usize>,
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline]
    fn next(&mut self) -> Option<Record<'a>> {
        Record::at(self.block, self.range.next()?)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.range.size_hint()
    }
}

impl DoubleEndedIterator for Records<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        Record::at(self.block, self.range.next_back()?)
    }
}

impl ExactSizeIterator for Records<'_> {}

impl fmt::Debug for Records<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
