//! Reads entries of every format. `None` means malformed; checksums are not looked at.

use bytes::Buf;

use super::compression::decompress;
use super::{
    ATTRIBUTES_AT, CODEC, HEADER_LEN, Header, LOG_APPEND_TIME, MAGIC_AT, Producer, declared_len,
};
use crate::Record;

pub(super) fn header(entry: &[u8]) -> Option<Header> {
    if *entry.get(MAGIC_AT)? >= 2 {
        return Some(full_header(entry)?.header);
    }
    let records = legacy_records(entry)?;
    Some(Header {
        last_offset_delta: records.last()?.0,
        max_timestamp: records.iter().filter_map(|(_, record)| record.timestamp).max()?,
        ..Header::PLAIN
    })
}

/// The records with their offset deltas.
pub(super) fn records(entry: &[u8]) -> Option<Vec<(i32, Record)>> {
    if *entry.get(MAGIC_AT)? < 2 {
        return legacy_records(entry);
    }
    let FullHeader { header, base_timestamp, count } = full_header(entry)?;
    let body = decompress(header.attributes & CODEC, &entry[HEADER_LEN..])?;
    let mut body = &body[..];
    let mut records = Vec::new();
    for _ in 0..count {
        let (delta, mut record) = record(varint_bytes(&mut body)??, base_timestamp)?;
        if header.attributes & LOG_APPEND_TIME != 0 {
            record.timestamp = Some(header.max_timestamp);
        }
        records.push((delta, record));
    }
    body.is_empty().then_some(records)
}

struct FullHeader {
    header: Header,
    base_timestamp: i64,
    count: i32,
}

fn full_header(entry: &[u8]) -> Option<FullHeader> {
    let mut input = entry.get(ATTRIBUTES_AT..HEADER_LEN)?;
    let attributes = input.get_i16();
    // Offsets must not go backwards, whatever a raw batch claims.
    let last_offset_delta = input.get_i32().max(0);
    let base_timestamp = input.get_i64();
    let max_timestamp = input.get_i64();
    let producer =
        Producer { id: input.get_i64(), epoch: input.get_i16(), first_sequence: input.get_i32() };
    let header = Header { attributes, last_offset_delta, max_timestamp, producer };
    Some(FullHeader { header, base_timestamp, count: input.get_i32() })
}

fn record(mut input: &[u8], base_timestamp: i64) -> Option<(i32, Record)> {
    let input = &mut input;
    let _attributes = input.try_get_u8().ok()?;
    let timestamp = Some(base_timestamp.wrapping_add(varint(input)?));
    let delta = i32::try_from(varint(input)?).ok()?;
    let key = varint_bytes(input)?.map(Vec::from);
    let value = varint_bytes(input)?.map(Vec::from);
    let mut headers = Vec::new();
    for _ in 0..varint(input)? {
        headers.push((varint_bytes(input)??.to_vec(), varint_bytes(input)?.map(Vec::from)));
    }
    Some((delta, Record { timestamp, key, value, headers }))
}

struct LegacyEntry {
    offset: i64,
    attributes: i16,
    record: Record,
}

fn legacy_records(mut entry: &[u8]) -> Option<Vec<(i32, Record)>> {
    let outer = legacy_entry(&mut entry)?;
    if outer.attributes & CODEC == 0 {
        return Some(vec![(0, outer.record)]);
    }
    let body = decompress(outer.attributes & CODEC, outer.record.value.as_deref()?)?;
    let mut body = &body[..];
    let mut records = Vec::new();
    let mut first_offset = None;
    while !body.is_empty() {
        let LegacyEntry { offset, mut record, .. } = legacy_entry(&mut body)?;
        if outer.attributes & LOG_APPEND_TIME != 0 {
            record.timestamp = outer.record.timestamp;
        }
        let delta = offset.checked_sub(*first_offset.get_or_insert(offset))?;
        records.push((i32::try_from(delta).ok().filter(|delta| *delta >= 0)?, record));
    }
    Some(records)
}

fn legacy_entry(input: &mut &[u8]) -> Option<LegacyEntry> {
    let entry = input.split_off(..declared_len(input)?)?;
    let offset = (&entry[..]).get_i64();
    let input = &mut entry.get(MAGIC_AT..)?;
    let magic = input.try_get_u8().ok()?;
    let attributes = input.try_get_u8().ok()?.into();
    let timestamp = Some(if magic == 0 { -1 } else { input.try_get_i64().ok()? });
    let mut bytes = || {
        let len = input.try_get_i32().ok()?;
        Some(nullable_bytes(input, len.into())?.map(Vec::from))
    };
    let record = Record { timestamp, key: bytes()?, value: bytes()?, headers: Vec::new() };
    Some(LegacyEntry { offset, attributes, record })
}

fn varint_bytes<'a>(input: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let len = varint(input)?;
    nullable_bytes(input, len)
}

fn nullable_bytes<'a>(input: &mut &'a [u8], len: i64) -> Option<Option<&'a [u8]>> {
    match usize::try_from(len) {
        Ok(len) => input.split_off(..len).map(Some),
        Err(_) => Some(None),
    }
}

fn varint(input: &mut &[u8]) -> Option<i64> {
    let mut zigzag = 0_u64;
    for shift in (0..64).step_by(7) {
        let byte = input.try_get_u8().ok()?;
        zigzag |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
    }
    None
}
