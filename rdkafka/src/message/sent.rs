//! What a delivery report shows of the message that it is about.

use std::ops::Range;
use std::sync::Arc;

use super::{OwnedHeaders, Timestamp};

/// The keys and payloads of messages that were sent to one topic, end to end.
#[derive(Debug)]
pub(crate) struct Contents {
    pub(crate) topic: Arc<str>,
    pub(crate) bytes: Vec<u8>,
}

#[derive(Debug)]
pub(crate) struct Sent {
    pub(crate) contents: Arc<Contents>,
    pub(crate) key: Option<Range<usize>>,
    pub(crate) payload: Option<Range<usize>>,
    pub(crate) partition: i32,
    pub(crate) offset: i64,
    pub(crate) timestamp: Timestamp,
    pub(crate) headers: Option<OwnedHeaders>,
}

impl Sent {
    pub(crate) fn topic(&self) -> &str {
        &self.contents.topic
    }

    pub(crate) fn partition(&self) -> i32 {
        self.partition
    }

    pub(crate) fn offset(&self) -> i64 {
        self.offset
    }

    pub(crate) fn timestamp(&self) -> Timestamp {
        self.timestamp
    }

    pub(crate) fn key(&self) -> Option<&[u8]> {
        self.key.clone().map(|range| &self.contents.bytes[range])
    }

    pub(crate) fn payload(&self) -> Option<&[u8]> {
        self.payload.clone().map(|range| &self.contents.bytes[range])
    }

    pub(crate) fn headers(&self) -> Option<&OwnedHeaders> {
        self.headers.as_ref()
    }
}
