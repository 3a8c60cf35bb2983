//! The producer's calls that wait.

use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use super::runtime::{Runtime, without_timeout};
use crate::{ConsumedOffsets, ProducerRecord, Result, Written};

/// Writes records. It comes from [`Client::producer`](super::Client::producer), and dereferences to
/// a [`crate::Producer`] for `begin_transaction` and the like. Clones are cheap, and share batches.
///
/// End it with [`close`](Self::close). Dropping the last clone returns at once, and fails every
/// send that has not ended.
///
/// ```no_run
/// use gracchus::ProducerRecord;
///
/// # fn example(client: gracchus::blocking::Client) -> gracchus::Result<()> {
/// let producer = client.transactional_producer("transfers-0", |producer| producer)?;
/// producer.begin_transaction()?;
/// producer.send(ProducerRecord::to("debits").value("10"))?;
/// producer.send(ProducerRecord::to("credits").value("10"))?;
/// producer.commit_transaction()?;
/// producer.close()
/// # }
/// ```
#[derive(Clone)]
pub struct Producer {
    pub(super) inner: crate::Producer,
    pub(super) runtime: Runtime,
}

impl Producer {
    /// Queues a record, which is then sent in the background. It waits only for room in the memory
    /// budget, and the first time for the topic's partitions. See [`crate::Producer::send`].
    #[inline]
    pub fn send(&self, record: ProducerRecord<'_>) -> Result<Delivery> {
        let inner = self.runtime.call_eagerly(self.inner.send(record), None)?;
        Ok(Delivery { inner: without_timeout(inner), runtime: self.runtime.clone() })
    }

    /// Sends a record and waits until it is written. Doing that for each of many records is slow.
    pub fn send_and_wait(&self, record: ProducerRecord<'_>) -> Result<Written> {
        self.send(record)?.wait()
    }

    /// See [`crate::Producer::flush`].
    pub fn flush(&self) -> Result<()> {
        self.runtime.call(self.inner.flush())
    }

    /// See [`crate::Producer::send_offsets`].
    pub fn send_offsets(&self, consumed: &ConsumedOffsets) -> Result<()> {
        self.runtime.call(self.inner.send_offsets(consumed))
    }

    /// See [`crate::Producer::commit_transaction`].
    pub fn commit_transaction(&self) -> Result<()> {
        self.runtime.call(self.inner.commit_transaction())
    }

    /// See [`crate::Producer::abort_transaction`].
    pub fn abort_transaction(&self) -> Result<()> {
        self.runtime.call(self.inner.abort_transaction())
    }

    /// Refuses further sends from every clone, and flushes. See [`crate::Producer::close`].
    pub fn close(self) -> Result<()> {
        self.runtime.call(self.inner.close())
    }

    /// The async producer inside.
    pub fn as_async(&self) -> &crate::Producer {
        &self.inner
    }
}

impl Deref for Producer {
    type Target = crate::Producer;

    fn deref(&self) -> &crate::Producer {
        &self.inner
    }
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}

/// A record that has been queued. See [`crate::Delivery`] for how its send can end.
///
/// Dropping it does not stop the send. A failure then comes from [`Producer::flush`] or
/// [`Producer::close`].
pub struct Delivery {
    inner: crate::Delivery,
    runtime: Runtime,
}

impl Delivery {
    /// Waits until the send has ended.
    pub fn wait(self) -> Result<Written> {
        self.runtime.call_eagerly(self.inner, None).map(without_timeout)
    }

    /// Like [`wait`](Self::wait), but gives `None` after `timeout`. The send goes on, and can be
    /// waited for again.
    pub fn wait_timeout(&mut self, timeout: Duration) -> Result<Option<Written>> {
        self.runtime.call_eagerly(&mut self.inner, Some(timeout))
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
