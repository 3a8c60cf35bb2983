//! Giving the client's own tasks their turn.
//!
//! While records are waiting, `recv` has no reason to wait, and nor has `send` while there is room.
//! A loop around either that does blocking work would keep a single-threaded runtime to itself, and
//! no heartbeat or commit would be sent.
//!
//! So a busy caller now and then spawns an empty task, the probe. If that has not run by the next
//! check, nothing else has either, and the caller must yield. One who awaits anything else, or whose
//! runtime has an idle worker, is never made to.

use std::pin::pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::task::yield_now;

use crate::runtime::{Task, now};

const CHECK_EVERY: Duration = Duration::from_millis(10);
/// A request takes several turns of the runtime: its timer, its write, and the read of its answer.
const YIELDS_IN_A_ROW: u32 = 4;
/// Reading the clock costs more than handing out a record, so a quick caller skips it this often.
const MAX_CALLS_UNTIMED: u32 = 63;
/// A caller is quick if this long has not passed between two readings.
const QUICK: Duration = Duration::from_micros(200);

#[derive(Default)]
pub(crate) struct Pacer {
    untimed_calls_left: u32,
    untimed_calls: u32,
    yields_left: u32,
    last_reading: Option<Instant>,
    next_check: Option<Instant>,
    probe: Option<Task>,
}

impl Pacer {
    /// Ask before each call's work, and again after each yield.
    #[inline]
    pub(crate) fn must_yield(&mut self, runtime: &Handle) -> bool {
        if self.untimed_calls_left > 0 {
            self.untimed_calls_left -= 1;
            return false;
        }
        self.check(runtime)
    }

    #[cold]
    fn check(&mut self, runtime: &Handle) -> bool {
        if self.yields_left > 0 {
            self.yields_left -= 1;
            return true;
        }
        let now = now();
        let is_quick = self.last_reading.replace(now).is_some_and(|last| now < last + QUICK);
        self.untimed_calls =
            if is_quick { MAX_CALLS_UNTIMED.min(2 * self.untimed_calls + 1) } else { 0 };
        if now >= *self.next_check.get_or_insert(now + CHECK_EVERY) {
            if self.probe.take().is_some_and(|probe| !probe.is_finished()) {
                self.yields_left = YIELDS_IN_A_ROW - 1;
                return true;
            }
            self.probe = Some(Task::spawn(runtime, async {}));
            self.next_check = Some(now + CHECK_EVERY);
        }
        self.untimed_calls_left = self.untimed_calls;
        false
    }
}

/// Unlike waking ourselves, tokio's yield also lets timers and sockets be looked at.
pub(crate) fn yield_to_others<T>(cx: &mut Context<'_>) -> Poll<T> {
    if pin!(yield_now()).poll(cx).is_ready() {
        cx.waker().wake_by_ref();
    }
    Poll::Pending
}
