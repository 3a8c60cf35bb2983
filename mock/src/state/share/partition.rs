//! One share group's progress in one partition.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::time::Instant;

use super::ShareState;

#[derive(Debug)]
pub(super) struct Lock {
    pub member: Arc<str>,
    pub expires: Instant,
}

/// An offset that has been acquired at least once.
#[derive(Debug)]
pub(super) struct Delivery {
    pub state: ShareState,
    pub count: i16,
    /// There is one while the state is `Acquired`.
    pub lock: Option<Lock>,
    /// The first offset and the length of the range in which it was first acquired.
    pub range: (i64, i64),
}

impl Delivery {
    pub fn is_finished(&self) -> bool {
        !matches!(self.state, ShareState::Available | ShareState::Acquired)
    }

    /// Returns whether the record is now a dead letter.
    pub fn unlock(&mut self, state: ShareState, delivery_limit: i16) -> bool {
        let is_exhausted = state == ShareState::Available && self.count >= delivery_limit;
        self.state = if is_exhausted { ShareState::OutOfDeliveries } else { state };
        self.lock = None;
        is_exhausted || state == ShareState::Rejected
    }
}

#[derive(Debug)]
pub(crate) struct SharePartition {
    /// Every offset below this is finished.
    pub(super) start: i64,
    /// No offset from this on has been acquired.
    pub(super) end: i64,
    /// Those below the start are kept for tests to see.
    pub(super) deliveries: BTreeMap<i64, Delivery>,
    /// Kafka stores the state when a lock first ends, and until then cannot describe it.
    pub(super) is_stored: bool,
    leader_epoch: i32,
    next_expiry: Option<Instant>,
}

impl SharePartition {
    pub fn new(start: i64, leader_epoch: i32) -> Self {
        Self {
            start,
            end: start,
            deliveries: BTreeMap::new(),
            is_stored: false,
            leader_epoch,
            next_expiry: None,
        }
    }

    pub fn start(&self) -> i64 {
        self.start
    }

    pub fn is_stored(&self) -> bool {
        self.is_stored
    }

    pub fn next_expiry(&self) -> Option<Instant> {
        self.next_expiry
    }

    /// How many offsets below `log_end` are not finished.
    pub fn lag(&self, log_end: i64) -> i64 {
        let finished = self.in_flight().filter(|(_, it)| it.is_finished()).count();
        (log_end - self.start - finished as i64).max(0)
    }

    pub(super) fn in_flight(&self) -> impl Iterator<Item = (i64, &Delivery)> {
        self.deliveries.range(self.start..).map(|(offset, delivery)| (*offset, delivery))
    }

    /// Follows every change to the deliveries.
    pub(super) fn settle(&mut self) {
        let unfinished = self.in_flight().find(|(_, it)| !it.is_finished());
        self.start = unfinished.map_or(self.end, |(offset, _)| offset);
        self.next_expiry =
            self.in_flight().filter_map(|(_, it)| Some(it.lock.as_ref()?.expires)).min();
    }

    /// Ends some locks, and returns the offsets that have run out of deliveries by it.
    pub(super) fn release(&mut self, ends: impl Fn(&Lock) -> bool, limit: i16) -> Vec<i64> {
        let mut exhausted = Vec::new();
        for (&offset, delivery) in self.deliveries.range_mut(self.start..) {
            if delivery.lock.as_ref().is_some_and(&ends) {
                self.is_stored = true;
                exhausted.extend(delivery.unlock(ShareState::Available, limit).then_some(offset));
            }
        }
        self.settle();
        exhausted
    }

    /// Returns whether the leader's epoch has changed.
    pub(super) fn follow_leader(&mut self, epoch: i32) -> bool {
        let has_changed = std::mem::replace(&mut self.leader_epoch, epoch) != epoch;
        if has_changed {
            self.forget_locks();
        }
        has_changed
    }

    /// Kafka does not store an acquisition, so the delivery is not counted either.
    pub(super) fn forget_locks(&mut self) {
        for (_, delivery) in self.deliveries.range_mut(self.start..) {
            if delivery.lock.take().is_some() {
                delivery.state = ShareState::Available;
                delivery.count -= 1;
            }
        }
        self.settle();
    }

    /// Kafka notices that records were deleted only when it tries to read one.
    pub(super) fn follow_log_start(&mut self, log_start: i64) {
        if self.start < log_start && self.next_available() < log_start {
            self.skip_to(log_start);
        }
    }

    pub(super) fn next_available(&self) -> i64 {
        let available = self.in_flight().find(|(_, it)| it.state == ShareState::Available);
        available.map_or(self.end, |(offset, _)| offset)
    }

    /// Has the group start afresh at `offset`.
    pub fn reset(&mut self, offset: i64) {
        self.deliveries.split_off(&offset);
        (self.end, self.is_stored) = (offset, true);
        self.skip_to(offset);
    }

    fn skip_to(&mut self, offset: i64) {
        for (_, delivery) in self.deliveries.range_mut(self.start.min(offset)..offset) {
            if !delivery.is_finished() {
                (delivery.state, delivery.lock) = (ShareState::Skipped, None);
            }
        }
        (self.start, self.end) = (offset, self.end.max(offset));
        self.settle();
    }
}
