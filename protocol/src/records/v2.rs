//! The records inside a batch of message format 2.

use super::block::{Slot, Span};
use super::entry::Entry;
use super::{Fault, Headers, varint};

/// A length, attributes, two deltas, two null fields and a header count.
const MIN_RECORD_LEN: usize = 7;
/// Slots allocated on a count's word alone. A slot is several times the size of a small record.
const MAX_PREALLOCATED: usize = 16 * 1024;
const ABORT_MARKER: [u8; 2] = [0, 0];

/// Checks the records of `batch` and appends a slot for each. `records` is a part of `data`.
#[inline(always)]
pub fn index(
    batch: Entry<'_>,
    data: &[u8],
    records: &[u8],
    slots: &mut Vec<Slot>,
) -> Result<(), Fault> {
    let count = usize::try_from(batch.record_count())
        .ok()
        .filter(|count| *count <= records.len() / MIN_RECORD_LEN)
        .ok_or(Fault::Malformed("it claims more records than it can hold"))?;
    slots.reserve(count.min(MAX_PREALLOCATED));

    let (base_offset, base_timestamp) = (batch.offset(), batch.base_timestamp());
    let last_delta = i64::from(batch.last_offset_delta());
    let mut at = records.as_ptr().addr() - data.as_ptr().addr();
    let data = &data[..at + records.len()];
    let (mut previous_delta, first_slot) = (-1, slots.len());
    for _ in 0..count {
        let mut slot = match locate_short(data, at) {
            Some(slot) => slot,
            None => locate(data, at).ok_or(Fault::Malformed("a record in it is malformed"))?,
        };
        if slot.offset <= previous_delta || slot.offset > last_delta {
            return Err(Fault::Malformed("the offsets of its records are out of order"));
        }
        (previous_delta, at) = (slot.offset, slot.headers.end());
        slot.offset += base_offset;
        slot.timestamp = base_timestamp.wrapping_add(slot.timestamp);
        slots.push(slot);
    }
    if let Some(time) = batch.log_append_time() {
        slots[first_slot..].iter_mut().for_each(|slot| slot.timestamp = time);
    }
    if at == data.len() {
        Ok(())
    } else {
        Err(Fault::Malformed("it holds more records than it claims"))
    }
}

/// The slot of the record at `at`, with deltas for its offset and timestamp.
#[cold]
#[inline(never)]
fn locate(data: &[u8], at: usize) -> Option<Slot> {
    let record = read(&mut data.get(at..)?)?;
    Some(Slot {
        offset: record.offset_delta,
        timestamp: record.timestamp_delta,
        key: Span::within(data, record.key),
        value: Span::within(data, record.value),
        headers: Span::within(data, Some(record.headers)),
    })
}

/// The same in a quarter less time, for nearly every record under 8 KiB: one whose varints take two
/// bytes at most. `None` leaves the verdict to [`locate`].
#[inline(always)]
fn locate_short(data: &[u8], at: usize) -> Option<Slot> {
    let head: &[u8; 9] = data.get(at..)?.first_chunk()?;
    let (len, next) = varint::short(head, 0)?;
    let end = at + next + varint::unsigned(len)?;
    let (timestamp_delta, next) = varint::short(head, next + 1)?;
    let (offset_delta, next) = varint::short(head, next)?;
    let (key_len, next) = varint::short(head, next)?;
    let (key, at) = Span::of_field(at + next, key_len);
    let (value_len, next) = varint::short(data.get(at..)?.first_chunk::<2>()?, 0)?;
    let (value, at) = Span::of_field(at + next, value_len);
    let headers = data.get(at..end)?;
    (headers == [0] || Headers::is_well_formed(headers)).then_some(Slot {
        offset: varint::unsigned(offset_delta)? as i64,
        timestamp: varint::signed(timestamp_delta as u64),
        key,
        value,
        headers: Span::between(at, end),
    })
}

/// Whether the records of a control batch end an aborted transaction. Compaction can leave none.
pub fn is_abort_marker(mut records: &[u8]) -> Result<bool, Fault> {
    if records.is_empty() {
        return Ok(false);
    }
    let kind = read(&mut records).and_then(|record| record.key?.get(2..4));
    Ok(kind.ok_or(Fault::Malformed("its transaction marker is malformed"))? == ABORT_MARKER)
}

pub struct RawRecord<'a> {
    pub timestamp_delta: i64,
    pub offset_delta: i64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: &'a [u8],
}

#[inline(always)]
pub fn read<'a>(records: &mut &'a [u8]) -> Option<RawRecord<'a>> {
    let (_attributes, mut body) = varint::nullable_bytes(records)??.split_first()?;
    let record = RawRecord {
        timestamp_delta: varint::read(&mut body)?,
        offset_delta: varint::read(&mut body)?,
        key: varint::nullable_bytes(&mut body)?,
        value: varint::nullable_bytes(&mut body)?,
        headers: body,
    };
    (body == [0] || Headers::is_well_formed(body)).then_some(record)
}
