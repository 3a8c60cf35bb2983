//! A block of one record that was never in a log.

use super::block::{Slot, Span};
use super::{Block, NewRecord, TimestampType, varint};

impl Block {
    /// `None` if the record takes 2 GiB or more, or if no offset can follow `offset`.
    pub fn of_one(record: &NewRecord<'_>, offset: i64) -> Option<Self> {
        let len = i32::try_from(record.max_len()).ok()?;
        let mut data = Vec::with_capacity(len as usize);
        let [key, value] = [record.key, record.value].map(|field| {
            field.map_or(Span::NULL, |field| {
                data.extend_from_slice(field);
                Span::between(data.len() - field.len(), data.len())
            })
        });
        let headers_start = data.len();
        varint::write(&mut data, record.headers.len() as i64);
        for (key, value) in record.headers {
            varint::write_field(&mut data, Some(key));
            varint::write_field(&mut data, *value);
        }
        let headers = Span::between(headers_start, data.len());
        Some(Self {
            owned_bytes: Some(data.capacity()),
            data: data.into(),
            slots: vec![Slot { offset, timestamp: record.timestamp, key, value, headers }],
            next_offset: offset.checked_add(1)?,
            leader_epoch: None,
            timestamp_type: Some(TimestampType::CreateTime),
        })
    }
}
