//! Log entries that no current producer writes, encoded by hand.

use bytes::BufMut;

use super::value;

pub const ZSTD: u8 = 4;
pub const SNAPPY: u8 = 0x02;
const TRANSACTIONAL_CONTROL: u8 = 0x30;
pub const TIMESTAMP: i64 = 1_700_000_000_000;

pub fn snappy(plain: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(plain).unwrap()
}

/// The records of a batch that holds `offsets` of `partition`, each with `padding` as its key.
pub fn records(partition: i32, offsets: std::ops::Range<i64>, padding: &[&[u8]]) -> Vec<u8> {
    let mut records = Vec::new();
    for (index, offset) in offsets.enumerate() {
        let key = padding.get(index).copied().unwrap_or_default();
        put_record(&mut records, index, key, &value(partition, offset));
    }
    records
}

/// A batch in format 2 that spans `count` offsets.
pub fn batch(attributes: u8, timestamp: i64, count: i32, payload: &[u8]) -> Vec<u8> {
    let producer_id = if attributes == TRANSACTIONAL_CONTROL { 77 } else { -1 };
    let mut checked = vec![0, attributes];
    checked.put_i32(count - 1);
    checked.put_i64(timestamp);
    checked.put_i64(timestamp);
    checked.put_i64(producer_id);
    let (producer_epoch, base_sequence) = (-1, -1);
    checked.put_i16(producer_epoch);
    checked.put_i32(base_sequence);
    checked.put_i32(count);
    checked.put_slice(payload);

    let leader_epoch_and_magic = [0, 0, 0, 0, 2];
    let checksum = crc32c::crc32c(&checked).to_be_bytes();
    entry(0, &[&leader_epoch_and_magic[..], &checksum, &checked].concat())
}

pub fn abort_marker() -> Vec<u8> {
    let mut record = Vec::new();
    put_record(&mut record, 0, &[0; 4], &[0; 6]);
    batch(TRANSACTIONAL_CONTROL, TIMESTAMP, 1, &record)
}

/// A message in format 0 or 1.
pub fn message(magic: u8, attributes: u8, offset: i64, value: &[u8]) -> Vec<u8> {
    let mut checked = vec![magic, attributes];
    if magic == 1 {
        checked.put_i64(TIMESTAMP);
    }
    let no_key = -1;
    checked.put_i32(no_key);
    checked.put_i32(value.len() as i32);
    checked.put_slice(value);
    entry(offset, &[&crc32fast::hash(&checked).to_be_bytes()[..], &checked].concat())
}

fn entry(offset: i64, body: &[u8]) -> Vec<u8> {
    [&offset.to_be_bytes()[..], &(body.len() as i32).to_be_bytes(), body].concat()
}

fn put_record(out: &mut Vec<u8>, offset_delta: usize, key: &[u8], value: &[u8]) {
    let mut body = vec![0, 0];
    put_varint(&mut body, offset_delta);
    for field in [key, value] {
        put_varint(&mut body, field.len());
        body.put_slice(field);
    }
    let no_headers = 0;
    put_varint(&mut body, no_headers);
    put_varint(out, body.len());
    out.put_slice(&body);
}

fn put_varint(out: &mut Vec<u8>, value: usize) {
    let mut zigzag = value << 1;
    while zigzag > 0x7f {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}
