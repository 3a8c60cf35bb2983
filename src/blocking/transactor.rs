//! Read, process and write, exactly once.

use std::ops::Deref;
use std::time::Duration;

use super::consumer::Consumer;
use super::handle::ConsumerHandle;
use super::producer::Producer;
use super::runtime::without_timeout;
use crate::{Batch, ProducerRecord, Result};

/// Joins a consumer and a transactional producer, so that what is read and what is written for it
/// take effect together or not at all. See [`crate::Transactor`], to which it dereferences.
///
/// To interrupt it, take the consumer's [handle](Consumer::handle) first.
///
/// ```no_run
/// use gracchus::ProducerRecord;
/// use gracchus::blocking::Transactor;
///
/// # fn example(client: gracchus::blocking::Client) -> gracchus::Result<()> {
/// let producer = client.transactional_producer("copier-0", |producer| producer)?;
/// let consumer =
///     client.consumer(|consumer| consumer.group("copier").auto_commit(false).subscribe(["orders"]))?;
/// let mut job = Transactor::new(consumer, producer)?;
/// while let Some(batch) = job.next_batch()? {
///     for record in &batch {
///         job.send(ProducerRecord::copy_of(record, "orders-copy"))?;
///     }
/// }
/// job.close()
/// # }
/// ```
#[derive(Debug)]
pub struct Transactor {
    inner: crate::Transactor,
    handle: ConsumerHandle,
}

impl Transactor {
    /// See [`crate::Transactor::new`].
    pub fn new(consumer: Consumer, producer: Producer) -> Result<Self> {
        let Consumer { inner, handle } = consumer;
        let _entered = handle.runtime.enter();
        Ok(Self { inner: crate::Transactor::new(inner, producer.inner)?, handle: handle.clone() })
    }

    /// See [`crate::Transactor::commit_interval`].
    #[must_use]
    pub fn commit_interval(self, interval: Duration) -> Self {
        Self { inner: self.inner.commit_interval(interval), ..self }
    }

    /// Commits if that is due, and waits for records. See [`crate::Transactor::next_batch`].
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.handle.read(self.inner.next_batch())
    }

    /// See [`crate::Transactor::send`].
    pub fn send(&mut self, record: ProducerRecord<'_>) -> Result<()> {
        self.handle.runtime.call_eagerly(self.inner.send(record), None).map(without_timeout)
    }

    /// See [`crate::Transactor::commit`].
    pub fn commit(&mut self) -> Result<()> {
        self.handle.runtime.call(self.inner.commit())
    }

    /// See [`crate::Transactor::abort`].
    pub fn abort(&mut self) -> Result<()> {
        self.handle.runtime.call(self.inner.abort())
    }

    /// Commits, and closes the consumer and the producer. See [`crate::Transactor::close`].
    pub fn close(self) -> Result<()> {
        self.handle.runtime.call(self.inner.close())
    }
}

impl Deref for Transactor {
    type Target = crate::Transactor;

    fn deref(&self) -> &crate::Transactor {
        &self.inner
    }
}
