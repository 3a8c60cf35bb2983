//! The consumer's calls that wait for a broker.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut};

use super::handle::ConsumerHandle;
use super::runtime::Runtime;
use crate::health::Health;
use crate::{Checkpoint, CommittedOffset, Result, TimedOffset, TopicPartition};

/// Reads records from a set of partitions. It comes from [`Client::consumer`](super::Client::consumer),
/// and dereferences to a [`crate::Consumer`] for `seek`, `pause`, `checkpoint` and the like.
///
/// End it with [`close`](Self::close). Dropping it returns at once, and commits nothing new.
///
/// ```no_run
/// # fn example(client: gracchus::blocking::Client) -> gracchus::Result<()> {
/// let mut consumer = client.consumer(|consumer| consumer.group("billing").subscribe(["orders"]))?;
/// while let Some(record) = consumer.recv()? {
///     if record.value() == Some(b"stop") {
///         break;
///     }
/// }
/// consumer.close()
/// # }
/// ```
pub struct Consumer {
    pub(super) inner: crate::Consumer,
    pub(super) handle: ConsumerHandle,
}

impl Consumer {
    pub(super) fn new(inner: crate::Consumer, runtime: &Runtime) -> Self {
        Self { handle: ConsumerHandle::new(&inner, runtime), inner }
    }

    /// A handle for other threads, which can also interrupt a poll.
    pub fn handle(&self) -> ConsumerHandle {
        self.handle.clone()
    }

    /// See [`crate::Consumer::health`].
    pub fn health(&self) -> Health {
        self.handle.health()
    }

    /// Commits all that has been handed out, and waits until the group has stored it. See
    /// [`crate::Consumer::commit`].
    pub fn commit(&self) -> Result<()> {
        self.handle.runtime.call(async { self.inner.commit().await })
    }

    /// Like [`commit`](Self::commit), without waiting. A failure comes as
    /// [`Event::CommitFailed`](crate::Event::CommitFailed), or else from [`close`](Self::close).
    pub fn commit_in_background(&self) {
        let _entered = self.handle.runtime.enter();
        self.inner.commit();
    }

    /// Waits for [`crate::Consumer::commit_offsets`].
    pub fn commit_offsets(
        &self,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, impl Into<CommittedOffset>)>,
    ) -> Result<()> {
        let offsets: Vec<(TopicPartition, CommittedOffset)> =
            offsets.into_iter().map(|(partition, at)| (partition.into(), at.into())).collect();
        self.handle.runtime.call(async { self.inner.commit_offsets(offsets).await })
    }

    /// Waits for [`crate::Consumer::commit_stored`].
    pub fn commit_stored(&self) -> Result<()> {
        self.handle.runtime.call(async { self.inner.commit_stored().await })
    }

    /// Waits for [`crate::Consumer::commit_checkpoint`].
    pub fn commit_checkpoint(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.handle.runtime.call(async { self.inner.commit_checkpoint(checkpoint).await })
    }

    /// See [`crate::Consumer::committed`].
    pub fn committed(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<BTreeMap<TopicPartition, CommittedOffset>> {
        self.handle.runtime.call(self.inner.committed(listed(partitions)))
    }

    /// See [`crate::Consumer::position`].
    pub fn position(&self, partition: impl Into<TopicPartition>) -> Result<i64> {
        self.handle.runtime.call(self.inner.position(partition.into()))
    }

    /// See [`crate::Consumer::beginning_offsets`].
    pub fn beginning_offsets(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<BTreeMap<TopicPartition, i64>> {
        self.handle.runtime.call(self.inner.beginning_offsets(listed(partitions)))
    }

    /// See [`crate::Consumer::end_offsets`].
    pub fn end_offsets(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<BTreeMap<TopicPartition, i64>> {
        self.handle.runtime.call(self.inner.end_offsets(listed(partitions)))
    }

    /// See [`crate::Consumer::offsets_for_times`].
    pub fn offsets_for_times(
        &self,
        times: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>,
    ) -> Result<BTreeMap<TopicPartition, Option<TimedOffset>>> {
        let times: Vec<(TopicPartition, i64)> =
            times.into_iter().map(|(partition, millis)| (partition.into(), millis)).collect();
        self.handle.runtime.call(self.inner.offsets_for_times(times))
    }

    /// Commits, and leaves the group. See [`crate::Consumer::close`].
    pub fn close(self) -> Result<()> {
        self.handle.runtime.call(self.inner.close())
    }

    /// The async consumer inside.
    pub fn as_async(&self) -> &crate::Consumer {
        &self.inner
    }

    /// The async consumer inside, to read from.
    pub fn as_async_mut(&mut self) -> &mut crate::Consumer {
        &mut self.inner
    }
}

/// A future may go to another thread, where the caller's iterator might not.
fn listed(partitions: impl IntoIterator<Item: Into<TopicPartition>>) -> Vec<TopicPartition> {
    partitions.into_iter().map(Into::into).collect()
}

impl Deref for Consumer {
    type Target = crate::Consumer;

    fn deref(&self) -> &crate::Consumer {
        &self.inner
    }
}

impl DerefMut for Consumer {
    fn deref_mut(&mut self) -> &mut crate::Consumer {
        &mut self.inner
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
