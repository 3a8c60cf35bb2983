//! What a transition leaves to be done once the lock is released.

use std::task::Waker;

use super::metrics::OwnershipChange;
use crate::cluster::Topics;

/// Those who wait for the state to change, apart from the application's readers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waiter {
    /// The task that finds leaders and positions.
    Positions,
    Fetchers,
    Committer,
    /// The task that speaks the group protocol.
    Member,
    /// Callers that wait for some condition, such as `position` and `close`.
    Watchers,
    /// Those who hold records in flight, and wait to hear that they are revoked.
    Holders,
}

#[derive(Default)]
pub struct Effects {
    /// One bit for each kind of waiter.
    waiters: u8,
    wakers: Vec<Waker>,
    refreshes_metadata: bool,
    disputed_topics: Topics,
    ownership_changes: Vec<OwnershipChange>,
}

impl Effects {
    pub fn wake(&mut self, waiters: impl IntoIterator<Item = Waiter>) {
        waiters.into_iter().for_each(|waiter| self.waiters |= 1 << waiter as u8);
    }

    /// For a task that has already acted on its own changes.
    pub fn let_sleep(&mut self, waiter: Waiter) {
        self.waiters &= !(1 << waiter as u8);
    }

    /// Wakes whoever has left a waker in `slot`.
    pub fn wake_parked(&mut self, slot: &mut Option<Waker>) {
        if let Some(waker) = slot.take() {
            self.wakers.push(waker);
        }
    }

    /// Leaves a waker in `slot`. Another that was there is woken rather than dropped, because
    /// dropping it could run the application's code under the lock.
    pub fn park(&mut self, slot: &mut Option<Waker>, waker: &Waker) {
        if !slot.as_ref().is_some_and(|parked| parked.will_wake(waker)) {
            self.wakers.extend(slot.replace(waker.clone()));
        }
    }

    pub fn refresh_metadata(&mut self) {
        self.refreshes_metadata = true;
    }

    /// Has the next metadata of a topic believed even if it seems older than what is known.
    pub fn dispute_metadata(&mut self, topic: std::sync::Arc<str>) {
        self.disputed_topics.insert(topic);
        self.refresh_metadata();
    }

    /// Has the hooks told of a change.
    pub fn report(&mut self, change: OwnershipChange) {
        self.ownership_changes.push(change);
    }

    pub fn take_ownership_changes(&mut self) -> Vec<OwnershipChange> {
        std::mem::take(&mut self.ownership_changes)
    }

    pub fn is_empty(&self) -> bool {
        self.waiters == 0
            && self.wakers.is_empty()
            && !self.refreshes_metadata
            && self.ownership_changes.is_empty()
    }

    pub fn waiters(&self) -> impl Iterator<Item = Waiter> {
        use Waiter::{Committer, Fetchers, Holders, Member, Positions, Watchers};
        let all = [Positions, Fetchers, Committer, Member, Watchers, Holders].into_iter();
        all.filter(|waiter| self.waiters & (1 << *waiter as u8) != 0)
    }

    pub fn refreshes_metadata(&self) -> bool {
        self.refreshes_metadata
    }

    pub fn disputed_topics(&self) -> &Topics {
        &self.disputed_topics
    }

    pub fn into_wakers(self) -> Vec<Waker> {
        self.wakers
    }
}
