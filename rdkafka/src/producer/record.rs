//! Messages to send.

use crate::message::{OwnedHeaders, ToBytes};
use crate::util::IntoOpaque;

/// A message for a [`BaseProducer`](super::BaseProducer) or a
/// [`ThreadedProducer`](super::ThreadedProducer). Sending copies its key and payload.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::producer::BaseRecord;
///
/// let order = BaseRecord::to("orders").key("customer-7").payload("one book");
/// let numbered = BaseRecord::<(), _, _>::with_opaque_to("lines", 12_usize).payload("text");
/// ```
#[derive(Debug)]
pub struct BaseRecord<'a, K: ToBytes + ?Sized = (), P: ToBytes + ?Sized = (), D: IntoOpaque = ()> {
    /// Where it goes.
    pub topic: &'a str,
    /// Without one, the partitioner chooses.
    pub partition: Option<i32>,
    /// Without one, the message is a tombstone.
    pub payload: Option<&'a P>,
    /// Messages with the same key go to the same partition.
    pub key: Option<&'a K>,
    /// In milliseconds since the epoch. Without one, or with 0, it is the time of the send.
    pub timestamp: Option<i64>,
    /// Named values beside the payload.
    pub headers: Option<OwnedHeaders>,
    /// It comes back with the delivery report.
    pub delivery_opaque: D,
}

/// A message for a [`FutureProducer`](super::FutureProducer). Sending copies its key and payload.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// let order = rdkafka::producer::FutureRecord::to("orders").key("customer-7").payload("one book");
/// ```
#[derive(Debug)]
pub struct FutureRecord<'a, K: ToBytes + ?Sized, P: ToBytes + ?Sized> {
    /// Where it goes.
    pub topic: &'a str,
    /// Without one, the partitioner chooses.
    pub partition: Option<i32>,
    /// Without one, the message is a tombstone.
    pub payload: Option<&'a P>,
    /// Messages with the same key go to the same partition.
    pub key: Option<&'a K>,
    /// In milliseconds since the epoch. Without one, or with 0, it is the time of the send.
    pub timestamp: Option<i64>,
    /// Named values beside the payload.
    pub headers: Option<OwnedHeaders>,
}

macro_rules! optional_parts {
    ($a:lifetime) => {
        /// Chooses the partition, in the partitioner's stead.
        pub fn partition(self, partition: i32) -> Self {
            Self { partition: Some(partition), ..self }
        }

        /// Sets the payload.
        pub fn payload(self, payload: &$a P) -> Self {
            Self { payload: Some(payload), ..self }
        }

        /// Sets the key.
        pub fn key(self, key: &$a K) -> Self {
            Self { key: Some(key), ..self }
        }

        /// Sets the time, in milliseconds since the epoch.
        pub fn timestamp(self, timestamp: i64) -> Self {
            Self { timestamp: Some(timestamp), ..self }
        }

        /// Sets all the headers.
        pub fn headers(self, headers: OwnedHeaders) -> Self {
            Self { headers: Some(headers), ..self }
        }
    };
}

impl<'a, K: ToBytes + ?Sized, P: ToBytes + ?Sized> BaseRecord<'a, K, P, ()> {
    /// An empty message for `topic`.
    pub fn to(topic: &'a str) -> Self {
        Self::with_opaque_to(topic, ())
    }
}

impl<'a, K: ToBytes + ?Sized, P: ToBytes + ?Sized, D: IntoOpaque> BaseRecord<'a, K, P, D> {
    /// An empty message for `topic`, with a value for its delivery report.
    pub fn with_opaque_to(topic: &'a str, delivery_opaque: D) -> Self {
        FutureRecord::to(topic).with_opaque(delivery_opaque)
    }

    optional_parts!('a);

    /// Changes the topic.
    pub fn topic(self, topic: &'a str) -> Self {
        Self { topic, ..self }
    }

    /// Changes the value for the delivery report.
    pub fn delivery_opaque(self, delivery_opaque: D) -> Self {
        Self { delivery_opaque, ..self }
    }

    pub(super) fn split_off_opaque(self) -> (FutureRecord<'a, K, P>, D) {
        let Self { topic, partition, payload, key, timestamp, headers, delivery_opaque } = self;
        (FutureRecord { topic, partition, payload, key, timestamp, headers }, delivery_opaque)
    }
}

impl<'a, K: ToBytes + ?Sized, P: ToBytes + ?Sized> FutureRecord<'a, K, P> {
    /// An empty message for `topic`.
    pub fn to(topic: &'a str) -> Self {
        Self { topic, partition: None, payload: None, key: None, timestamp: None, headers: None }
    }

    optional_parts!('a);

    pub(super) fn with_opaque<D: IntoOpaque>(self, delivery_opaque: D) -> BaseRecord<'a, K, P, D> {
        let Self { topic, partition, payload, key, timestamp, headers } = self;
        BaseRecord { topic, partition, payload, key, timestamp, headers, delivery_opaque }
    }
}
