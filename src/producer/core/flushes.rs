//! The callers who wait for the batches that were there when they came.

use std::collections::BTreeMap;
use std::task::Waker;

use super::effects::Effects;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flush {
    /// The serial number of the first batch that it does not wait for.
    until: u64,
    number: u64,
}

#[derive(Default)]
pub struct Flushes {
    waiting: BTreeMap<Flush, Option<Waker>>,
    last_number: u64,
}

impl Flushes {
    pub fn begin(&mut self, until: u64) -> Flush {
        self.last_number += 1;
        let flush = Flush { until, number: self.last_number };
        self.waiting.insert(flush, None);
        flush
    }

    /// Tells whether it has ended, and keeps `waker` if not.
    pub fn poll(&mut self, flush: Flush, waker: &Waker, effects: &mut Effects) -> bool {
        self.waiting.get_mut(&flush).map(|parked| effects.park(parked, waker)).is_none()
    }

    pub fn cancel(&mut self, flush: Flush, effects: &mut Effects) {
        if let Some(mut parked) = self.waiting.remove(&flush) {
            effects.wake_parked(&mut parked);
        }
    }

    pub fn has_waiters(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Ends those that wait for no batch from the serial number `oldest` on.
    pub fn end_before(&mut self, oldest: u64, effects: &mut Effects) {
        while let Some(first) = self.waiting.first_entry().filter(|it| it.key().until <= oldest) {
            effects.wake_parked(&mut first.remove());
        }
    }
}
