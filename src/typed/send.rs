//! One typed record on its way to the producer.

use std::fmt;

use super::buffers::{Buffers, Field};
use super::producer::{AnySerializer, Parts, TypedProducer};
use super::serializer::{BoxError, Output, Part};
use crate::records::OwnedProducerRecord;
use crate::{Delivery, Error, ErrorKind, ProducerRecord, Result, Written};

impl<K: ?Sized, V: ?Sized> TypedProducer<K, V> {
    /// Queues a record with this key and value. See [`TypedSend::send`].
    pub async fn send(&self, key: &K, value: &V) -> Result<Delivery> {
        self.record().key(key).value(value).send().await
    }

    /// Sends a record and waits until it is written, as a handler must before it returns.
    pub async fn send_and_wait(&self, key: &K, value: &V) -> Result<Written> {
        self.record().key(key).value(value).send_and_wait().await
    }

    /// Queues a record without a value, which deletes its key from a compacted topic.
    pub async fn send_tombstone(&self, key: &K) -> Result<Delivery> {
        self.record().key(key).send().await
    }

    /// Begins a record that needs more than a key and a value, or less.
    pub fn record(&self) -> TypedSend<'_, K, V> {
        self.record_to(&self.0.topic)
    }

    /// As [`record`](Self::record), for another topic of the same types.
    pub fn record_to<'a>(&'a self, topic: &'a str) -> TypedSend<'a, K, V> {
        TypedSend { parts: &self.0, record: ProducerRecord::to(topic), key: None, value: None }
    }
}

/// A record that a [`TypedProducer`] is about to send. Without a value it is a tombstone. A
/// serializer is not called for a key or a value that is absent.
#[must_use = "nothing is sent before `send` or `try_send`"]
pub struct TypedSend<'a, K: ?Sized, V: ?Sized> {
    parts: &'a Parts<K, V>,
    /// All but the key and the value.
    record: ProducerRecord<'a>,
    key: Option<&'a K>,
    value: Option<&'a V>,
}

impl<'a, K: ?Sized, V: ?Sized> TypedSend<'a, K, V> {
    /// Sets the key.
    pub fn key(self, key: &'a K) -> Self {
        self.optional_key(Some(key))
    }

    /// Sets the key, or makes it null.
    pub fn optional_key(self, key: Option<&'a K>) -> Self {
        Self { key, ..self }
    }

    /// Sets the value.
    pub fn value(self, value: &'a V) -> Self {
        self.optional_value(Some(value))
    }

    /// Sets the value, or makes the record a tombstone.
    pub fn optional_value(self, value: Option<&'a V>) -> Self {
        Self { value, ..self }
    }

    /// Adds a header. Order and duplicate names are kept.
    pub fn header(self, name: &'a str, value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { record: self.record.header(name, value), ..self }
    }

    /// Adds a header from bytes. Its value may be null.
    pub fn raw_header(self, name: &'a [u8], value: Option<&'a [u8]>) -> Self {
        Self { record: self.record.raw_header(name, value), ..self }
    }

    /// Chooses the partition, in the partitioner's stead.
    pub fn partition(self, partition: i32) -> Self {
        Self { record: self.record.partition(partition), ..self }
    }

    /// Sets the time in milliseconds since the epoch, or -1 for none. The default is when it is sent.
    pub fn timestamp(self, millis: i64) -> Self {
        Self { record: self.record.timestamp(millis), ..self }
    }

    /// Serializes the record, and queues it as [`Producer::send`](crate::Producer::send) does. If a
    /// serializer fails, the error is of kind [`Serializer`](ErrorKind::Serializer), and nothing is
    /// sent. It is safe to cancel.
    pub async fn send(self) -> Result<Delivery> {
        self.look_up().await?;
        let buffers = self.write()?;
        self.parts.producer.send(buffers.fill(self.record)).await
    }

    /// As [`send`](Self::send), and waits until the record is written.
    pub async fn send_and_wait(self) -> Result<Written> {
        self.send().await?.await
    }

    /// As [`send`](Self::send), by [`Producer::try_send`](crate::Producer::try_send). It cannot
    /// await a serializer's [lookup](super::Serializer::look_up), so it asks for none.
    pub fn try_send(self) -> Result<Delivery> {
        let buffers = self.write()?;
        self.parts.producer.try_send(buffers.fill(self.record))
    }

    /// Gives the serialized record instead of sending it, as for a
    /// [`Transactor`](crate::Transactor) or a test.
    pub async fn serialize(self) -> Result<OwnedProducerRecord> {
        self.look_up().await?;
        let buffers = self.write()?;
        Ok(buffers.fill(self.record).into_owned())
    }

    async fn look_up(&self) -> Result<()> {
        let (Parts { keys, values, .. }, topic) = (self.parts, self.record.get_topic());
        if let Some(lookup) = self.key.and_then(|key| keys.look_up(key, topic, Part::Key)) {
            lookup.await.map_err(|cause| failure(topic, Part::Key, cause))?;
        }
        if let Some(lookup) = self.value.and_then(|value| values.look_up(value, topic, Part::Value))
        {
            lookup.await.map_err(|cause| failure(topic, Part::Value, cause))?;
        }
        Ok(())
    }

    fn write(&self) -> Result<Buffers<'a>> {
        let (Parts { keys, values, pool, .. }, topic) = (self.parts, self.record.get_topic());
        let mut buffers = pool.take();
        write(&**keys, self.key, (topic, Part::Key), &mut buffers.key)?;
        write(&**values, self.value, (topic, Part::Value), &mut buffers.value)?;
        Ok(buffers)
    }
}

fn write<T: ?Sized>(
    serializer: &AnySerializer<T>,
    data: Option<&T>,
    (topic, part): (&str, Part),
    field: &mut Field,
) -> Result<()> {
    let Some(data) = data else { return Ok(()) };
    let outcome = serializer.serialize(data, &mut Output::new(topic, part, field));
    outcome.map_err(|cause| failure(topic, part, cause))
}

fn failure(topic: &str, part: Part, cause: BoxError) -> Error {
    let message =
        format!("the {part} of a record for topic {topic:?} cannot be serialized: {cause}");
    Error::new(ErrorKind::Serializer, message).with_source(cause)
}

/// Keys and values stay out, as they may be anyone's data.
impl<K: ?Sized, V: ?Sized> fmt::Debug for TypedSend<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TypedSend").field("topic", &self.record.get_topic()).finish_non_exhaustive()
    }
}
