//! A record to send that borrows nothing.

use std::fmt;

use crate::ProducerRecord;

/// A [`ProducerRecord`] that owns its bytes, so that a function can return it and a channel can
/// carry it. A `String` or a `Vec<u8>` moves into it without a copy.
///
/// Send it by [`as_record`](Self::as_record), which also has the getters. To keep a record that was
/// read, call [`into_owned`](ProducerRecord::into_owned) on its [copy](ProducerRecord::copy_of).
///
/// ```no_run
/// use gracchus::records::OwnedProducerRecord;
///
/// fn receipt(customer: u64) -> OwnedProducerRecord {
///     let record = OwnedProducerRecord::to("receipts").key(customer.to_string());
///     record.value(format!("thank you, customer {customer}")).header("v", "2")
/// }
///
/// # async fn example(producer: gracchus::Producer) -> gracchus::Result<()> {
/// producer.send(receipt(7).as_record()).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct OwnedProducerRecord {
    topic: String,
    partition: Option<i32>,
    timestamp: Option<i64>,
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

impl OwnedProducerRecord {
    /// A record for `topic`, with no key, value or header yet. Without a value it is a tombstone.
    pub fn to(topic: impl Into<String>) -> Self {
        let (partition, timestamp, key, value, headers) = Default::default();
        Self { topic: topic.into(), partition, timestamp, key, value, headers }
    }

    /// Sets the key.
    pub fn key(self, key: impl Into<Vec<u8>>) -> Self {
        self.optional_key(Some(key.into()))
    }

    /// Sets the key, or makes it null.
    pub fn optional_key(self, key: Option<Vec<u8>>) -> Self {
        Self { key, ..self }
    }

    /// Sets the value.
    pub fn value(self, value: impl Into<Vec<u8>>) -> Self {
        self.optional_value(Some(value.into()))
    }

    /// Sets the value, or makes the record a tombstone.
    pub fn optional_value(self, value: Option<Vec<u8>>) -> Self {
        Self { value, ..self }
    }

    /// Adds a header. Order and duplicate names are kept.
    pub fn header(mut self, name: &str, value: impl Into<Vec<u8>>) -> Self {
        self.headers.push((name.into(), Some(value.into())));
        self
    }

    /// Adds a header whose value is null.
    pub fn null_header(mut self, name: &str) -> Self {
        self.headers.push((name.into(), None));
        self
    }

    /// Removes every header of this name, and adds this one after the others.
    pub fn replace_header(self, name: &str, value: impl Into<Vec<u8>>) -> Self {
        self.remove_header(name).header(name, value)
    }

    /// Removes every header of this name.
    pub fn remove_header(mut self, name: &str) -> Self {
        self.headers.retain(|(key, _)| key != name.as_bytes());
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

    /// The borrowed view, which [`send`](crate::Producer::send) takes.
    pub fn as_record(&self) -> ProducerRecord<'_> {
        let mut record = ProducerRecord::to(&self.topic);
        record = record.optional_key(self.key.as_deref()).optional_value(self.value.as_deref());
        record = self.partition.into_iter().fold(record, ProducerRecord::partition);
        record = self.timestamp.into_iter().fold(record, ProducerRecord::timestamp);
        (self.headers.iter())
            .fold(record, |it, (name, value)| it.raw_header(name, value.as_deref()))
    }
}

impl ProducerRecord<'_> {
    /// Copies it into a record that borrows nothing.
    pub fn into_owned(self) -> OwnedProducerRecord {
        let headers = self.get_headers().map(|it| (it.raw_key().into(), it.value().map(Vec::from)));
        OwnedProducerRecord {
            topic: self.get_topic().into(),
            partition: self.get_partition(),
            timestamp: self.get_timestamp(),
            key: self.get_key().map(Vec::from),
            value: self.get_value().map(Vec::from),
            headers: headers.collect(),
        }
    }
}

impl fmt::Debug for OwnedProducerRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_record().fmt(f)
    }
}
