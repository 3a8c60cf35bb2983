//! What a transition leaves to be done once the lock is released.

use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use super::batch::Sends;
use crate::producer::completion::Completion;
use crate::{Result, TopicPartition};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waiter {
    Senders,
    /// The task that applies the metadata and keeps deadlines.
    Review,
    /// The task that looks up the topics that sends wait for.
    Lookups,
    /// The task that gets a producer id, or adds partitions to a transaction.
    Chores,
    /// Callers that wait for a lookup or for the requests in flight.
    Watchers,
}

#[derive(Default)]
pub struct Effects {
    /// One bit for each kind of waiter.
    waiters: u8,
    /// Most transitions have none of these, and then allocate nothing.
    rest: Option<Box<Rest>>,
}

#[derive(Default)]
pub struct Rest {
    pub wakers: Vec<Waker>,
    pub completed: Vec<Arc<Completion>>,
    pub refreshes_metadata: bool,
    /// Their next metadata is to be believed even if it seems older than what is known.
    pub disputed_topics: Vec<Arc<str>>,
    pub ended: Vec<EndedBatch>,
}

/// What the hooks are to be told of a batch.
pub struct EndedBatch {
    pub partition: TopicPartition,
    pub records: usize,
    pub bytes: usize,
    pub uncompressed_bytes: usize,
    pub created: Instant,
    pub sends: Sends,
    /// With the base offset, if that is known.
    pub outcome: Result<Option<i64>>,
}

impl Effects {
    #[inline]
    pub fn wake(&mut self, waiter: Waiter) {
        self.waiters |= 1 << waiter as u8;
    }

    pub fn wakes(&self, waiter: Waiter) -> bool {
        self.waiters & (1 << waiter as u8) != 0
    }

    /// Wakes whoever has left a waker in `slot`.
    pub fn wake_parked(&mut self, slot: &mut Option<Waker>) {
        self.rest().wakers.extend(slot.take());
    }

    /// Leaves a waker in `slot`. Another that was there is woken rather than dropped, because
    /// dropping it could run the application's code under the lock.
    pub fn park(&mut self, slot: &mut Option<Waker>, waker: &Waker) {
        if !slot.as_ref().is_some_and(|parked| parked.will_wake(waker)) {
            self.wake_parked(&mut slot.replace(waker.clone()));
        }
    }

    pub fn announce(&mut self, completed: &Arc<Completion>) {
        self.rest().completed.push(completed.clone());
    }

    pub fn report(&mut self, batch: EndedBatch) {
        self.rest().ended.push(batch);
    }

    pub fn refresh_metadata(&mut self) {
        self.rest().refreshes_metadata = true;
    }

    pub fn dispute_metadata(&mut self, topic: &Arc<str>) {
        self.rest().disputed_topics.push(topic.clone());
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.waiters == 0 && self.rest.is_none()
    }

    pub fn take_rest(&mut self) -> Option<Box<Rest>> {
        self.rest.take()
    }

    fn rest(&mut self) -> &mut Rest {
        self.rest.get_or_insert_default()
    }
}
