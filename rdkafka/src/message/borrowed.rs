//! A message that shares the client's memory.

use std::fmt;
use std::marker::PhantomData;
use std::sync::OnceLock;

use gracchus::{OwnedRecord, TimestampType};

use super::{BorrowedHeaders, Message, OwnedHeaders, OwnedMessage, Sent, Timestamp};

/// librdkafka takes a record with more headers for damaged, and shows none of them. The limit also
/// bounds the memory that their index takes.
const MOST_HEADERS: usize = 100_000;

/// A message that a consumer has fetched, or that a delivery report is about.
///
/// It keeps alive the whole response or batch that it is part of, and cannot outlive its client.
/// To keep a message for long, [`detach`](Self::detach) it.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::message::{BorrowedMessage, Message, OwnedMessage};
///
/// fn keep_tombstone(message: &BorrowedMessage<'_>) -> Option<OwnedMessage> {
///     message.payload().is_none().then(|| message.detach())
/// }
/// ```
pub struct BorrowedMessage<'a> {
    origin: Origin,
    client: PhantomData<&'a ()>,
}

enum Origin {
    /// The headers are indexed when they are first asked for, since most programs never ask.
    Fetched(OwnedRecord, OnceLock<OwnedHeaders>),
    Sent(Sent),
}

impl BorrowedMessage<'_> {
    #[inline]
    pub(crate) fn fetched(record: OwnedRecord) -> Self {
        Self { origin: Origin::Fetched(record, OnceLock::new()), client: PhantomData }
    }

    #[inline]
    pub(crate) fn sent(sent: Sent) -> Self {
        Self { origin: Origin::Sent(sent), client: PhantomData }
    }

    #[inline]
    pub(crate) fn leader_epoch(&self) -> Option<i32> {
        match &self.origin {
            Origin::Fetched(record, _) => record.leader_epoch(),
            Origin::Sent(_) => None,
        }
    }

    /// The key's size in bytes, which is 0 if it is null.
    #[inline]
    pub fn key_len(&self) -> usize {
        self.key().map_or(0, <[u8]>::len)
    }

    /// The payload's size in bytes, which is 0 if it is null.
    #[inline]
    pub fn payload_len(&self) -> usize {
        self.payload().map_or(0, <[u8]>::len)
    }

    /// A copy that holds only its own bytes, and can outlive the client.
    pub fn detach(&self) -> OwnedMessage {
        let headers = match &self.origin {
            Origin::Fetched(record, _) => shown_headers(record).map(OwnedHeaders::fetched),
            Origin::Sent(sent) => sent.headers().cloned(),
        };
        let (payload, key) = (self.payload().map(Vec::from), self.key().map(Vec::from));
        let (topic, time) = (self.topic().into(), self.timestamp());
        OwnedMessage::new(payload, key, topic, time, self.partition(), self.offset(), headers)
    }
}

#[inline]
fn shown_headers(record: &OwnedRecord) -> Option<gracchus::Headers<'_>> {
    Some(record.headers()).filter(|headers| (1..=MOST_HEADERS).contains(&headers.len()))
}

/// Defines accessors that both origins have.
macro_rules! from_either_origin {
    ($($name:ident = $native:ident -> $output:ty),* $(,)?) => {$(
        #[inline]
        fn $name(&self) -> $output {
            match &self.origin {
                Origin::Fetched(record, _) => record.$native(),
                Origin::Sent(sent) => sent.$name(),
            }
        }
    )*};
}

impl Message for BorrowedMessage<'_> {
    type Headers = BorrowedHeaders;

    from_either_origin! {
        key = key -> Option<&[u8]>,
        payload = value -> Option<&[u8]>,
        topic = topic -> &str,
        partition = partition -> i32,
        offset = offset -> i64,
    }

    #[inline]
    fn timestamp(&self) -> Timestamp {
        match &self.origin {
            Origin::Fetched(record, _) => match (record.timestamp(), record.timestamp_type()) {
                (None, _) | (_, None) => Timestamp::NotAvailable,
                (Some(at), Some(TimestampType::LogAppendTime)) => Timestamp::LogAppendTime(at),
                (Some(at), Some(_)) => Timestamp::CreateTime(at),
            },
            Origin::Sent(sent) => sent.timestamp(),
        }
    }

    #[inline]
    fn headers(&self) -> Option<&BorrowedHeaders> {
        let headers = match &self.origin {
            Origin::Fetched(record, indexed) => {
                let headers = shown_headers(record)?;
                indexed.get_or_init(|| OwnedHeaders::fetched(headers))
            }
            Origin::Sent(sent) => sent.headers()?,
        };
        Some(headers.as_borrowed())
    }
}

/// Keys and payloads stay out, as they may be anyone's data.
impl fmt::Debug for BorrowedMessage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message")
            .field("topic", &self.topic())
            .field("partition", &self.partition())
            .field("offset", &self.offset())
            .finish_non_exhaustive()
    }
}
