//! A record that waits to be acknowledged.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::consumer::Batch;
use crate::consumer::fetch::Hold;
use crate::consumer::state::{Shared, State};
use crate::consumer::subscription_state::Position;
use crate::{Error, ErrorKind, OwnedRecord};

/// A record from a stream, which counts as processed only once it is [acknowledged](Self::ack).
/// It reads as an [`OwnedRecord`], and counts against the memory budget while it lives.
///
/// Dropping it unacknowledged holds its partition's commits back at its offset until a seek or a
/// new assignment, so it is delivered again after a restart. The stream reports that as an error
/// of kind [`Unacknowledged`](ErrorKind::Unacknowledged).
#[must_use = "a record that is not acknowledged holds its partition's commits back"]
pub struct PendingRecord {
    record: OwnedRecord,
    shared: Arc<Shared>,
    settled: bool,
    _hold: Arc<Hold>,
}

impl PendingRecord {
    /// Must come before the lock is released, so that no commit sees the position alone.
    pub(super) fn hand_out(
        batch: Batch,
        hold: Arc<Hold>,
        shared: &Arc<Shared>,
        state: &mut State,
    ) -> Self {
        let record = batch.into_first();
        let partition = record.topic_partition();
        if let Ok(assigned) = state.subscriptions.get_mut(partition) {
            let at = Position { offset: record.offset(), epoch: record.leader_epoch() };
            state.ledger.hand_out(partition, assigned, at);
        }
        Self { record, shared: shared.clone(), settled: false, _hold: hold }
    }

    /// Marks the record as finished. Its offset is committed once all before it are finished too.
    ///
    /// Gives `false` if that is refused, because the partition has been sought or taken away since,
    /// or the consumer has ended. The record may then be delivered again.
    pub fn ack(mut self) -> bool {
        self.settle(true)
    }

    fn settle(&mut self, acknowledged: bool) -> bool {
        self.settled = true;
        let (shared, source, offset) = (&self.shared, &self.record.source, self.record.offset());
        let mut guard = shared.lock();
        let state = &mut *guard;
        let (record, limit) =
            ((&source.partition, source.token, offset), shared.config.max_in_flight);
        let Some(settled) =
            state.ledger.settle(&mut state.subscriptions, record, acknowledged, limit)
        else {
            return false;
        };
        if settled.first_abandoned {
            let message = "a record was dropped without an acknowledgement, and holds commits back";
            let error = Error::new(ErrorKind::Unacknowledged, message)
                .with_partition(&source.partition)
                .with_offset(offset)
                .with_resume_offset(offset)
                .with_advice("seek to it to have it delivered again");
            tracing::warn!("{error}");
            state.inbox.raise_abandoned(&source.partition, source.token, error);
        }
        if settled.made_room
            && state.subscriptions.get(&source.partition).is_ok_and(|p| p.set_aside)
        {
            state.brokers.wake_fetchers();
        }
        let awaited = settled.drained && state.membership.awaits_acknowledgements();
        drop(guard);
        if awaited {
            shared.wake_all();
        } else if settled.made_room || settled.first_abandoned {
            shared.deliverable.notify_waiters();
        }
        true
    }
}

impl Drop for PendingRecord {
    fn drop(&mut self) {
        if !self.settled {
            self.settle(false);
        }
    }
}

impl Deref for PendingRecord {
    type Target = OwnedRecord;

    fn deref(&self) -> &OwnedRecord {
        &self.record
    }
}

impl fmt::Debug for PendingRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.record.fmt(f)
    }
}
