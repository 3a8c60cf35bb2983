//! Exponential backoff, and the client's one source of randomness.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::policy;
use crate::Error;
use crate::runtime::lock;

/// The waits after a failure that passes within milliseconds are this many times shorter.
const BRIEF_DIVISOR: u32 = 4;

/// When to try again after a failure.
pub(crate) struct RetrySchedule {
    initial: Duration,
    max: Duration,
    rng: fastrand::Rng,
    /// When the latest shared wait of each length ends.
    rounds: BTreeMap<Duration, Instant>,
}

impl RetrySchedule {
    pub(crate) fn new(initial: Duration, max: Duration, rng: fastrand::Rng) -> Self {
        Self { initial, max, rng, rounds: BTreeMap::new() }
    }

    /// The wait after a failure that follows `earlier_failures` others.
    pub(crate) fn delay(&mut self, cause: Option<&Error>, earlier_failures: u32) -> Duration {
        self.vary(self.nominal(cause, earlier_failures))
    }

    /// When to retry a partition. It joins others that are in a wait of the same length, so that
    /// many failing partitions cost one request a round rather than one each.
    pub(crate) fn next_round(
        &mut self,
        cause: Option<&Error>,
        earlier_failures: u32,
        now: Instant,
    ) -> Instant {
        let length = self.nominal(cause, earlier_failures);
        let under_way = self.rounds.get(&length).copied().filter(|end| *end > now);
        let end = under_way.unwrap_or_else(|| now + self.vary(length));
        self.rounds.insert(length, end);
        end
    }

    pub(crate) fn random_index(&mut self) -> usize {
        self.rng.u32(..) as usize
    }

    /// By a fifth either way, so that clients that failed together do not return together.
    fn vary(&mut self, length: Duration) -> Duration {
        length.mul_f64(0.8 + 0.4 * self.rng.f64())
    }

    fn nominal(&self, cause: Option<&Error>, earlier_failures: u32) -> Duration {
        let usual = self.initial.saturating_mul(1 << earlier_failures.min(30)).min(self.max);
        if cause.is_some_and(policy::is_brief) { usual / BRIEF_DIVISOR } else { usual }
    }
}

/// The schedule that a client's tasks share.
pub(crate) struct Backoff(Mutex<RetrySchedule>);

impl Backoff {
    pub(crate) fn new(initial: Duration, max: Duration, rng: fastrand::Rng) -> Self {
        Self(Mutex::new(RetrySchedule::new(initial, max, rng)))
    }

    /// The wait after a failure that follows `earlier_failures` others.
    pub(crate) fn delay(&self, earlier_failures: u32) -> Duration {
        lock(&self.0).delay(None, earlier_failures)
    }

    /// Like `delay`, where the cause is at hand.
    pub(crate) fn delay_after(&self, cause: &Error, earlier_failures: u32) -> Duration {
        lock(&self.0).delay(Some(cause), earlier_failures)
    }

    /// A schedule of the caller's own, which needs no lock. The client's seed still decides it.
    pub(crate) fn fork(&self) -> RetrySchedule {
        let mut shared = lock(&self.0);
        RetrySchedule::new(shared.initial, shared.max, shared.rng.fork())
    }

    pub(crate) fn random<T>(&self, draw: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        draw(&mut lock(&self.0).rng)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_maximum_with_jitter() {
        let millis = Duration::from_millis;
        let backoff = Backoff::new(millis(100), millis(1000), fastrand::Rng::with_seed(1));
        for (failures, middle) in [(0, 100), (1, 200), (3, 800), (4, 1000), (u32::MAX, 1000)] {
            let delays: Vec<_> = (0..50).map(|_| backoff.delay(failures)).collect();
            let allowed = millis(middle * 8 / 10)..=millis(middle * 12 / 10);
            assert!(delays.iter().all(|delay| allowed.contains(delay)), "{delays:?}");
            assert!(delays.iter().any(|delay| *delay != delays[0]));
        }
    }
}
