//! A record to send.

use std::fmt;

use gracchus_protocol::records::HeaderRef;

use crate::Header;

/// A record to [send](crate::Producer::send). It only borrows: sending copies it into a batch.
///
/// Without a value it is a tombstone. For a record that must outlive what it was made from, see
/// [`OwnedProducerRecord`](crate::records::OwnedProducerRecord).
///
/// ```
/// use gracchus::ProducerRecord;
///
/// let order = ProducerRecord::to("orders").key("customer-7").value("one book").header("v", "2");
/// let deletion = ProducerRecord::to("orders").key("customer-7");
/// assert_eq!((order.get_key(), deletion.get_value()), (deletion.get_key(), None));
/// ```
#[derive(Clone)]
#[must_use]
pub struct ProducerRecord<'a> {
    pub(super) topic: &'a str,
    pub(super) partition: Option<i32>,
    pub(super) timestamp: Option<i64>,
    pub(super) key: Option<&'a [u8]>,
    pub(super) value: Option<&'a [u8]>,
    pub(super) headers: Vec<HeaderRef<'a>>,
}

impl<'a> ProducerRecord<'a> {
    /// A record for `topic`, with no key, value or header yet.
    #[inline]
    pub fn to(topic: &'a str) -> Self {
        Self {
            topic,
            partition: None,
            timestamp: None,
            key: None,
            value: None,
            headers: Vec::new(),
        }
    }

    /// Sets the key.
    #[inline]
    pub fn key(self, key: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.optional_key(Some(key.as_ref()))
    }

    /// Sets the key, or makes it null.
    #[inline]
    pub fn optional_key(self, key: Option<&'a [u8]>) -> Self {
        Self { key, ..self }
    }

    /// Sets the value.
    #[inline]
    pub fn value(self, value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.optional_value(Some(value.as_ref()))
    }

    /// Sets the value, or makes the record a tombstone.
    #[inline]
    pub fn optional_value(self, value: Option<&'a [u8]>) -> Self {
        Self { value, ..self }
    }

    /// Adds a header. Order and duplicate names are kept.
    pub fn header(self, name: &'a str, value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.raw_header(name.as_bytes(), Some(value.as_ref()))
    }

    /// Adds a header whose value is null.
    pub fn null_header(self, name: &'a str) -> Self {
        self.raw_header(name.as_bytes(), None)
    }

    /// Adds a header from bytes.
    pub fn raw_header(mut self, name: &'a [u8], value: Option<&'a [u8]>) -> Self {
        self.headers.push((name, value));
        self
    }

    /// Removes every header of this name, and adds this one after the others.
    pub fn replace_header(self, name: &'a str, value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.remove_header(name).header(name, value)
    }

    /// Removes every header of this name.
    pub fn remove_header(mut self, name: &str) -> Self {
        self.headers.retain(|(key, _)| *key != name.as_bytes());
        self
    }

    /// Chooses the partition, in the partitioner's stead.
    pub fn partition(self, partition: i32) -> Self {
        Self { partition: Some(partition), ..self }
    }

    /// Sets the time in milliseconds since the epoch, or -1 for none. The default is when it is sent.
    pub fn timestamp(self, millis: i64) -> Self {
        Self { timestamp: Some(millis), ..self }
    }

    /// The topic, for a [custom partitioner](crate::Partitioner::custom).
    pub fn get_topic(&self) -> &'a str {
        self.topic
    }

    /// The key, for a custom partitioner.
    pub fn get_key(&self) -> Option<&'a [u8]> {
        self.key
    }

    /// The value, for a custom partitioner.
    pub fn get_value(&self) -> Option<&'a [u8]> {
        self.value
    }

    /// The partition, if one has been chosen.
    pub fn get_partition(&self) -> Option<i32> {
        self.partition
    }

    /// The timestamp, if one has been set.
    pub fn get_timestamp(&self) -> Option<i64> {
        self.timestamp
    }

    /// The headers, in order.
    pub fn get_headers(&self) -> impl ExactSizeIterator<Item = Header<'a>> + Clone {
        self.headers.iter().copied().map(Header::new)
    }

    /// The last header of this name.
    pub fn last_header(&self, name: &str) -> Option<Header<'a>> {
        self.get_headers().filter(|header| header.raw_key() == name.as_bytes()).last()
    }
}

/// Keys and values stay out, as they may be anyone's data.
impl fmt::Debug for ProducerRecord<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProducerRecord")
            .field("topic", &self.topic)
            .field("key_len", &self.key.map(<[u8]>::len))
            .field("value_len", &self.value.map(<[u8]>::len))
            .finish_non_exhaustive()
    }
}
