//! Records as the application reads them.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use gracchus_protocol::records;

use super::PartitionBlock;
use crate::TopicPartition;

/// Whose clock a record's timestamp is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimestampType {
    /// The producer's.
    CreateTime,
    /// The broker's.
    LogAppendTime,
}

/// A view of one record in a [`Batch`](crate::Batch).
#[derive(Clone, Copy)]
pub struct Record<'a> {
    block: &'a Arc<PartitionBlock>,
    index: usize,
    fields: records::Record<'a>,
}

impl<'a> Record<'a> {
    #[inline]
    pub(super) fn at(block: &'a Arc<PartitionBlock>, index: usize) -> Option<Self> {
        block.records.get(index).map(|fields| Self { block, index, fields })
    }

    /// The topic's name.
    #[inline]
    pub fn topic(&self) -> &'a str {
        self.block.partition.topic()
    }

    /// The partition's number.
    #[inline]
    pub fn partition(&self) -> i32 {
        self.block.partition.partition
    }

    /// The topic and the partition together.
    #[inline]
    pub fn topic_partition(&self) -> &'a TopicPartition {
        &self.block.partition
    }

    /// The record's place in its partition.
    #[inline]
    pub fn offset(&self) -> i64 {
        self.fields.offset()
    }

    /// Milliseconds since the epoch, unless the record was written without a time.
    #[inline]
    pub fn timestamp(&self) -> Option<i64> {
        self.fields.timestamp()
    }

    /// What the consumer's [function](crate::event_time::Watermarks::event_time) gave for this
    /// record or, if it has none, the [timestamp](Self::timestamp).
    #[inline]
    pub fn event_time(&self) -> Option<i64> {
        self.block.event_time(self.index)
    }

    /// Whose clock the timestamp is from. Only Kafka's first message format lacks this.
    pub fn timestamp_type(&self) -> Option<TimestampType> {
        self.block.records.timestamp_type().map(|clock| match clock {
            records::TimestampType::CreateTime => TimestampType::CreateTime,
            records::TimestampType::LogAppendTime => TimestampType::LogAppendTime,
        })
    }

    /// The epoch of the leader that wrote the record. The old message formats lack this.
    pub fn leader_epoch(&self) -> Option<i32> {
        self.block.records.leader_epoch()
    }

    /// The key. A null key is `None`, and differs from an empty one.
    #[inline]
    pub fn key(&self) -> Option<&'a [u8]> {
        self.fields.key()
    }

    /// The value. A tombstone's is `None`, and differs from an empty one.
    #[inline]
    pub fn value(&self) -> Option<&'a [u8]> {
        self.fields.value()
    }

    /// The headers, in the order written and with any duplicate keys.
    #[inline]
    pub fn headers(&self) -> Headers<'a> {
        Headers(self.fields.headers())
    }

    /// The last header of this name, which is the one that counts by convention. Names are
    /// compared exactly, so case matters.
    pub fn last_header(&self, name: &str) -> Option<Header<'a>> {
        self.headers_named(name).last()
    }

    /// Every header of this name, in the order written.
    pub fn headers_named<'n>(
        &self,
        name: &'n str,
    ) -> impl Iterator<Item = Header<'a>> + use<'a, 'n> {
        self.headers().filter(move |header| header.key == name.as_bytes())
    }

    /// An owned record, without a copy. It keeps the whole response that it came in alive, a
    /// megabyte or more: for records that are kept long, use [`to_copy`](Self::to_copy).
    #[inline]
    pub fn to_shared(&self) -> OwnedRecord {
        OwnedRecord { block: self.block.clone(), index: self.index }
    }

    /// An owned record that holds only its own bytes.
    pub fn to_copy(&self) -> OwnedRecord {
        let block =
            self.block.copy_of(self.index..self.index + 1).expect("a record is in its block");
        OwnedRecord { block: Arc::new(block), index: 0 }
    }
}

/// Keys and values stay out, as they may be anyone's data.
impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("partition", self.topic_partition())
            .field("offset", &self.offset())
            .field("key_len", &self.key().map(<[u8]>::len))
            .field("value_len", &self.value().map(<[u8]>::len))
            .finish_non_exhaustive()
    }
}

/// A record that can outlive its batch and move to another task. It is cheap to clone.
///
/// A test can make one with [`builder`](Self::builder).
#[derive(Clone)]
pub struct OwnedRecord {
    pub(crate) block: Arc<PartitionBlock>,
    pub(crate) index: usize,
}

/// Gives [`OwnedRecord`] accessors of [`Record`].
macro_rules! as_for_record {
    ($($name:ident -> $output:ty),* $(,)?) => {$(
        #[doc = concat!("See [`Record::", stringify!($name), "`].")]
        #[inline]
        pub fn $name(&self) -> $output {
            self.as_record().$name()
        }
    )*};
}

impl OwnedRecord {
    /// The borrowed view, for code that takes either.
    #[inline]
    pub fn as_record(&self) -> Record<'_> {
        Record::at(&self.block, self.index).expect("a record is in its block")
    }

    as_for_record! {
        topic -> &str,
        partition -> i32,
        topic_partition -> &TopicPartition,
        offset -> i64,
        timestamp -> Option<i64>,
        event_time -> Option<i64>,
        timestamp_type -> Option<TimestampType>,
        leader_epoch -> Option<i32>,
        key -> Option<&[u8]>,
        value -> Option<&[u8]>,
        headers -> Headers<'_>,
        to_copy -> OwnedRecord,
    }

    /// See [`Record::last_header`].
    pub fn last_header(&self, name: &str) -> Option<Header<'_>> {
        self.as_record().last_header(name)
    }

    /// See [`Record::headers_named`].
    pub fn headers_named<'a, 'n>(
        &'a self,
        name: &'n str,
    ) -> impl Iterator<Item = Header<'a>> + use<'a, 'n> {
        self.as_record().headers_named(name)
    }

    /// The key, as a handle that shares this record's memory.
    pub fn key_bytes(&self) -> Option<Bytes> {
        self.key().map(|key| self.block.records.share(key))
    }

    /// The value, as a handle that shares this record's memory.
    pub fn value_bytes(&self) -> Option<Bytes> {
        self.value().map(|value| self.block.records.share(value))
    }
}

impl fmt::Debug for OwnedRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_record().fmt(f)
    }
}

/// One header of a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Header<'a> {
    key: &'a [u8],
    value: Option<&'a [u8]>,
}

impl<'a> Header<'a> {
    #[inline]
    pub(crate) fn new((key, value): records::HeaderRef<'a>) -> Self {
        Self { key, value }
    }

    /// The key. Bytes that are not UTF-8 become U+FFFD, as in Java.
    pub fn key(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.key)
    }

    /// The key exactly as it was written.
    pub fn raw_key(&self) -> &'a [u8] {
        self.key
    }

    /// The value. A null value is `None`, and differs from an empty one.
    pub fn value(&self) -> Option<&'a [u8]> {
        self.value
    }
}

impl fmt::Debug for Header<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value_len = self.value.map(<[u8]>::len);
        f.debug_struct("Header").field("key", &self.key()).field("value_len", &value_len).finish()
    }
}

/// An iterator over a record's headers.
#[derive(Clone)]
pub struct Headers<'a>(records::Headers<'a>);

impl<'a> Iterator for Headers<'a> {
    type Item = Header<'a>;

    #[inline]
    fn next(&mut self) -> Option<Header<'a>> {
        self.0.next().map(Header::new)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Headers<'_> {}

impl fmt::Debug for Headers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
