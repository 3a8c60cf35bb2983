//! How a table is doing.

use std::time::Duration;

use super::bad_record::BadRecord;
use crate::Error;

/// A table's condition at one moment. It comes from [`Table::status`](super::Table::status).
#[derive(Debug, Clone)]
pub struct Status {
    pub(super) is_loaded: bool,
    pub(super) error: Option<Error>,
    pub(super) staleness: Option<Duration>,
    pub(super) bytes: usize,
    pub(super) reloads: u64,
    pub(super) bad_records: u64,
    pub(super) last_bad_record: Option<BadRecord>,
}

impl Status {
    /// Whether the table has read all that the topic held when it started. It then stays loaded.
    pub fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    /// What keeps the table from following its topic just now, such as an outage or a reload. It
    /// goes on trying, unless the error [is fatal](Error::is_fatal).
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// The table is sure to have all that was written longer ago than this. If all is well, it stays
    /// near the [check interval](super::TableBuilder::check_interval) or below. It is `None` until
    /// the table has reached the ends that a check found.
    pub fn staleness(&self) -> Option<Duration> {
        self.staleness
    }

    /// The size that counts against [`max_bytes`](super::TableBuilder::max_bytes).
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How often the table has had to begin reading its topic again.
    pub fn reloads(&self) -> u64 {
        self.reloads
    }

    /// How many records could not be used. A reload counts them again.
    pub fn bad_records(&self) -> u64 {
        self.bad_records
    }

    /// The last of those.
    pub fn last_bad_record(&self) -> Option<&BadRecord> {
        self.last_bad_record.as_ref()
    }
}
