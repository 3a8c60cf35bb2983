//! What waits for a poll, and the count of the messages that have yet to be reported.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Instant;

use super::messages::{Amount, Reports};
use crate::runtime::lock;

#[derive(Default)]
pub(super) struct Inbox {
    queue: Mutex<Queue>,
    changed: Condvar,
    messages: AtomicUsize,
    payload_bytes: AtomicUsize,
}

#[derive(Default)]
struct Queue {
    reports: VecDeque<Reports>,
    /// The lanes whose reports are being served. Other threads leave them alone, to keep their order.
    serving: Vec<(Option<usize>, ThreadId)>,
    sleepers: usize,
}

/// Its messages count until this is dropped, even if a callback panics.
pub(super) struct Serving<'a> {
    inbox: &'a Inbox,
    lane: (Option<usize>, ThreadId),
    charge: Amount,
}

impl Inbox {
    /// The messages whose reports have yet to be served, with the bytes of their payloads.
    #[inline]
    pub fn outstanding(&self) -> Amount {
        let bytes = self.payload_bytes.load(Ordering::Relaxed);
        Amount { messages: self.messages.load(Ordering::Acquire), bytes }
    }

    pub fn is_settled(&self) -> bool {
        self.outstanding().messages == 0
    }

    #[inline]
    pub fn charge(&self, payload_bytes: usize) {
        self.messages.fetch_add(1, Ordering::Relaxed);
        self.payload_bytes.fetch_add(payload_bytes, Ordering::Relaxed);
    }

    pub fn release(&self, charge: Amount) {
        self.payload_bytes.fetch_sub(charge.bytes, Ordering::Relaxed);
        self.messages.fetch_sub(charge.messages, Ordering::Release);
        self.wake();
    }

    pub fn post(&self, reports: Reports) {
        let mut queue = lock(&self.queue);
        queue.reports.push_back(reports);
        self.unlock_and_wake(queue);
    }

    /// Has those who wait check their condition again.
    pub fn wake(&self) {
        self.unlock_and_wake(lock(&self.queue));
    }

    fn unlock_and_wake(&self, queue: MutexGuard<'_, Queue>) {
        let has_sleepers = queue.sleepers > 0;
        drop(queue);
        if has_sleepers {
            self.changed.notify_all();
        }
    }

    pub fn take(&self) -> Option<(Reports, Serving<'_>)> {
        let mut queue = lock(&self.queue);
        let place = queue.next_for_this_thread()?;
        let reports = queue.reports.remove(place)?;
        let (lane, charge) = ((reports.lane, thread::current().id()), reports.messages.charge());
        queue.serving.push(lane);
        Some((reports, Serving { inbox: self, lane, charge }))
    }

    /// Waits for reports that this thread may serve, or until `is_over` holds.
    pub fn wait_for_reports(&self, deadline: Option<Instant>, is_over: impl Fn() -> bool) {
        self.wait(deadline, |queue| queue.next_for_this_thread().is_some() || is_over());
    }

    /// Waits for other threads to serve every report, and tells whether they have.
    pub fn wait_until_settled(&self, deadline: Option<Instant>) -> bool {
        self.wait(deadline, |_| self.is_settled());
        self.is_settled()
    }

    fn wait(&self, deadline: Option<Instant>, is_over: impl Fn(&Queue) -> bool) {
        let mut queue = lock(&self.queue);
        queue.sleepers += 1;
        let goes_on = |queue: &mut Queue| !is_over(queue);
        let mut queue = match deadline.map(|at| at.saturating_duration_since(Instant::now())) {
            Some(left) => {
                let woken = self.changed.wait_timeout_while(queue, left, goes_on);
                woken.unwrap_or_else(PoisonError::into_inner).0
            }
            None => self.changed.wait_while(queue, goes_on).unwrap_or_else(PoisonError::into_inner),
        };
        queue.sleepers -= 1;
    }
}

impl Queue {
    /// A callback that polls is not kept from its own lane, since it may be waiting for room.
    fn next_for_this_thread(&self) -> Option<usize> {
        self.reports.iter().position(|reports| {
            let mut of_its_lane = self.serving.iter().filter(|(lane, _)| *lane == reports.lane);
            of_its_lane.all(|(_, thread)| *thread == thread::current().id())
        })
    }
}

impl Drop for Serving<'_> {
    fn drop(&mut self) {
        let mut queue = lock(&self.inbox.queue);
        if let Some(place) = queue.serving.iter().position(|lane| *lane == self.lane) {
            queue.serving.swap_remove(place);
        }
        drop(queue);
        self.inbox.release(self.charge);
    }
}
