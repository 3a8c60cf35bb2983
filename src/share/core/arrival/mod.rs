//! Finding the acquired records in the whole batches that a broker sends.
//!
//! An offset that is acknowledged as a gap is gone for good. So it is called one only if sound
//! batches show that it holds no record. In any doubt it is released.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use gracchus_protocol::messages::share::AcquiredRecords;
use gracchus_protocol::records::{BatchError, Block, DecodeOptions, Fault, RecordSet};

use super::acquisition::Lock;
use super::offsets::{self, Offsets};
use crate::read::{BlockCharges, Charge, PartitionBlock, unreadable_because};
use crate::{Batch, Error, TopicPartition};

/// Records that are less than this part of their response are copied out of it. A few slow ones
/// would otherwise fill the memory budget with batches that are of no more use.
const COPY_BELOW_ONE_IN: usize = 4;

/// Offsets that have been delivered equally often.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Acquired {
    pub offsets: Offsets,
    delivery_count: u32,
}

impl Acquired {
    /// Makes a broker's ranges ascend without overlaps, and joins those that are alike.
    pub fn all(mut sent: Vec<AcquiredRecords>) -> Vec<Self> {
        sent.sort_unstable_by_key(|range| range.first_offset);
        let mut all = Vec::<Self>::new();
        for range in sent {
            let start = range.first_offset.max(all.last().map_or(0, |last| last.offsets.end));
            let end = range.last_offset.saturating_add(1);
            let delivery_count = range.delivery_count.max(1).unsigned_abs().into();
            match all.last_mut() {
                _ if end <= start => {}
                Some(last)
                    if (last.offsets.end, last.delivery_count) == (start, delivery_count) =>
                {
                    last.offsets.end = end;
                }
                _ => all.push(Self { offsets: start..end, delivery_count }),
            }
        }
        all
    }
}

/// One acquisition's batches, as far as they have not been decoded.
pub struct Arrival {
    pub lock: Arc<Lock>,
    partition: TopicPartition,
    acquired: VecDeque<Acquired>,
    batches: Option<RecordSet>,
    /// Whether there were bytes after the last whole batch.
    has_tail: bool,
    has_damage: bool,
    frame: Arc<Charge>,
}

/// Records that can be handed out together.
pub struct Piece {
    pub batch: Batch,
    pub delivery_count: u32,
    pub charges: Arc<BlockCharges>,
}

/// What some acquired offsets have turned out to be.
#[derive(Default)]
pub struct Unpacked {
    pub pieces: Vec<Piece>,
    /// Transaction markers, and holes that compaction has left.
    pub gaps: Vec<Offsets>,
    /// Those of which the batches say nothing that can be trusted.
    pub unknown: Vec<Offsets>,
    /// Whether any of those is being delivered again. A hole after the last batch of a response is
    /// unknown only once, since the next fetch brings the batch that follows it.
    pub is_unknown_again: bool,
    pub unreadable: Option<(Error, Vec<Offsets>)>,
    /// The bytes of the batches that were decoded, as they came and after decompression.
    pub sizes: Option<(usize, usize)>,
}

impl Unpacked {
    pub fn gap_count(&self) -> usize {
        usize::try_from(self.gaps.iter().map(offsets::count).sum::<u64>()).unwrap_or(usize::MAX)
    }
}

