//! The application moving and holding positions.

use super::State;
use super::committing::overtaken_seek;
use crate::consumer::core::inbox::Subject;
use crate::consumer::core::ownership::{Ownership, Token};
use crate::consumer::core::position::{Position, PositionState, ResetReason, ResetTarget};
use crate::consumer::core::subscription_state::Incarnation;
use crate::{Batch, Error, Result, TopicPartition};

/// How far the lookup of a position has come.
pub enum PositionWait {
    Ended(Result<i64>),
    /// With the failure that is being retried, if there is one.
    Pending(Option<Error>),
}

impl State {
    pub fn seek(&mut self, partition: TopicPartition, to: Position) -> Result<()> {
        for ownership in self.require_all(&[partition])? {
            self.seek_partition(ownership, PositionState::Fetching(to));
        }
        Ok(())
    }

    /// `None` stands for all partitions, including those of topics that are still being looked up.
    pub fn seek_to(
        &mut self,
        partitions: Option<&[TopicPartition]>,
        target: ResetTarget,
    ) -> Result<()> {
        let to = PositionState::AwaitReset(target, ResetReason::Seek);
        let ownerships = match partitions {
            Some(partitions) => self.require_all(partitions)?,
            None => {
                self.config.require_reading()?;
                self.discovery.seek_all(to);
                self.fail_awaited_discovery(&overtaken_seek("another seek"));
                self.ownerships()
            }
        };
        ownerships.into_iter().for_each(|ownership| self.seek_partition(ownership, to));
        Ok(())
    }

    /// A seek is the one move that gives up unfinished work.
    fn seek_partition(&mut self, ownership: Ownership, to: PositionState) {
        let partition = self.subscriptions[ownership].partition().clone();
        self.fail_awaited_seek(&partition, ownership, || overtaken_seek("another seek"));
        if self.routing[ownership].leader().is_none() {
            // The topic may be gone. The new position is meant for whichever has this name next.
            let previous = self.subscriptions[ownership].incarnation().last_id();
            self.subscriptions.set_incarnation(ownership, Incarnation::Unknown { previous });
        }
        self.routing.start_afresh(ownership);
        self.subscriptions.settle_start(ownership);
        self.subscriptions.forget_catching_up(ownership);
        let token = self.move_position(ownership, to);
        self.watermarks.iter_mut().for_each(|it| it.forget_work(ownership));
        if self.progress.forget_work(token) {
            self.inbox.withdraw(&Subject::DroppedRecord(partition));
        }
    }

    /// Tells whether `error` is about the batch that its partition is stuck at, which is then passed.
    pub fn skip(&mut self, error: &Error) -> bool {
        let ownership = error.topic_partition().and_then(|stuck| self.subscriptions.find(stuck));
        let Some((ownership, offsets)) = ownership.zip(error.unreadable_offsets()) else {
            return false;
        };
        let position = self.subscriptions[ownership].position();
        let is_stuck_there = position.is_some_and(|position| position.offset == offsets.start)
            && self.prefetch.is_unreadable(ownership, &offsets);
        if is_stuck_there {
            self.routing.health_mut(ownership).clear();
            self.progress.mark_position_seen(ownership);
            self.subscriptions.settle_start(ownership);
            self.move_position(ownership, PositionState::Fetching(Position::at(offsets.end)));
        }
        is_stuck_there
    }

    /// Moves the position back to the record of `batch` at index `handled`.
    pub fn give_back(&mut self, batch: &Batch, handled: usize) {
        let Some(ownership) = self.subscriptions.find(batch.topic_partition()) else { return };
        let wanted = Position::within(&batch.block.records, batch.range.start + handled);
        if let Some(to) = self.progress.resume_point(ownership, batch.block.stamp, wanted) {
            self.move_back(ownership, to);
        }
    }

    /// Does nothing if the position is there or before it already.
    pub(super) fn move_back(&mut self, ownership: Ownership, to: Position) {
        let state = self.subscriptions[ownership].position_state();
        if state.last_known().is_some_and(|position| to.offset < position.offset) {
            self.move_position(ownership, PositionState::Fetching(to));
            if let PositionState::Fetching(_) = state {
                // The log reached the later position, so it reaches this one too.
                self.subscriptions.complete_validation(ownership);
            }
            self.progress.moved_back(ownership, to);
            self.watermarks.iter_mut().for_each(|it| it.moved_back(ownership));
        }
    }

    pub fn set_paused(&mut self, partitions: &[TopicPartition], paused: bool) -> Result<()> {
        for ownership in self.require_all(partitions)? {
            if self.subscriptions[ownership].is_paused() != paused {
                self.subscriptions.set_paused(ownership, paused);
                self.routing.forget_outage(ownership);
            }
        }
        Ok(())
    }

    /// Once the application has been told a position, commits may store it.
    pub fn tell_position(&mut self, partition: &TopicPartition) -> PositionWait {
        if let Err(error) = self.config.require_reading() {
            return PositionWait::Ended(Err(error));
        }
        let search = self.discovery.pending_search(partition.topic());
        let health = match (self.subscriptions.require(partition), search) {
            (Ok(ownership), _) => {
                if let PositionState::Fetching(at) = self.subscriptions[ownership].position_state()
                {
                    self.progress.mark_position_seen(ownership);
                    return PositionWait::Ended(Ok(at.offset));
                }
                self.routing[ownership].health()
            }
            (Err(_), Some(search)) => search.health(),
            (Err(unassigned), None) => return PositionWait::Ended(Err(unassigned)),
        };
        match health.fault() {
            Some(fault) => PositionWait::Ended(Err(fault.clone().with_partition(partition))),
            None => PositionWait::Pending(health.last_error().cloned()),
        }
    }

    /// Sets the position, and has it validated if it has an epoch. It gives the new token, and
    /// leaves it to the caller to tell `progress` what kind of move this is.
    pub(super) fn move_position(&mut self, ownership: Ownership, to: PositionState) -> Token {
        let token = self.subscriptions.set_position(ownership, to);
        self.inbox.retract_caught_up(self.subscriptions[ownership].partition());
        self.subscriptions.request_validation(ownership, self.routing[ownership].leader_epoch());
        token
    }

    pub(super) fn ownerships(&self) -> Vec<Ownership> {
        self.subscriptions.assigned().map(|(_, ownership)| ownership).collect()
    }

    /// Fails unless all are assigned, so that a call changes all of them or none.
    fn require_all(&mut self, partitions: &[TopicPartition]) -> Result<Vec<Ownership>> {
        self.config.require_reading()?;
        let require = |partition| {
            self.anticipate(partition);
            self.subscriptions.require(partition)
        };
        partitions.iter().map(require).collect()
    }
}
