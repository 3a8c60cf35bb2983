//! Writing a record that was read.

use crate::{ProducerRecord, Record};

impl<'a> ProducerRecord<'a> {
    /// The key, value, headers and timestamp of a record that was read, for another topic.
    ///
    /// Retention goes by that timestamp, so give a dead letter a new one.
    pub fn copy_of(record: Record<'a>, topic: &'a str) -> Self {
        let copy = Self::to(topic).optional_key(record.key()).optional_value(record.value());
        let copy = copy.timestamp(record.timestamp().unwrap_or(-1));
        record
            .headers()
            .fold(copy, |copy, header| copy.raw_header(header.raw_key(), header.value()))
    }
}
