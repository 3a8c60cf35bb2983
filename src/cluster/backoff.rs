//! Exponential backoff, and the client's one source of randomness.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::runtime::lock;

pub(crate) struct Backoff {
    initial: Duration,
    max: Duration,
    rng: Mutex<fastrand::Rng>,
    /// When the latest shared wait of each length ends.
    rounds: Mutex<BTreeMap<Duration, Instant>>,
}

impl Backoff {
    pub(crate) fn new(initial: Duration, max: Duration, rng: fastrand::Rng) -> Self {
        Self { initial, max, rng: Mutex::new(rng), rounds: Mutex::default() }
    }

    /// The wait after a failure that follows `earlier_failures` others. It varies by a fifth
    /// either way, so that clients that failed together do not return together.
    pub(crate) fn delay(&self, earlier_failures: u32) -> Duration {
        self.nominal(earlier_failures).mul_f64(0.8 + 0.4 * self.random(fastrand::Rng::f64))
    }

    /// When to retry a partition. It joins others that are in a wait of the same length, so that
    /// many failing partitions cost one request a round rather than one each.
    pub(crate) fn next_round(&self, earlier_failures: u32, now: Instant) -> Instant {
        let mut rounds = lock(&self.rounds);
        let round = rounds.entry(self.nominal(earlier_failures)).or_insert(now);
        if *round <= now {
            *round = now + self.delay(earlier_failures);
        }
        *round
    }

    fn nominal(&self, earlier_failures: u32) -> Duration {
        self.initial.saturating_mul(1 << earlier_failures.min(30)).min(self.max)
    }

    pub(crate) fn random<T>(&self, draw: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        draw(&mut lock(&self.rng))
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
