//! The one place where a transition's effects become wake-ups.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Wake, Waker};

use tokio::sync::Notify;

use crate::consumer::core::{Effects, Waiter};

/// The first three wake one task each, and are remembered if it is busy. The others wake all who
/// wait at that moment, so call `notified` on them before looking at the state.
#[derive(Default)]
pub struct Wakeups {
    pub positions: Notify,
    pub committer: Notify,
    pub member: Notify,
    pub fetchers: Notify,
    pub watchers: Notify,
    pub holders: Holders,
    memory_freed: Arc<MemoryFreed>,
}

#[derive(Default)]
struct MemoryFreed(Notify);

impl Wakeups {
    pub fn memory_freed(&self) -> &Notify {
        &self.memory_freed.0
    }

    /// Records are dropped without the lock, so the budget has a waker of its own.
    pub(super) fn on_freeing(&self) -> Waker {
        self.memory_freed.clone().into()
    }

    pub(super) fn wake(&self, effects: Effects) {
        for waiter in effects.waiters() {
            match waiter {
                Waiter::Positions => self.positions.notify_one(),
                Waiter::Committer => self.committer.notify_one(),
                Waiter::Member => self.member.notify_one(),
                Waiter::Fetchers => self.fetchers.notify_waiters(),
                Waiter::Watchers => self.watchers.notify_waiters(),
                Waiter::Holders => self.holders.wake(),
            }
        }
        effects.into_wakers().into_iter().for_each(Waker::wake);
    }
}

impl Wake for MemoryFreed {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.notify_waiters();
    }
}

/// Wakes those who hold records. A `watch` channel would do so in a random order, which no seed
/// replays.
#[derive(Default)]
pub struct Holders {
    count: AtomicU64,
    notify: Notify,
}

impl Holders {
    /// How often they have been woken.
    pub fn count(&self) -> u64 {
        self.count.load(Ordering::SeqCst)
    }

    /// Waits until the count is no longer `seen`, and gives it.
    pub async fn woken_since(&self, seen: u64) -> u64 {
        loop {
            let woken = self.notify.notified();
            match self.count() {
                count if count != seen => return count,
                _ => woken.await,
            }
        }
    }

    fn wake(&self) {
        self.count.fetch_add(1, Ordering::SeqCst);
        self.notify.notify_waiters();
    }
}
