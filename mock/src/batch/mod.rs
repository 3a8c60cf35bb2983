//! Record batches, and the entries of the older formats, as a log stores them.

mod compression;
mod decode;
mod encode;

use bytes::{Buf, Bytes};

pub(crate) use compression::decompress;
pub(crate) use encode::{marker, now, of_records};

use crate::Record;

/// The offset and the length, which every format starts with.
const PREFIX_LEN: usize = 12;
const EPOCH_AT: usize = 12;
const MAGIC_AT: usize = 16;
const CRC_AT: usize = 17;
const ATTRIBUTES_AT: usize = 21;
const HEADER_LEN: usize = 61;

const CODEC: i16 = 0x07;
const LOG_APPEND_TIME: i16 = 0x08;
const TRANSACTIONAL: i16 = 0x10;
const CONTROL: i16 = 0x20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Abort = 0,
    Commit = 1,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Producer {
    pub id: i64,
    pub epoch: i16,
    pub first_sequence: i32,
}

impl Producer {
    const NONE: Self = Self { id: -1, epoch: -1, first_sequence: -1 };
}

/// What a batch says about its records. For an older entry it is made up from them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Header {
    attributes: i16,
    pub last_offset_delta: i32,
    pub max_timestamp: i64,
    pub producer: Producer,
}

impl Header {
    const PLAIN: Self =
        Self { attributes: 0, last_offset_delta: 0, max_timestamp: -1, producer: Producer::NONE };

    pub fn is_transactional(&self) -> bool {
        self.attributes & TRANSACTIONAL != 0
    }

    pub fn is_control(&self) -> bool {
        self.attributes & CONTROL != 0
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Batch {
    pub base_offset: i64,
    pub leader_epoch: i32,
    pub header: Header,
    /// Served with a byte inverted.
    pub corrupt: bool,
    /// Their offset and epoch are stale: the fields above are written in as they are served.
    bytes: Bytes,
}

impl Batch {
    /// Cuts `bytes` into entries. One with an impossible length takes all that is left.
    pub fn split(mut bytes: &[u8]) -> Option<Vec<Self>> {
        let mut batches = Vec::new();
        while !bytes.is_empty() {
            let possible = MAGIC_AT + 1..=bytes.len();
            let len = declared_len(bytes).filter(|len| possible.contains(len));
            let (entry, rest) = bytes.split_at(len.unwrap_or(bytes.len()));
            batches.push(Self::new(Bytes::copy_from_slice(entry))?);
            bytes = rest;
        }
        Some(batches)
    }

    fn new(bytes: Bytes) -> Option<Self> {
        let header = (bytes.len() > MAGIC_AT).then(|| decode::header(&bytes))?;
        let header = header.unwrap_or(Header::PLAIN);
        Some(Self { base_offset: 0, leader_epoch: -1, header, corrupt: false, bytes })
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_legacy(&self) -> bool {
        self.bytes[MAGIC_AT] < 2
    }

    pub fn next_offset(&self) -> i64 {
        self.base_offset + i64::from(self.header.last_offset_delta) + 1
    }

    /// Whether this is a batch of the current format with the right length and checksum.
    pub fn is_intact(&self) -> bool {
        self.len() >= HEADER_LEN
            && self.bytes[MAGIC_AT] == 2
            && declared_len(&self.bytes) == Some(self.len())
            && (&self.bytes[CRC_AT..]).get_u32() == crc32c::crc32c(&self.bytes[ATTRIBUTES_AT..])
    }

    /// The records with their offsets, unless they cannot be decoded.
    pub fn records(&self) -> Option<Vec<(i64, Record)>> {
        let records = decode::records(&self.bytes)?.into_iter();
        Some(records.map(|(delta, record)| (self.base_offset + i64::from(delta), record)).collect())
    }

    pub fn verdict(&self) -> Option<Verdict> {
        let records = self.header.is_control().then(|| self.records())??;
        match records.first()?.1.key.as_deref()? {
            [_, _, 0, 0] => Some(Verdict::Abort),
            [_, _, 0, 1] => Some(Verdict::Commit),
            _ => None,
        }
    }

    /// Rewrites the batch, uncompressed, to hold `records` and to end before `next_offset`.
    pub fn rewrite(&mut self, records: Vec<(i64, Record)>, next_offset: i64) {
        let delta = |offset: i64| (offset - self.base_offset) as i32;
        let records: Vec<_> = records.into_iter().map(|(at, record)| (delta(at), record)).collect();
        let header = Header { last_offset_delta: delta(next_offset - 1), ..self.header };
        let Self { header, bytes, .. } = encode::batch(header, &records);
        (self.header, self.bytes) = (header, bytes);
    }

    /// Appends the batch as a client is to receive it.
    pub fn write_to(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&self.bytes);
        let written = &mut out[start..];
        // A compressed entry of the older formats carries the offset of its last record.
        let offset = if self.is_legacy() { self.next_offset() - 1 } else { self.base_offset };
        written[..8].copy_from_slice(&offset.to_be_bytes());
        if !self.is_legacy() {
            written[EPOCH_AT..MAGIC_AT].copy_from_slice(&self.leader_epoch.to_be_bytes());
        }
        if self.corrupt {
            corrupt_first(written);
        }
    }
}

/// Inverts the last byte of the first entry, which its checksum covers in every format.
pub(crate) fn corrupt_first(entries: &mut [u8]) {
    if let Some(byte) = declared_len(entries).and_then(|len| entries.get_mut(len - 1)) {
        *byte = !*byte;
    }
}

fn declared_len(entry: &[u8]) -> Option<usize> {
    let len = entry.get(8..)?.try_get_i32().ok()?;
    Some(PREFIX_LEN + usize::try_from(len).ok()?)
}
