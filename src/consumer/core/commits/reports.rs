//! Seeing to it that somebody hears of every commit that fails.
//!
//! The result goes to the call's [`Commit`](crate::Commit) handle. If there is none, a failure
//! becomes an event. If the application does not see that either, `close` reports it.

use std::collections::BTreeMap;
use std::task::Waker;

use super::{CommitId, Ended};
use crate::consumer::core::effects::Effects;
use crate::{Error, Result, TopicPartition};

#[derive(Default)]
pub struct Reports {
    handles: BTreeMap<CommitId, Handle>,
    /// The failures that nobody has heard of and no later commit has mended, by partition.
    unheard: BTreeMap<Option<TopicPartition>, Unheard>,
}

enum Handle {
    Waiting(Option<Waker>),
    Ended(Result<()>),
}

struct Unheard {
    error: Error,
    /// A member cannot mend a commit of a partition that it has since given up. Rebalances
    /// cause such failures, and one must not fail a `close` that comes days later.
    lapses_with_ownership: bool,
}

impl Reports {
    pub fn open_handle(&mut self, id: CommitId) {
        self.handles.insert(id, Handle::Waiting(None));
    }

    /// For a call that is refused before it is queued.
    pub fn open_failed_handle(&mut self, id: CommitId, error: Error) {
        self.handles.insert(id, Handle::Ended(Err(error)));
    }

    /// Gives the call's result once it has one. Until then `waker` is kept, to be woken for it.
    pub fn poll(
        &mut self,
        id: CommitId,
        waker: &Waker,
        effects: &mut Effects,
    ) -> Option<Result<()>> {
        let result = match self.handles.get_mut(&id)? {
            Handle::Waiting(parked) => {
                effects.park(parked, waker);
                return None;
            }
            Handle::Ended(result) => result.clone(),
        };
        self.handles.remove(&id);
        for failure in result.as_ref().err().into_iter().flat_map(failures_of) {
            self.unheard.remove(&failure.topic_partition().cloned());
        }
        Some(result)
    }

    /// Gives a failure that the handle's owner has not looked at. It must become an event.
    pub fn close_handle(&mut self, id: CommitId, is_member: bool) -> Option<Error> {
        let Handle::Ended(Err(error)) = self.handles.remove(&id)? else { return None };
        Some(self.note_unheard(error, is_member))
    }

    /// Gives a failure that has no handle to go to. It must become an event.
    pub fn report(
        &mut self,
        call: Ended,
        is_assigned: impl Fn(&TopicPartition) -> bool,
        effects: &mut Effects,
    ) -> Option<Error> {
        if !call.confirmed.is_empty() && !self.unheard.is_empty() {
            call.confirmed.into_iter().for_each(|mended| drop(self.unheard.remove(&Some(mended))));
            self.unheard.retain(|partition, unheard| {
                partition.as_ref().is_some_and(|p| !unheard.lapses_with_ownership || is_assigned(p))
            });
        }
        let Some(handle) = self.handles.get_mut(&call.id) else {
            return call
                .result
                .err()
                .map(|error| self.note_unheard(error, call.terms.is_by_member));
        };
        if let Handle::Waiting(mut parked) = std::mem::replace(handle, Handle::Ended(call.result)) {
            effects.wake_parked(&mut parked);
        }
        None
    }

    /// The application has been given the event for this failure.
    pub fn mark_heard(&mut self, error: &Error) {
        for failure in failures_of(error) {
            let partition = failure.topic_partition().cloned();
            if self.unheard.get(&partition).is_some_and(|kept| kept.error.is_clone_of(failure)) {
                self.unheard.remove(&partition);
            }
        }
    }

    pub fn unheard(&self) -> Option<Error> {
        Error::combine(self.unheard.values().map(|unheard| unheard.error.clone()).collect())
    }

    pub fn wake_handles(&mut self, effects: &mut Effects) {
        for handle in self.handles.values_mut() {
            if let Handle::Waiting(parked) = handle {
                effects.wake_parked(parked);
            }
        }
    }

    fn note_unheard(&mut self, error: Error, lapses_with_ownership: bool) -> Error {
        tracing::warn!("a commit failed: {error}");
        for failure in failures_of(&error) {
            let unheard = Unheard { error: failure.clone(), lapses_with_ownership };
            self.unheard.insert(failure.topic_partition().cloned(), unheard);
        }
        error
    }
}

fn failures_of(error: &Error) -> &[Error] {
    if error.failures().is_empty() { std::slice::from_ref(error) } else { error.failures() }
}
