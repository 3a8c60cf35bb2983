//! One stream for each partition.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::Stream;

use super::source::{Found, Source};
use super::{Claim, PendingRecord};
use crate::consumer::poll::{Scope, Step};
use crate::consumer::state::State;
use crate::consumer::subscription_state::Token;
use crate::{Result, TopicPartition};

/// Gives a [`PartitionStream`] for each partition as it is assigned. It comes from
/// [`Consumer::partition_streams`](crate::Consumer::partition_streams).
///
/// Keep reading it: that is what shows a group that the application is alive, and errors that
/// concern no one partition come here. A partition whose stream is dropped is offered again, so
/// pause one that is not wanted.
pub struct PartitionStreams {
    source: Source,
    claim: Arc<Claim>,
}

impl PartitionStreams {
    pub(super) fn new(claim: Claim) -> Self {
        Self { source: Source::new(claim.0.clone()), claim: Arc::new(claim) }
    }

    /// The next partition's stream, or `None` once there will be no more. It is safe to cancel.
    pub async fn recv(&mut self) -> Result<Option<PartitionStream>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await.transpose()
    }
}

impl Stream for PartitionStreams {
    type Item = Result<PartitionStream>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { source, claim } = &mut *self;
        source.poll_with(cx, |reader, shared, state| {
            let step = reader.step(shared, state, Scope::Nothing, 0)?;
            if !matches!(step, Step::Wait) {
                return Ok(if let Step::End = step { Found::End } else { Found::Step(step) });
            }
            let mut partitions = state.subscriptions.partitions_mut();
            let Some((partition, unread)) =
                partitions.find(|(_, p)| !p.has_stream && !p.is_withheld())
            else {
                return Ok(Found::Step(step));
            };
            // A stream that is never read should take no room.
            (unread.has_stream, unread.set_aside) = (true, true);
            // An application that drops each stream at once must not keep its runtime to itself.
            reader.owe_yield();
            Ok(Found::Item(PartitionStream {
                partition: partition.clone(),
                ownership: unread.token(),
                source: Source::new(shared.clone()),
                ended: false,
                _claim: claim.clone(),
            }))
        })
    }
}

impl fmt::Debug for PartitionStreams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartitionStreams").finish_non_exhaustive()
    }
}

/// The records of one partition, for as long as it is this consumer's. An error about the
/// partition is an item, and the stream goes on after it.
pub struct PartitionStream {
    partition: TopicPartition,
    ownership: Token,
    source: Source,
    ended: bool,
    _claim: Arc<Claim>,
}

impl PartitionStream {
    /// The partition that this reads.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// The next record, or `None` once the stream has ended. It is safe to cancel.
    pub async fn recv(&mut self) -> Result<Option<PendingRecord>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await.transpose()
    }

    /// Lets the partition be offered again, should it still have records to give.
    fn end(&mut self) {
        if std::mem::replace(&mut self.ended, true) {
            return;
        }
        if let Ok(state) = self.source.shared.lock().subscriptions.get_mut(&self.partition)
            && state.token().same_ownership(self.ownership)
        {
            state.has_stream = false;
        }
        self.source.shared.deliverable.notify_waiters();
    }
}

impl Stream for PartitionStream {
    type Item = Result<PendingRecord>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { partition, ownership, source, ended, .. } = &mut *self;
        let has_ended = |state: &State| {
            let ours = state
                .subscriptions
                .get(partition)
                .ok()
                .filter(|p| p.token().same_ownership(*ownership));
            *ended || ours.is_none_or(|ours| ours.is_revoking())
        };
        let next = source.poll_record(cx, Scope::Only(partition), has_ended);
        if let Poll::Ready(None) = next {
            self.end();
        }
        next
    }
}

impl Drop for PartitionStream {
    fn drop(&mut self) {
        self.end();
    }
}

impl fmt::Debug for PartitionStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PartitionStream").field(&self.partition).finish()
    }
}
