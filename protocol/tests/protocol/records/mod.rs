//! Logs from our own encoder, read the way a consumer reads them.

mod batches;
mod blocks;
mod builder;
mod corruption;
mod encoder;
mod legacy;
mod transactions;

use gracchus_protocol::records::*;

use self::encoder::*;
use crate::codecs::Codec;

const OPTIONS: DecodeOptions = DecodeOptions { check_crcs: true, max_decompressed_bytes: 1 << 20 };
const UNCHECKED: DecodeOptions = DecodeOptions { check_crcs: false, ..OPTIONS };

#[derive(Debug, Default)]
struct Reading {
    blocks: Vec<Block>,
    error: Option<BatchError>,
}

impl Reading {
    fn of(mut set: RecordSet, options: DecodeOptions) -> Self {
        let mut reading = Self::default();
        while !set.is_empty() && reading.error.is_none() {
            match set.next_block(options) {
                Ok(block) => reading.blocks.push(block),
                Err(error) => {
                    assert_eq!(set.next_block(options).err().as_ref(), Some(&error));
                    reading.error = Some(error);
                }
            }
        }
        reading
    }

    fn records(&self) -> Vec<OwnedRecord> {
        self.blocks.iter().flat_map(Block::records).map(owned).collect()
    }

    fn offsets(&self) -> Vec<i64> {
        self.blocks.iter().flat_map(Block::records).map(Record::offset).collect()
    }

    fn next_offset(&self) -> i64 {
        self.blocks.last().unwrap().next_offset()
    }
}

fn owned(record: Record<'_>) -> OwnedRecord {
    let headers = record.headers().map(|(key, value)| (key.to_vec(), value.map(Vec::from)));
    let owned = OwnedRecord {
        offset: record.offset(),
        timestamp: record.timestamp(),
        key: record.key().map(Vec::from),
        value: record.value().map(Vec::from),
        headers: headers.collect(),
    };
    assert_eq!(record.headers().len(), owned.headers.len());
    owned
}

fn set(log: &[u8], fetch_offset: i64) -> Result<RecordSet, BatchError> {
    RecordSet::new(log.to_vec().into(), fetch_offset, Vec::new())
}

fn try_read(log: &[u8], fetch_offset: i64, options: DecodeOptions) -> Reading {
    match set(log, fetch_offset) {
        Ok(set) => Reading::of(set, options),
        Err(error) => Reading { blocks: Vec::new(), error: Some(error) },
    }
}

/// Reads a sound log, whose headers must have told where it ends.
fn read(log: &[u8], fetch_offset: i64) -> Reading {
    let reading = try_read(log, fetch_offset, OPTIONS);
    assert_eq!(reading.error, None);
    assert_eq!(set(log, fetch_offset).unwrap().end_offset(), reading.next_offset());
    reading
}
