//! Exponential backoff, and the client's one source of randomness.

use std::sync::Mutex;
use std::time::Duration;

use crate::runtime::lock;

pub(crate) struct Backoff {
    initial: Duration,
    max: Duration,
    rng: Mutex<fastrand::Rng>,
}

impl Backoff {
    pub(crate) fn new(initial: Duration, max: Duration, rng: fastrand::Rng) -> Self {
        Self { initial, max, rng: Mutex::new(rng) }
    }

    /// The wait after a failure that follows `earlier_failures` others. It varies by a fifth
    /// either way, so that clients that failed together do not return together.
    pub(crate) fn delay(&self, earlier_failures: u32) -> Duration {
        let doubled = self.initial.saturating_mul(1 << earlier_failures.min(30));
        doubled.min(self.max).mul_f64(0.8 + 0.4 * self.random(fastrand::Rng::f64))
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
