//! How long a connection has had no request. Load balancers drop idle ones without a word.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::runtime::{lock, now, sleep_until};

pub(super) struct Activity {
    max_idle: Option<Duration>,
    state: Mutex<State>,
}

struct State {
    requests: usize,
    last_ended: Instant,
}

/// Keeps its connection from being idle, from when a request is queued until it has ended.
pub(super) struct InUse(Arc<Activity>);

impl Activity {
    pub(super) fn new(max_idle: Option<Duration>) -> Arc<Self> {
        Arc::new(Self { max_idle, state: Mutex::new(State { requests: 0, last_ended: now() }) })
    }

    pub(super) fn begin(self: &Arc<Self>) -> InUse {
        lock(&self.state).requests += 1;
        InUse(self.clone())
    }

    /// Callers ask this too, since the connection's task may not have run for a long time.
    pub(super) fn has_idled_too_long(&self) -> bool {
        self.soonest_end().is_some_and(|end| end <= now())
    }

    pub(super) async fn idled_too_long(&self) {
        while !self.has_idled_too_long() {
            sleep_until(self.soonest_end()).await;
        }
    }

    fn soonest_end(&self) -> Option<Instant> {
        let (max_idle, state) = (self.max_idle?, lock(&self.state));
        Some(if state.requests == 0 { state.last_ended } else { now() } + max_idle)
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        *state = State { requests: state.requests - 1, last_ended: now() };
    }
}
