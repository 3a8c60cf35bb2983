//! Polling a future on a thread that sleeps until it is woken.

use std::cell::Cell;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

use tokio::task::yield_now;

/// A reader yields a few times in a row even with records at hand. Without these polls, a timeout
/// of zero would miss such records.
const POLLS_AFTER_DEADLINE: u32 = 8;

/// Gives `None` if the deadline passes first. It is on the system's clock, which nobody can pause.
pub fn poll_until<F: Future>(
    mut future: Pin<&mut F>,
    deadline: Option<Instant>,
) -> Option<F::Output> {
    let sleeper = Arc::new(Sleeper { thread: thread::current(), is_woken: AtomicBool::new(false) });
    let (waker, mut late_polls) = (Waker::from(sleeper.clone()), 0);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        late_polls += u32::from(deadline.is_some_and(|deadline| Instant::now() >= deadline));
        if late_polls > POLLS_AFTER_DEADLINE || !sleeper.sleep_until(deadline) {
            return None;
        }
    }
}

/// Polls once, for a caller that will poll again without being woken.
#[inline]
pub fn poll_now<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(&PROBE))
}

/// Whether a tokio scheduler is running a task on this thread. A future that yields there is woken
/// only once that task has returned to the scheduler, which a blocked task never does.
pub fn are_yields_held_back() -> bool {
    IS_PROBE_WOKEN.set(false);
    let _ = poll_now(pin!(yield_now()));
    !IS_PROBE_WOKEN.get()
}

struct Sleeper {
    thread: Thread,
    is_woken: AtomicBool,
}

impl Sleeper {
    /// Tells whether it was woken in time.
    fn sleep_until(&self, deadline: Option<Instant>) -> bool {
        while !self.is_woken.swap(false, Ordering::Acquire) {
            match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
                Some(left) if left.is_zero() => return false,
                Some(left) => thread::park_timeout(left),
                None => thread::park(),
            }
        }
        true
    }
}

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::Release);
        self.thread.unpark();
    }
}

/// There is only one, because a scheduler keeps a waker that it holds back unless it is the same as
/// the last. Its list would otherwise grow for as long as a task goes on making blocking calls.
static PROBE: LazyLock<Waker> = LazyLock::new(|| Arc::new(Probe).into());

thread_local! {
    static IS_PROBE_WOKEN: Cell<bool> = const { Cell::new(false) };
}

struct Probe;

impl Wake for Probe {
    fn wake(self: Arc<Self>) {
        IS_PROBE_WOKEN.set(true);
    }
}
