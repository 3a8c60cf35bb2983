//! Records that a table cannot use.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use crate::OwnedRecord;

/// A record that did not become an entry of a table.
///
/// Neither `Display` nor `Debug` shows the deserializer's error, since that may quote the record.
#[derive(Clone)]
pub struct BadRecord {
    pub(super) record: OwnedRecord,
    pub(super) flaw: Flaw,
    pub(super) cause: Option<Arc<dyn Error + Send + Sync>>,
}

/// What is wrong with a [`BadRecord`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flaw {
    /// It has no key. The table is left as it was.
    NoKey,
    /// Its key does not parse. The table is left as it was.
    Key,
    /// Its value does not parse. Its key is removed, since the value before is out of date.
    Value,
}

impl BadRecord {
    /// The record itself, with its partition, offset and bytes.
    pub fn record(&self) -> &OwnedRecord {
        &self.record
    }

    /// What is wrong with it.
    pub fn flaw(&self) -> Flaw {
        self.flaw
    }

    /// The deserializer's error, unless the record has no key.
    pub fn cause(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.cause.as_deref()
    }
}

impl fmt::Display for BadRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flaw = match self.flaw {
            Flaw::NoKey => "no key",
            Flaw::Key => "a key that does not parse",
            Flaw::Value => "a value that does not parse",
        };
        let (partition, offset) = (self.record.topic_partition(), self.record.offset());
        write!(f, "the record at offset {offset} of {partition} has {flaw}")
    }
}

impl fmt::Debug for BadRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("BadRecord");
        fields.field("record", &self.record).field("flaw", &self.flaw).finish_non_exhaustive()
    }
}
