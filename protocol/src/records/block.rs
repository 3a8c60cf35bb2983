//! Checked records, ready to read.

use std::ops::Range;

use bytes::Bytes;

use super::{Headers, varint};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimestampType {
    CreateTime,
    LogAppendTime,
}

/// The records of neighbouring batches that share a leader epoch and a timestamp type. It is
/// empty if all were filtered out, and [`Block::next_offset`] has moved all the same.
#[derive(Debug)]
pub struct Block {
    /// A slice of the response, or the decompressed batches.
    pub(super) data: Bytes,
    pub(super) slots: Vec<Slot>,
    /// The size of the buffer behind `data`, unless that is the response.
    pub(super) owned_bytes: Option<usize>,
    pub(super) next_offset: i64,
    pub(super) leader_epoch: Option<i32>,
    pub(super) timestamp_type: Option<TimestampType>,
}

/// Where one record's fields lie in a block's data.
#[derive(Debug, Clone, Copy)]
pub(super) struct Slot {
    pub offset: i64,
    pub timestamp: i64,
    pub key: Span,
    pub value: Span,
    pub headers: Span,
}

/// A nullable range. Null lies outside any data, so one bounds check covers both cases.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub const NULL: Self = Self { start: u32::MAX, end: u32::MAX };

    /// The span of `field`, which is a part of `data`. A block's data is under 4 GiB.
    #[inline(always)]
    pub fn within(data: &[u8], field: Option<&[u8]>) -> Self {
        field.map_or(Self::NULL, |field| {
            let start = field.as_ptr().addr() - data.as_ptr().addr();
            Self::between(start, start + field.len())
        })
    }

    #[inline(always)]
    pub fn between(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// The span of a field at `start`, from the zigzag of its length, and where the next begins.
    #[inline(always)]
    pub fn of_field(start: usize, zigzag: usize) -> (Self, usize) {
        match varint::unsigned(zigzag) {
            Some(len) => (Self::between(start, start + len), start + len),
            None => (Self::NULL, start),
        }
    }

    #[inline(always)]
    pub fn end(self) -> usize {
        self.end as usize
    }

    #[inline(always)]
    fn of(self, data: &[u8]) -> Option<&[u8]> {
        data.get(self.start as usize..self.end as usize)
    }
}

impl Block {
    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Record<'_>> {
        self.slots.get(index).map(|slot| Record { data: &self.data, slot })
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.slots.iter().map(|slot| Record { data: &self.data, slot })
    }

    /// The offset after the last batch, which is past the last record where the tail was
    /// compacted away, aborted or a transaction marker.
    pub fn next_offset(&self) -> i64 {
        self.next_offset
    }

    pub fn leader_epoch(&self) -> Option<i32> {
        self.leader_epoch
    }

    /// `None` in message format 0, which has no timestamps.
    pub fn timestamp_type(&self) -> Option<TimestampType> {
        self.timestamp_type
    }

    /// The memory that this block holds beyond the response.
    pub fn allocated_bytes(&self) -> usize {
        self.owned_bytes.unwrap_or(0) + self.slots.capacity() * size_of::<Slot>()
    }

    /// Whether the block keeps the response's buffer alive.
    pub fn borrows_response(&self) -> bool {
        self.owned_bytes.is_none()
    }

    /// How many records lie before `offset`.
    pub fn count_before(&self, offset: i64) -> usize {
        self.slots.partition_point(|slot| slot.offset < offset)
    }

    /// The largest timestamp among the records in `range` that have one.
    pub fn largest_timestamp(&self, range: Range<usize>) -> Option<i64> {
        let timestamps = self.slots.get(range)?.iter().map(|slot| slot.timestamp);
        match timestamps.clone().max()? {
            -1 => timestamps.filter(|millis| *millis != -1).max(),
            largest => Some(largest),
        }
    }

    /// The encoded size of the records in `range`, give or take a few bytes of framing.
    pub fn encoded_len(&self, range: Range<usize>) -> usize {
        let slots = self.slots.get(range).unwrap_or_default();
        slots.first().zip(slots.last()).map_or(0, |(first, last)| {
            let start = first.key.start.min(first.value.start).min(first.headers.start);
            last.headers.end.saturating_sub(start) as usize
        })
    }

    /// A handle on `field`, which must come from a record of this block.
    pub fn share(&self, field: &[u8]) -> Bytes {
        self.data.slice_ref(field)
    }

    /// A block of just the records in `range`, with bytes of its own. There must be at least one.
    pub fn copy_of_all(&self, range: Range<usize>) -> Option<Self> {
        let mut data = Vec::with_capacity(self.encoded_len(range.clone()));
        let copy = |slot: &Slot| {
            let [key, value, headers] = [slot.key, slot.value, slot.headers].map(|span| {
                span.of(&self.data).map_or(Span::NULL, |field| {
                    data.extend_from_slice(field);
                    Span::between(data.len() - field.len(), data.len())
                })
            });
            Slot { key, value, headers, ..*slot }
        };
        let slots: Vec<Slot> = self.slots.get(range)?.iter().map(copy).collect();
        Some(Self {
            owned_bytes: Some(data.capacity()),
            data: data.into(),
            next_offset: slots.last()?.offset + 1,
            slots,
            ..*self
        })
    }
}

/// One record of a [`Block`].
#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    data: &'a [u8],
    slot: &'a Slot,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn offset(self) -> i64 {
        self.slot.offset
    }

    /// Milliseconds since the epoch.
    #[inline]
    pub fn timestamp(self) -> Option<i64> {
        Some(self.slot.timestamp).filter(|millis| *millis != -1)
    }

    #[inline]
    pub fn key(self) -> Option<&'a [u8]> {
        self.slot.key.of(self.data)
    }

    #[inline]
    pub fn value(self) -> Option<&'a [u8]> {
        self.slot.value.of(self.data)
    }

    #[inline]
    pub fn headers(self) -> Headers<'a> {
        Headers::new(self.slot.headers.of(self.data).unwrap_or_default())
    }
}
