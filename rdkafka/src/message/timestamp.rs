//! The time of a message.

use std::time::SystemTime;

use crate::util::millis_to_epoch;

/// Milliseconds since the start of 1970, and whose clock they are from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timestamp {
    /// The message has no time.
    NotAvailable,
    /// The producer gave the time.
    CreateTime(i64),
    /// The broker gave the time when it wrote the message.
    LogAppendTime(i64),
}

impl Timestamp {
    /// The milliseconds, from either clock. Kafka writes -1 for no time, so that gives `None`.
    #[inline]
    pub fn to_millis(self) -> Option<i64> {
        let (Self::CreateTime(millis) | Self::LogAppendTime(millis)) = self else { return None };
        (millis != -1).then_some(millis)
    }

    /// The present, as a [`CreateTime`](Self::CreateTime).
    pub fn now() -> Timestamp {
        SystemTime::now().into()
    }
}

impl From<i64> for Timestamp {
    fn from(millis: i64) -> Self {
        Self::CreateTime(millis)
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        millis_to_epoch(time).into()
    }
}
