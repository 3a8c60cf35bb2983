//! Giving the reader what has arrived.

use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use gracchus_protocol::messages::share::AcknowledgeType;

use super::{Stage, State};
use crate::share::core::acquisition::{Lock, Terms};
use crate::share::core::arrival::{Arrival, Unpacked};
use crate::share::core::demand::Wanted;
use crate::share::core::effects::Waiter;
use crate::share::core::offsets::Offsets;
use crate::share::core::troubles::Subject;
use crate::{Error, ErrorKind, Result};

pub enum Next {
    Arrival(Arrival),
    Wait,
    End,
}

/// Records that cannot be read. The application has until its next call to reject them.
pub(super) struct Undecided {
    error: Error,
    lock: Arc<Lock>,
    offsets: Vec<Offsets>,
    subject: Option<Subject>,
}

impl State {
    /// For a reader that has nothing left. `wanted` is asked only if there is nothing here either.
    pub fn next(
        &mut self,
        wanted: impl FnOnce() -> Wanted,
        waker: &Waker,
        now: Instant,
    ) -> Result<Next> {
        self.note_call(now);
        if let Some(error) = &self.fatal {
            return Err(error.clone());
        }
        if let Some(arrival) = self.take_arrival() {
            return Ok(Next::Arrival(arrival));
        }
        if self.stage > Stage::Open {
            self.demand.wait(waker);
            let may_come = self.sessions.values().any(|session| session.expected(now).is_some());
            return Ok(if may_come { Next::Wait } else { Next::End });
        }
        if let Some(error) = self.troubles.take_unreported() {
            return Err(error);
        }
        if self.demand.ask(wanted(), waker) {
            self.effects.wake(Waiter::Sessions);
        }
        Ok(Next::Wait)
    }

    pub fn take_arrival(&mut self) -> Option<Arrival> {
        self.inbox.pop_front()
    }

    pub fn cancel_call(&mut self, now: Instant) {
        self.demand.cancel(now);
    }

    /// Settles the offsets that the application will not get. It gives the error for any that
    /// cannot be read.
    pub fn accept_unpacked(
        &mut self,
        lock: &Arc<Lock>,
        found: &mut Unpacked,
        now: Instant,
    ) -> Result<()> {
        if !found.pieces.is_empty() {
            self.outcomes.move_on();
        }
        self.settle_as(lock, found.gaps.drain(..), AcknowledgeType::Gap, None);
        if let Some(first) = found.unknown.first().filter(|_| found.is_unknown_again)
            && let Some(acquisition) = self.ledger.get(lock)
        {
            let Terms { partition, partition_id, .. } = &acquisition.terms;
            let error =
                Error::new(ErrorKind::Protocol, "no sound batch came for an acquired offset");
            let error = error.with_partition(partition).with_offset(first.start);
            tracing::warn!("{error}; releasing it");
            self.troubles.fail_reported(Subject::Partition(*partition_id), error, now);
        }
        self.settle_as(lock, found.unknown.drain(..), AcknowledgeType::Release, None);
        let Some((error, offsets)) = found.unreadable.take() else { return Ok(()) };
        // The pause gives other members the chance, and keeps us from using up the deliveries at once.
        let subject = self.ledger.get(lock).map(|it| Subject::Partition(it.terms.partition_id));
        if let Some(subject) = &subject {
            self.troubles.fail_reported(subject.clone(), error.clone(), now);
        }
        self.undecided =
            Some(Undecided { error: error.clone(), lock: lock.clone(), offsets, subject });
        Err(error)
    }

    /// The application has asked for more without rejecting what it could not read.
    pub fn release_unreadable(&mut self, now: Instant) {
        if let Some(Undecided { lock, offsets, subject, error }) = self.undecided.take() {
            // The pause counts from the release, however long the application has taken.
            subject.into_iter().for_each(|it| self.troubles.fail_reported(it, error.clone(), now));
            self.settle_as(&lock, offsets, AcknowledgeType::Release, None);
        }
    }

    pub fn reject_unreadable(&mut self, error: &Error) -> bool {
        let undecided = self.undecided.take_if(|undecided| undecided.error.is_clone_of(error));
        let Some(Undecided { lock, offsets, subject, .. }) = undecided else { return false };
        subject.inspect(|subject| self.troubles.clear(subject));
        self.settle_as(&lock, offsets, AcknowledgeType::Reject, None);
        lock.loss().is_none()
    }
}
