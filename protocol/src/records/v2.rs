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
pub fn index(
    batch: Entry<'_>,
    data: &[u8],
    mut records: &[u8],
    slots: &mut Vec<Slot>,
) -> Result<(), Fault> {
    let count = usize::try_from(batch.record_count())
        .ok()
        .filter(|count| *count <= records.len() / MIN_RECORD_LEN)
        .ok_or(Fault::Malformed("it claims more records than it can hold"))?;
    slots.reserve(count.min(MAX_PREALLOCATED));

    let (base_offset, base_timestamp) = (batch.offset(), batch.base_timestamp());
    let last_delta = i64::from(batch.last_offset_delta());
    let append_time = batch.log_append_time();
    let mut previous_delta = -1;
    for _ in 0..count {
        let record = read(&mut records).ok_or(Fault::Malformed("a record in it is malformed"))?;
        if record.offset_delta <= previous_delta || record.offset_delta > last_delta {
            return Err(Fault::Malformed("the offsets of its records are out of order"));
        }
        previous_delta = record.offset_delta;
        slots.push(Slot {
            offset: base_offset + record.offset_delta,
            timestamp: append_time.unwrap_or(base_timestamp.wrapping_add(record.timestamp_delta)),
            key: Span::within(data, record.key),
            value: Span::within(data, record.value),
            headers: Span::within(data, Some(record.headers)),
        });
    }
    if records.is_empty() {
        Ok(())
    } else {
        Err(Fault::Malformed("it holds more records than it claims"))
    }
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
