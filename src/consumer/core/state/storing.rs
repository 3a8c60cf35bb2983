//! The offsets that the application stores for auto-commit to send.

use std::time::{Duration, Instant};

use super::State;
use crate::consumer::core::commits::CommitId;
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::position::Position;
use crate::consumer::core::progress::CommitKind;
use crate::{
    CommittedOffset, Error, ErrorKind, OffsetResetStrategy, OwnedRecord, Result, TopicPartition,
};

/// How long the first record may take before the application seems not to store at all.
const FIRST_STORE_PATIENCE: Duration = Duration::from_secs(5);

impl State {
    /// Tells whether the record was still wanted.
    pub fn store(&mut self, record: &OwnedRecord) -> Result<bool> {
        let Some(of) = self.find_for_storing(record.topic_partition())? else { return Ok(false) };
        let next = Position { offset: record.offset() + 1, epoch: record.leader_epoch() };
        let next = self.progress.resume_point(of, record.block.stamp, next);
        let position = self.subscriptions[of].position_state().last_known();
        let Some((next, position)) = next.zip(position) else { return Ok(false) };
        // The record may have been given back since.
        self.set_stored(of, position.or_earlier(next).into());
        Ok(true)
    }

    pub fn store_offset(
        &mut self,
        partition: &TopicPartition,
        offset: CommittedOffset,
    ) -> Result<()> {
        let of = self.find_for_storing(partition)?.ok_or_else(|| {
            let message = "cannot store an offset: the partition is not this consumer's";
            Error::new(ErrorKind::NotOwner, message).with_partition(partition)
        })?;
        if let Some(error) = self.outdated([partition].into_iter()).remove(partition) {
            return Err(error);
        }
        let position = self.subscriptions[of].position_state().last_known();
        if position.is_none_or(|position| offset.offset > position.offset) {
            let error = Error::usage("cannot store an offset beyond the position");
            return Err(error.with_partition(partition).with_offset(offset.offset));
        }
        self.set_stored(of, offset);
        Ok(())
    }

    pub fn commit_stored(&mut self, now: Instant) -> CommitId {
        let kind = if self.config.auto_store { CommitKind::Automatic } else { CommitKind::Stored };
        let offsets = self.offsets_to_commit(kind, |_| true);
        let assigned = self.subscriptions.assigned().map(|(partition, _)| partition);
        let outdated = self.outdated(assigned.chain(self.unseen_losses()));
        self.enqueue_for_caller(offsets, outdated, now)
    }

    /// What the commits that the consumer makes by itself may cover.
    pub(super) fn background_kind(&self) -> CommitKind {
        let is_by_store = self.auto_commits() && !self.config.auto_store;
        if is_by_store { CommitKind::Stored } else { CommitKind::Automatic }
    }

    pub(super) fn committable_by_store(&self, of: Ownership, at: Position) -> Option<Position> {
        self.progress.committable_by_store(of, at, self.view().is_at_stop(of)).or_else(|| {
            let may_skip = self.config.reset() != OffsetResetStrategy::Earliest;
            self.progress.unstored_start(of, at, self.subscriptions[of].committed(), may_skip)
        })
    }

    /// In librdkafka the same call commits what is stored.
    pub(super) fn warn_if_commit_passes_store(&mut self) {
        if !self.config.auto_store && self.progress.is_first_commit_past_store() {
            tracing::warn!(
                "commit covers every record that was handed out, and not only those that were \
                 stored; for those alone, call commit_stored"
            );
        }
    }

    /// `now` is `None` when the consumer closes, since no store can follow then.
    pub(super) fn warn_if_never_stored(&mut self, now: Option<Instant>) {
        if self.background_kind() == CommitKind::Stored
            && self.progress.reminds_to_store(now, FIRST_STORE_PATIENCE)
        {
            tracing::warn!(
                "records are polled but no offset is ever stored, so auto-commit passes none of them; \
                 call Consumer::store, or remove enable.auto.offset.store=false"
            );
        }
    }

    /// Gives `None` if the partition is not assigned, or its last commit has been decided.
    fn find_for_storing(&self, partition: &TopicPartition) -> Result<Option<Ownership>> {
        if self.config.auto_store {
            return Err(Error::usage("this consumer stores its offsets by itself").with_advice(
                "set enable.auto.offset.store=false, or call ConsumerBuilder::auto_store(false)",
            ));
        }
        Ok(self.subscriptions.find(partition).filter(|of| !self.progress.is_sealed(*of)))
    }

    fn set_stored(&mut self, of: Ownership, offset: CommittedOffset) {
        self.progress.store(of, offset);
        // Other members wait for the commit of a partition that has reached its stop.
        if self.view().is_at_stop(of) {
            self.effects.wake([Waiter::Watchers]);
        }
    }
}
