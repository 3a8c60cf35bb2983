//! Making a record as if it had been read.

use std::sync::Arc;

use gracchus_protocol::records::{Block, NewRecord};

use super::OwnedProducerRecord;
use crate::read::PartitionBlock;
use crate::{Error, OwnedRecord, Result, TopicPartition};

/// Older than the stamp of anything that a consumer has fetched, so that none takes a built record
/// for its own.
const STAMP: u64 = 0;

/// Makes an [`OwnedRecord`] without a broker, to test the code that reads one. It comes from
/// [`OwnedRecord::builder`].
///
/// ```
/// use gracchus::OwnedRecord;
///
/// # fn main() -> gracchus::Result<()> {
/// let builder = OwnedRecord::builder("orders", 0, 42).key("customer-7").value("one book");
/// let record = builder.header("v", "2").timestamp(1_700_000_000_000).build()?;
/// assert_eq!((record.offset(), record.value()), (42, Some(&b"one book"[..])));
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct OwnedRecordBuilder {
    partition: i32,
    offset: i64,
    fields: OwnedProducerRecord,
}

impl OwnedRecord {
    /// Begins a record that is at this place, and has no key, value, header or timestamp yet.
    pub fn builder(topic: impl Into<String>, partition: i32, offset: i64) -> OwnedRecordBuilder {
        OwnedRecordBuilder { partition, offset, fields: OwnedProducerRecord::to(topic) }
    }
}

impl OwnedRecordBuilder {
    /// Sets the key.
    pub fn key(self, key: impl Into<Vec<u8>>) -> Self {
        Self { fields: self.fields.key(key), ..self }
    }

    /// Sets the value. Without one, the record is a tombstone.
    pub fn value(self, value: impl Into<Vec<u8>>) -> Self {
        Self { fields: self.fields.value(value), ..self }
    }

    /// Adds a header. Order and duplicate names are kept.
    pub fn header(self, name: &str, value: impl Into<Vec<u8>>) -> Self {
        Self { fields: self.fields.header(name, value), ..self }
    }

    /// Adds a header whose value is null.
    pub fn null_header(self, name: &str) -> Self {
        Self { fields: self.fields.null_header(name), ..self }
    }

    /// Sets the producer's time, in milliseconds since the epoch.
    pub fn timestamp(self, millis: i64) -> Self {
        Self { fields: self.fields.timestamp(millis), ..self }
    }

    /// The record. It fails if no log could hold it: the topic's name is invalid, the partition or
    /// the offset is out of range, or it takes 2 GiB or more.
    pub fn build(self) -> Result<OwnedRecord> {
        let (fields, offset) = (self.fields.as_record(), self.offset);
        let partition = TopicPartition::checked((fields.get_topic(), self.partition))?;
        if !(0..i64::MAX).contains(&offset) {
            return Err(Error::usage(format!("no record can have the offset {offset}")));
        }
        let record = NewRecord {
            timestamp: fields.get_timestamp().unwrap_or(-1),
            key: fields.get_key(),
            value: fields.get_value(),
            headers: &Vec::from_iter(fields.get_headers().map(|it| (it.raw_key(), it.value()))),
        };
        let records = Block::of_one(&record, offset);
        let records = records.ok_or_else(|| Error::usage("the record takes 2 GiB or more"))?;
        let block = PartitionBlock::new(partition, STAMP, records);
        Ok(OwnedRecord { block: Arc::new(block), index: 0 })
    }
}
