//! What the handles and the tasks of one cluster have in common.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::sync::futures::Notified;
use tokio::time::Instant;

use crate::fault::Reaction;
use crate::state::State;
use crate::state::faults::Faults;
use crate::{Api, Request, Versions, batch};

const REMEMBERED_REQUESTS: usize = 10_000;

#[derive(Debug)]
pub(crate) struct Shared {
    pub versions: Versions,
    /// Apart from the state, because conditions are the test's code and may use the cluster.
    pub faults: Mutex<Faults>,
    pub requests: Mutex<VecDeque<Request>>,
    state: Mutex<State>,
    /// Not a `watch` channel, which wakes its receivers in random order.
    changed: Notify,
    /// One moment by tokio's clock, and in milliseconds since 1970.
    began: (Instant, i64),
}

impl Shared {
    pub fn new(versions: Versions, state: State) -> Self {
        Self {
            versions,
            faults: Mutex::default(),
            requests: Mutex::default(),
            state: Mutex::new(state),
            changed: Notify::new(),
            began: (Instant::now(), batch::now()),
        }
    }

    /// For reads, and for writes that no held request waits for.
    pub fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        // No task watches the timeouts, so whoever looks first plays them out.
        if state.expire_transactions(Instant::now) | state.expire_share_locks(Instant::now) {
            self.changed.notify_waiters();
        }
        state
    }

    /// Changes the state, and has held requests look at it again.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.changed.notify_waiters();
        result
    }

    /// Completes at the first change after this call, even if it is awaited later.
    pub fn next_change(&self) -> Notified<'_> {
        self.changed.notified()
    }

    /// Kafka serves telemetry only if it has a plugin to export it, and we only once a test subscribes.
    pub fn served(&self) -> impl Iterator<Item = (Api, RangeInclusive<i16>)> + use<> {
        let state = lock(&self.state);
        let (has_exporter, limits) = (state.telemetry.has_exporter(), state.version_limits.clone());
        self.versions.served().filter_map(move |(api, all)| {
            let is_telemetry = matches!(api, Api::GetTelemetrySubscriptions | Api::PushTelemetry);
            let limit = limits.get(&api).unwrap_or(&all);
            let versions = *all.start().max(limit.start())..=*all.end().min(limit.end());
            (!versions.is_empty() && (has_exporter || !is_telemetry)).then_some((api, versions))
        })
    }

    /// In milliseconds since 1970. These move with tokio's clock, so that a test can skip days.
    pub fn timestamp(&self, moment: Instant) -> i64 {
        self.began.1.saturating_add((moment - self.began.0).as_millis() as i64)
    }

    pub fn round_trip_time(&self, broker: i32) -> Duration {
        lock(&self.state).brokers.get(broker).round_trip_time
    }

    /// Logs a request, and says how to treat it.
    pub fn admit(&self, request: Request) -> Reaction {
        let reaction = lock(&self.faults).react_to(&request);
        let mut requests = lock(&self.requests);
        if requests.len() == REMEMBERED_REQUESTS {
            requests.pop_front();
        }
        requests.push_back(request);
        reaction
    }
}

/// Misuse panics under a lock, before it changes anything, and the cluster must still shut down.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
