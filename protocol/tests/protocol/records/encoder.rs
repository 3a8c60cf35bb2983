//! Writes logs from Kafka's description of its formats, sharing nothing with the decoder.

use bytes::BufMut;

use crate::codecs::Codec;

pub type Field = Option<Vec<u8>>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnedRecord {
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Field,
    pub value: Field,
    pub headers: Vec<(Vec<u8>, Field)>,
}

pub fn records(offsets: impl IntoIterator<Item = i64>) -> Vec<OwnedRecord> {
    let record = |offset| OwnedRecord {
        offset,
        timestamp: Some(1_700_000_000_000 + offset % 1000),
        key: Some(format!("key {offset}").into()),
        value: Some(format!("value {offset}").into()),
        headers: Vec::new(),
    };
    offsets.into_iter().map(record).collect()
}

pub const LOG_APPEND_TIME: u8 = 0x08;
pub const TRANSACTIONAL: u8 = 0x10;
pub const CONTROL: u8 = 0x20;
pub const DELETE_HORIZON: u8 = 0x40;

pub const ABORT: u8 = 0;
pub const COMMIT: u8 = 1;

/// A batch in format 2.
#[derive(Debug, Clone)]
pub struct Batch {
    pub base_offset: i64,
    pub last_offset: i64,
    pub leader_epoch: i32,
    pub codec: Option<Codec>,
    pub flags: u8,
    pub base_timestamp: i64,
    pub max_timestamp: i64,
    pub producer_id: i64,
    pub count: i32,
    pub records: Vec<OwnedRecord>,
}

impl Batch {
    pub fn new(records: Vec<OwnedRecord>) -> Self {
        Self {
            base_offset: records[0].offset,
            last_offset: records[records.len() - 1].offset,
            leader_epoch: 0,
            codec: None,
            flags: 0,
            base_timestamp: records[0].timestamp.unwrap_or(-1),
            max_timestamp: records.iter().filter_map(|r| r.timestamp).max().unwrap_or(-1),
            producer_id: -1,
            count: records.len() as i32,
            records,
        }
    }

    pub fn of(offsets: impl IntoIterator<Item = i64>) -> Self {
        Self::new(records(offsets))
    }

    pub fn marker(offset: i64, producer_id: i64, kind: u8) -> Self {
        let mut batch = Self { flags: TRANSACTIONAL | CONTROL, producer_id, ..Self::of([offset]) };
        batch.records[0].key = Some(vec![0, 0, 0, kind]);
        batch.records[0].value = Some(vec![0; 6]);
        batch
    }

    pub fn in_transaction(self, producer_id: i64) -> Self {
        Self { flags: TRANSACTIONAL, producer_id, ..self }
    }

    pub fn with(self, codec: Option<Codec>) -> Self {
        Self { codec, ..self }
    }

    /// What compaction leaves of it.
    pub fn keeping(mut self, offsets: &[i64]) -> Self {
        self.records.retain(|record| offsets.contains(&record.offset));
        Self { count: self.records.len() as i32, ..self }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut payload = Vec::new();
        for record in &self.records {
            let mut body = vec![0];
            varint(&mut body, record.timestamp.unwrap_or(-1).wrapping_sub(self.base_timestamp));
            varint(&mut body, record.offset - self.base_offset);
            varint_bytes(&mut body, record.key.as_deref());
            varint_bytes(&mut body, record.value.as_deref());
            varint(&mut body, record.headers.len() as i64);
            for (key, value) in &record.headers {
                varint_bytes(&mut body, Some(key));
                varint_bytes(&mut body, value.as_deref());
            }
            varint_bytes(&mut payload, Some(&body));
        }
        match self.codec {
            Some(codec) if !payload.is_empty() => self.around(&codec.compress(&payload)),
            _ => self.around(&payload),
        }
    }

    /// This batch's header, with a valid checksum, in front of any `payload`.
    pub fn around(&self, payload: &[u8]) -> Vec<u8> {
        let mut checked = vec![0, self.flags | self.codec.map_or(0, Codec::attribute)];
        checked.put_i32((self.last_offset - self.base_offset) as i32);
        checked.put_i64(self.base_timestamp);
        checked.put_i64(self.max_timestamp);
        checked.put_i64(self.producer_id);
        let (producer_epoch, base_sequence) = (3, 11);
        checked.put_i16(producer_epoch);
        checked.put_i32(base_sequence);
        checked.put_i32(self.count);
        checked.put_slice(payload);

        let mut body = self.leader_epoch.to_be_bytes().to_vec();
        body.put_u8(2);
        body.put_u32(crc32c::crc32c(&checked));
        body.put_slice(&checked);
        entry(self.base_offset, &body)
    }
}

pub fn log(batches: &[Batch]) -> Vec<u8> {
    batches.iter().flat_map(Batch::encode).collect()
}

/// A message in format 0 or 1.
pub fn message(magic: u8, attributes: u8, record: &OwnedRecord) -> Vec<u8> {
    let mut checked = vec![magic, attributes];
    if magic == 1 {
        checked.put_i64(record.timestamp.unwrap_or(-1));
    }
    for field in [&record.key, &record.value] {
        checked.put_i32(field.as_ref().map_or(-1, |bytes| bytes.len() as i32));
        checked.put_slice(field.as_deref().unwrap_or_default());
    }
    entry(record.offset, &[&crc32fast::hash(&checked).to_be_bytes()[..], &checked].concat())
}

pub fn messages(magic: u8, records: &[OwnedRecord]) -> Vec<u8> {
    records.iter().flat_map(|record| message(magic, 0, record)).collect()
}

pub const WRAPPER_TIMESTAMP: i64 = 1_800_000_000_000;

/// A compressed message around any `inner` bytes.
pub fn wrapper(magic: u8, codec: Codec, flags: u8, offset: i64, inner: &[u8]) -> Vec<u8> {
    let (timestamp, value) = (Some(WRAPPER_TIMESTAMP), Some(codec.compress(inner)));
    let record = OwnedRecord { offset, timestamp, key: None, value, headers: Vec::new() };
    message(magic, flags | codec.attribute(), &record)
}

/// `records` in a compressed message, numbered as a broker stores them.
pub fn wrap(magic: u8, codec: Codec, flags: u8, records: &[OwnedRecord]) -> Vec<u8> {
    let base = if magic == 0 { 0 } else { records[0].offset };
    let inner: Vec<_> =
        records.iter().map(|r| OwnedRecord { offset: r.offset - base, ..r.clone() }).collect();
    wrapper(magic, codec, flags, records[records.len() - 1].offset, &messages(magic, &inner))
}

fn entry(offset: i64, body: &[u8]) -> Vec<u8> {
    [&offset.to_be_bytes()[..], &(body.len() as i32).to_be_bytes(), body].concat()
}

fn varint(out: &mut Vec<u8>, value: i64) {
    let mut zigzag = ((value << 1) ^ (value >> 63)) as u64;
    while zigzag > 0x7f {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

fn varint_bytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    varint(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.put_slice(bytes.unwrap_or_default());
}
