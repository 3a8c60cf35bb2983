//! Writes uncompressed batches. Unlike `kafka-protocol`, it can repeat a header and leave a batch
//! empty.

use std::time::{SystemTime, UNIX_EPOCH};

use bytes::BufMut;

use super::{
    ATTRIBUTES_AT, Batch, CODEC, CONTROL, CRC_AT, HEADER_LEN, Header, PREFIX_LEN, Producer,
    TRANSACTIONAL, Verdict,
};
use crate::Record;

/// One batch, or none if there are no records. With a producer id it is transactional.
pub(crate) fn of_records(
    records: impl IntoIterator<Item: Into<Record>>,
    producer_id: Option<i64>,
) -> Option<Batch> {
    let now = now();
    let stamp = |record: Record| Record { timestamp: record.timestamp.or(Some(now)), ..record };
    let records: Vec<_> = (0..).zip(records.into_iter().map(Into::into).map(stamp)).collect();
    let mut header = Header { last_offset_delta: records.last()?.0, ..Header::PLAIN };
    if let Some(id) = producer_id {
        header.attributes = TRANSACTIONAL;
        header.producer = Producer { id, epoch: 0, first_sequence: 0 };
    }
    Some(batch(header, &records))
}

pub(crate) fn marker(producer_id: i64, verdict: Verdict) -> Batch {
    let version_and_coordinator_epoch = [0; 6];
    let version_and_type = [0, 0, 0, verdict as u8];
    let record = Record::new(version_and_coordinator_epoch).key(version_and_type).timestamp(now());
    let producer = Producer { id: producer_id, epoch: 0, first_sequence: -1 };
    batch(Header { attributes: TRANSACTIONAL | CONTROL, producer, ..Header::PLAIN }, &[(0, record)])
}

/// Each record comes with its offset delta.
pub(super) fn batch(mut header: Header, records: &[(i32, Record)]) -> Batch {
    let timestamp = |record: &Record| record.timestamp.unwrap_or(-1);
    let mut timestamps = records.iter().map(|(_, record)| timestamp(record));
    header.attributes &= !CODEC;
    header.max_timestamp = timestamps.clone().max().unwrap_or(header.max_timestamp);
    let base_timestamp = timestamps.next().unwrap_or(-1);

    let mut body = Vec::new();
    for (offset_delta, record) in records {
        let timestamp_delta = timestamp(record).wrapping_sub(base_timestamp);
        put_bytes(&mut body, Some(&encode_record(record, *offset_delta, timestamp_delta)));
    }

    let mut out = Vec::with_capacity(HEADER_LEN + body.len());
    out.put_i64(0); // base offset
    out.put_i32(i32::try_from(HEADER_LEN - PREFIX_LEN + body.len()).expect("a batch under 2 GiB"));
    out.put_i32(-1); // leader epoch
    out.put_u8(2); // magic
    out.put_u32(0); // checksum
    out.put_i16(header.attributes);
    out.put_i32(header.last_offset_delta);
    out.put_i64(base_timestamp);
    out.put_i64(header.max_timestamp);
    out.put_i64(header.producer.id);
    out.put_i16(header.producer.epoch);
    out.put_i32(header.producer.first_sequence);
    out.put_i32(records.len() as i32);
    out.put_slice(&body);
    let crc = crc32c::crc32c(&out[ATTRIBUTES_AT..]);
    out[CRC_AT..ATTRIBUTES_AT].copy_from_slice(&crc.to_be_bytes());
    Batch { base_offset: 0, leader_epoch: -1, header, corrupt: false, bytes: out.into() }
}

fn encode_record(record: &Record, offset_delta: i32, timestamp_delta: i64) -> Vec<u8> {
    let mut out = vec![0]; // attributes
    put_varint(&mut out, timestamp_delta);
    put_varint(&mut out, offset_delta.into());
    put_bytes(&mut out, record.key.as_deref());
    put_bytes(&mut out, record.value.as_deref());
    put_varint(&mut out, record.headers.len() as i64);
    for (key, value) in &record.headers {
        put_bytes(&mut out, Some(key));
        put_bytes(&mut out, value.as_deref());
    }
    out
}

fn put_bytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    put_varint(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.put_slice(bytes.unwrap_or_default());
}

fn put_varint(out: &mut Vec<u8>, value: i64) {
    let mut zigzag = ((value << 1) ^ (value >> 63)) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

pub(crate) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}
