//! A message that holds its own bytes.

use super::{Message, OwnedHeaders, Timestamp};

/// A message that depends on no client. It is a [copy](super::BorrowedMessage::detach) of a
/// borrowed one, or a test has made it.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::message::{Message, OwnedMessage, Timestamp};
///
/// let message = OwnedMessage::new(None, None, "orders".into(), Timestamp::now(), 0, 7, None);
/// let message = message.set_payload(Some("paid".into()));
/// assert_eq!(message.payload_view::<str>(), Some(Ok("paid")));
/// ```
#[derive(Debug, Clone)]
pub struct OwnedMessage {
    payload: Option<Vec<u8>>,
    key: Option<Vec<u8>>,
    topic: String,
    timestamp: Timestamp,
    partition: i32,
    offset: i64,
    headers: Option<OwnedHeaders>,
}

macro_rules! setters {
    ($($setter:ident($field:ident: $type:ty)),* $(,)?) => {$(
        #[doc = concat!("Replaces the ", stringify!($field), ".")]
        pub fn $setter(self, $field: $type) -> Self {
            Self { $field, ..self }
        }
    )*};
}

impl OwnedMessage {
    /// Puts a message together. The payload comes before the key.
    #[inline]
    pub fn new(
        payload: Option<Vec<u8>>,
        key: Option<Vec<u8>>,
        topic: String,
        timestamp: Timestamp,
        partition: i32,
        offset: i64,
        headers: Option<OwnedHeaders>,
    ) -> OwnedMessage {
        Self { payload, key, topic, timestamp, partition, offset, headers }
    }

    /// Takes the headers out, which leaves the message without any.
    pub fn detach_headers(&mut self) -> Option<OwnedHeaders> {
        self.headers.take()
    }

    setters! {
        replace_headers(headers: Option<OwnedHeaders>),
        set_payload(payload: Option<Vec<u8>>),
        set_key(key: Option<Vec<u8>>),
        set_topic(topic: String),
        set_timestamp(timestamp: Timestamp),
        set_partition(partition: i32),
        set_offset(offset: i64),
    }
}

impl Message for OwnedMessage {
    type Headers = OwnedHeaders;

    fn key(&self) -> Option<&[u8]> {
        self.key.as_deref()
    }

    fn payload(&self) -> Option<&[u8]> {
        self.payload.as_deref()
    }

    fn topic(&self) -> &str {
        &self.topic
    }

    fn partition(&self) -> i32 {
        self.partition
    }

    fn offset(&self) -> i64 {
        self.offset
    }

    fn timestamp(&self) -> Timestamp {
        self.timestamp
    }

    fn headers(&self) -> Option<&OwnedHeaders> {
        self.headers.as_ref()
    }
}
