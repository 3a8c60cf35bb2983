//! The copies of messages that are kept for their delivery reports.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use gracchus::{GroupOutcome, ProducerRecord, TimestampType};

use super::context::PARTITION_UA;
use crate::error::{KafkaError, RDKafkaErrorCode};
use crate::message::sent::{Contents, Sent};
use crate::message::{BorrowedMessage, DeliveryResult, OwnedHeaders, Timestamp};

/// The most that librdkafka reckons a record to take besides its key, payload and headers.
const RECORD_OVERHEAD: usize = 36;
/// librdkafka's number for an offset that is not known.
const NO_OFFSET: i64 = -1001;

/// A message on its way in. Its headers are taken once nothing can refuse it any more.
pub(super) struct Outgoing<'a> {
    pub partition: i32,
    pub key: Option<&'a [u8]>,
    pub payload: Option<&'a [u8]>,
    pub timestamp: i64,
    pub headers: &'a mut Option<OwnedHeaders>,
    /// Where the producer keeps its opaque. That may borrow, so no background task can hold it.
    pub opaque: usize,
}

impl Outgoing<'_> {
    #[inline]
    pub fn payload_len(&self) -> usize {
        self.payload.map_or(0, <[u8]>::len)
    }

    /// The size that `message.max.bytes` limits.
    #[inline]
    pub fn size(&self) -> usize {
        let field = |bytes: &[u8]| bytes.len() + (bytes.len() * 2 + 1).ilog2() as usize / 7 + 1;
        let header = |(name, value): (_, Option<_>)| field(name) + field(value.unwrap_or_default());
        let headers = self.headers.as_ref().map_or(0, |headers| headers.raw().map(header).sum());
        RECORD_OVERHEAD + self.key.map_or(0, <[u8]>::len) + self.payload_len() + headers
    }

    #[inline]
    pub fn to_native<'a>(&'a self, topic: &'a str) -> ProducerRecord<'a> {
        let record = ProducerRecord::to(topic).partition(self.partition).timestamp(self.timestamp);
        let record = record.optional_key(self.key).optional_value(self.payload);
        let Some(headers) = &*self.headers else { return record };
        headers.raw().fold(record, |record, (name, value)| record.raw_header(name, value))
    }
}

/// Messages in order, in two allocations however many they are.
#[derive(Default)]
pub(super) struct Messages {
    /// Each key, and then its payload.
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    payload_bytes: usize,
}

struct Entry {
    /// They fit, since `message.max.bytes` is a billion at most.
    key_len: Option<u32>,
    payload_len: Option<u32>,
    timestamp: i64,
    headers: Option<OwnedHeaders>,
    opaque: usize,
}

/// A number of messages, and of their bytes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Amount {
    pub messages: usize,
    pub bytes: usize,
}

impl Messages {
    pub fn with_room_for(amount: Amount) -> Self {
        let (bytes, entries) =
            (Vec::with_capacity(amount.bytes), Vec::with_capacity(amount.messages));
        Self { bytes, entries, payload_bytes: 0 }
    }

    /// With the bytes of keys and payloads.
    pub fn amount(&self) -> Amount {
        Amount { messages: self.entries.len(), bytes: self.bytes.len() }
    }

    /// What they count against the queue's limits, which leaves keys out.
    pub fn charge(&self) -> Amount {
        Amount { messages: self.entries.len(), bytes: self.payload_bytes }
    }

    pub fn opaques(&self) -> impl Iterator<Item = usize> {
        self.entries.iter().map(|entry| entry.opaque)
    }

    pub fn shrink_to_fit(&mut self) {
        self.bytes.shrink_to_fit();
        self.entries.shrink_to_fit();
    }

    #[inline]
    pub fn push(&mut self, message: &mut Outgoing<'_>) {
        let mut keep = |field: &[u8]| {
            self.bytes.extend_from_slice(field);
            field.len() as u32
        };
        let (key_len, payload_len) = (message.key.map(&mut keep), message.payload.map(keep));
        let Outgoing { timestamp, opaque, .. } = *message;
        self.payload_bytes += message.payload_len();
        let headers = message.headers.take();
        self.entries.push(Entry { key_len, payload_len, timestamp, headers, opaque });
    }
}

/// How a message has ended.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fate {
    pub partition: i32,
    pub error: Option<RDKafkaErrorCode>,
    /// That of the first, if several share this fate.
    offset: Option<i64>,
    /// What replaces the message's own.
    timestamp: Option<Timestamp>,
}

impl Fate {
    pub fn failed(partition: i32, error: RDKafkaErrorCode) -> Self {
        let timestamp = Some(Timestamp::NotAvailable);
        Self { partition, error: Some(error), offset: None, timestamp }
    }

    pub fn written(outcome: &GroupOutcome) -> Self {
        let is_replaced = outcome.timestamp_type() == TimestampType::LogAppendTime;
        let appended = outcome.log_append_time().map(Timestamp::LogAppendTime);
        Self {
            partition: outcome.topic_partition().partition(),
            error: None,
            offset: outcome.first_offset(),
            timestamp: is_replaced.then(|| appended.unwrap_or(Timestamp::NotAvailable)),
        }
    }
}

/// The delivery reports of some messages for one topic, which are served together.
pub(super) struct Reports {
    pub topic: Arc<str>,
    /// Reports with the same lane are served in order. It is `None` for those that were never sent.
    pub lane: Option<usize>,
    pub messages: Messages,
    /// Each is that of so many messages.
    pub fates: Vec<(usize, Fate)>,
}

impl Reports {
    pub fn of_unsent(topic: Arc<str>) -> Self {
        Self { topic, lane: None, messages: Messages::default(), fates: Vec::new() }
    }

    pub fn add_failure(&mut self, message: &mut Outgoing<'_>, error: RDKafkaErrorCode) {
        self.fates.push((1, Fate::failed(message.partition.max(PARTITION_UA), error)));
        self.messages.push(message);
    }

    /// One result for each message, in order.
    #[inline]
    #[allow(clippy::result_large_err)]
    pub fn into_results<'a>(self) -> impl Iterator<Item = DeliveryResult<'a>> {
        let Messages { bytes, entries, .. } = self.messages;
        let (contents, mut end) = (Arc::new(Contents { topic: self.topic, bytes }), 0);
        let mut next_field = move |len: u32| -> Range<usize> {
            end += len as usize;
            end - len as usize..end
        };
        let fates = self.fates.into_iter().flat_map(|(count, fate)| repeat_n(fate, count).zip(0..));
        entries.into_iter().zip(fates).map(move |(entry, (fate, index))| {
            let message = BorrowedMessage::sent(Sent {
                contents: contents.clone(),
                key: entry.key_len.map(&mut next_field),
                payload: entry.payload_len.map(&mut next_field),
                partition: fate.partition,
                offset: fate.offset.map_or(NO_OFFSET, |first| first.saturating_add(index)),
                timestamp: fate.timestamp.unwrap_or(match entry.timestamp {
                    -1 => Timestamp::NotAvailable,
                    millis => Timestamp::CreateTime(millis),
                }),
                headers: entry.headers,
            });
            match fate.error {
                None => Ok(message),
                Some(code) => Err((KafkaError::MessageProduction(code), message)),
            }
        })
    }
}
