//! The unit in which records are handed out.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gracchus_protocol::records::Block;

use super::subscription_state::{Position, Token};
use super::{OwnedRecord, Record};
use crate::TopicPartition;

/// Checked records and where they are from, shared by every batch and record cut from them.
pub(super) struct Source {
    pub partition: TopicPartition,
    pub token: Token,
    pub block: Block,
}

impl Source {
    #[inline]
    pub(super) fn record(source: &Arc<Self>, index: usize) -> Option<Record<'_>> {
        source.block.get(index).map(|fields| Record { source, index, fields })
    }

    /// The position once the first `count` records are consumed.
    pub(super) fn position_after(&self, count: usize) -> Position {
        let last = count.checked_sub(1).and_then(|index| self.block.get(index));
        let offset = match (last, self.block.get(count)) {
            (_, None) => self.block.next_offset(),
            (Some(last), Some(_)) => last.offset() + 1,
            (None, Some(first)) => first.offset(),
        };
        Position { offset, epoch: self.block.leader_epoch() }
    }
}

/// One or more consecutive records of one partition.
///
/// The records have been checked, so reading them cannot fail, and it allocates nothing. A batch
/// is cheap to clone and can be sent to another task.
#[derive(Clone)]
pub struct Batch {
    pub(super) source: Arc<Source>,
    pub(super) range: Range<usize>,
    pub(super) next_offset: i64,
}

#[allow(clippy::len_without_is_empty, reason = "a batch is never empty")]
impl Batch {
    /// The topic's name.
    pub fn topic(&self) -> &str {
        self.source.partition.topic()
    }

    /// The partition's number.
    pub fn partition(&self) -> i32 {
        self.source.partition.partition
    }

    /// The topic and the partition together.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.source.partition
    }

    /// The number of records, which is at least one.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// The record at `index`, counted from this batch's first.
    pub fn get(&self, index: usize) -> Option<Record<'_>> {
        Source::record(&self.source, self.range.clone().nth(index)?)
    }

    /// The records, in offset order.
    #[inline]
    pub fn iter(&self) -> Records<'_> {
        Records { source: &self.source, range: self.range.clone() }
    }

    /// The offset to commit once the whole batch is handled.
    pub fn next_offset(&self) -> i64 {
        self.next_offset
    }

    pub(super) fn into_first(self) -> OwnedRecord {
        OwnedRecord { source: self.source, index: self.range.start }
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
    source: &'a Arc<Source>,
    range: Range<usize>,
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline]
    fn next(&mut self) -> Option<Record<'a>> {
        Source::record(self.source, self.range.next()?)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.range.size_hint()
    }
}

impl DoubleEndedIterator for Records<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        Source::record(self.source, self.range.next_back()?)
    }
}

impl ExactSizeIterator for Records<'_> {}

impl fmt::Debug for Records<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
