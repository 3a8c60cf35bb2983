//! A record as it is to be printed.

use gracchus::Record;
use serde_json::value::RawValue;

/// What a schema registry has made of a record.
#[derive(Debug)]
pub enum Decoded {
    /// A part that is `None` is null, or is a key that is shown as it is.
    Json { key: Option<Box<RawValue>>, value: Option<Box<RawValue>> },
    /// It is bad, and gets no line.
    Rejected,
}

#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub record: Record<'a>,
    /// Only a share group counts deliveries.
    pub delivery_count: Option<u32>,
    pub decoded: Option<&'a Decoded>,
}

impl<'a> Shown<'a> {
    pub fn key(&self) -> Option<&'a [u8]> {
        self.json_key().map(str::as_bytes).or(self.record.key())
    }

    pub fn value(&self) -> Option<&'a [u8]> {
        self.json_value().map(str::as_bytes).or(self.record.value())
    }

    pub fn json_key(&self) -> Option<&'a str> {
        let Decoded::Json { key, .. } = self.decoded? else { return None };
        key.as_deref().map(RawValue::get)
    }

    pub fn json_value(&self) -> Option<&'a str> {
        let Decoded::Json { value, .. } = self.decoded? else { return None };
        value.as_deref().map(RawValue::get)
    }
}
