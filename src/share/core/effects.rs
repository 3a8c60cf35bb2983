//! What a transition leaves to be done once the lock is released.

use std::sync::Arc;
use std::task::Waker;

use gracchus_protocol::messages::fetch::LeaderHint;

use crate::TopicPartition;

/// Who can be woken, apart from the reader and those who wait for a receipt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waiter {
    Sessions,
    Review,
    Member,
    /// All who wait for the loss of a lock, or for a stage in the consumer's life.
    Watchers,
}

#[derive(Default)]
pub struct Effects {
    waiters: u8,
    pub wakers: Vec<Waker>,
    pub refreshes_metadata: bool,
    pub disputed_topics: Vec<Arc<str>>,
    pub leader_hints: Vec<(TopicPartition, LeaderHint)>,
}

impl Effects {
    pub fn wake(&mut self, waiter: Waiter) {
        self.waiters |= 1 << waiter as u8;
    }

    pub fn wake_all(&mut self, wakers: impl IntoIterator<Item = Waker>) {
        self.wakers.extend(wakers);
    }

    pub fn wakes(&self, waiter: Waiter) -> bool {
        self.waiters & 1 << waiter as u8 != 0
    }

    /// Disputes and hints always come with a refresh.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.waiters == 0 && self.wakers.is_empty() && !self.refreshes_metadata
    }
}