impl Arrival {
    /// `acquired` is from [`Acquired::all`].
    pub fn new(
        lock: Arc<Lock>,
        partition: TopicPartition,
        acquired: Vec<Acquired>,
        records: Bytes,
        frame: Arc<Charge>,
    ) -> Self {
        let (sent, first) = (records.len(), acquired.first().map_or(0, |it| it.offsets.start));
        let whole = RecordSet::whole_len(&records);
        // The broker leaves aborted records out of the ranges, so none has to be filtered here.
        let batches = RecordSet::new(records, first, Vec::new()).ok();
        let has_tail = sent > whole;
        Self {
            lock,
            partition,
            acquired: acquired.into(),
            batches,
            has_tail,
            has_damage: false,
            frame,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.acquired.is_empty()
    }

    /// Gives up on what is left.
    pub fn abandon(&mut self) -> Unpacked {
        Unpacked { unknown: self.take_offsets_before(i64::MAX), ..Unpacked::default() }
    }

    /// Decodes the next few batches. Each call uses up batches or offsets.
    pub fn unpack(&mut self, options: DecodeOptions) -> Unpacked {
        let Some(batches) = self.batches.as_mut().filter(|batches| !batches.is_empty()) else {
            return self.without_batches();
        };
        let bytes_before = batches.remaining_bytes();
        match batches.next_block(options) {
            Ok(block) => {
                let bytes = bytes_before - batches.remaining_bytes();
                let plain = if block.borrows_response() {
                    bytes
                } else {
                    block.encoded_len(0..block.len())
                };
                Unpacked { sizes: Some((bytes, plain)), ..self.cut(block) }
            }
            Err(damage) => {
                batches.skip(&damage);
                self.has_damage = true;
                self.unreadable(damage)
            }
        }
    }

    fn without_batches(&mut self) -> Unpacked {
        let span = self.acquired.front().zip(self.acquired.back());
        match span.map(|(first, last)| first.offsets.start..last.offsets.end) {
            Some(Range { start: offset, end: resume_offset }) if self.has_tail => {
                let fault = Fault::Malformed("it is cut off");
                self.unreadable(BatchError { offset, resume_offset, fault })
            }
            _ => {
                let is_unknown_again = self.acquired.iter().any(|it| it.delivery_count > 1);
                Unpacked { is_unknown_again, ..self.abandon() }
            }
        }
    }

    /// A batch of which nothing is ours is another member's concern.
    fn unreadable(&mut self, damage: BatchError) -> Unpacked {
        let offsets = self.take_offsets_before(damage.resume_offset);
        let Some((first, last)) = offsets.first().zip(offsets.last()) else {
            return Unpacked::default();
        };
        let damage = BatchError { offset: first.start, resume_offset: last.end, ..damage };
        let way_on = "call reject_unreadable, or its records are released and come again";
        let error = unreadable_because(&self.partition, damage, way_on);
        Unpacked { unreadable: Some((error, offsets)), ..Unpacked::default() }
    }

    fn cut(&mut self, block: Block) -> Unpacked {
        let (mut found, mut gaps) = (Vec::new(), Vec::new());
        while let Some(Acquired { offsets, delivery_count }) = self.take_before(block.next_offset())
        {
            let indexes = block.count_before(offsets.start)..block.count_before(offsets.end);
            gaps.extend(holes(&block, indexes.clone(), offsets));
            found.extend((!indexes.is_empty()).then_some((indexes, delivery_count)));
        }
        let (gaps, unknown) = if self.has_damage { (Vec::new(), gaps) } else { (gaps, Vec::new()) };

        let used: usize = found.iter().map(|(indexes, _)| block.encoded_len(indexes.clone())).sum();
        let pieces = if used < block.encoded_len(0..block.len()) / COPY_BELOW_ONE_IN {
            let copy = |(indexes, count): (Range<usize>, u32)| {
                let all = 0..indexes.len();
                Some(self.pieces(block.copy_of_all(indexes)?, [(all, count)]))
            };
            found.into_iter().filter_map(copy).flatten().collect()
        } else {
            self.pieces(block, found)
        };
        Unpacked { pieces, gaps, unknown, ..Unpacked::default() }
    }

    fn pieces(
        &self,
        records: Block,
        found: impl IntoIterator<Item = (Range<usize>, u32)>,
    ) -> Vec<Piece> {
        let own = self.frame.account.charge(records.allocated_bytes());
        let frame = records.borrows_response().then(|| self.frame.clone());
        let charges = Arc::new(BlockCharges { own, frame });
        let block = Arc::new(PartitionBlock::new(self.partition.clone(), 0, records));
        let piece = |(range, delivery_count)| Piece {
            batch: Batch::of(block.clone(), range),
            delivery_count,
            charges: charges.clone(),
        };
        found.into_iter().map(piece).collect()
    }

    fn take_before(&mut self, end: i64) -> Option<Acquired> {
        let first = self.acquired.front_mut().filter(|first| first.offsets.start < end)?;
        if first.offsets.end <= end {
            return self.acquired.pop_front();
        }
        let start = std::mem::replace(&mut first.offsets.start, end);
        Some(Acquired { offsets: start..end, ..*first })
    }

    fn take_offsets_before(&mut self, end: i64) -> Vec<Offsets> {
        std::iter::from_fn(|| self.take_before(end)).map(|acquired| acquired.offsets).collect()
    }
}

/// The parts of `offsets` that none of the records at `indexes` is at.
fn holes(block: &Block, indexes: Range<usize>, offsets: Offsets) -> Vec<Offsets> {
    if offsets::count(&offsets) == indexes.len() as u64 {
        return Vec::new();
    }
    let records = indexes.filter_map(|index| block.get(index)).map(|record| record.offset());
    let mut start = offsets.start;
    let hole_before = |next: i64| std::mem::replace(&mut start, next.saturating_add(1))..next;
    records.chain([offsets.end]).map(hole_before).filter(|hole| !hole.is_empty()).collect()
}
