//! How often, and after how long, a failed record is tried again.

use std::time::Duration;

use crate::runtime::FOREVER;

/// When a record that has failed is tried again. Its key waits meanwhile, and other keys go on.
///
/// ```
/// use gracchus::process::Retry;
/// use std::time::Duration;
///
/// let five_times = Retry::exponential(5);
/// let patiently = Retry::forever().backoff(Duration::from_secs(1), Duration::from_secs(60));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Retry {
    /// `None` means no limit.
    retries: Option<u32>,
    initial: Duration,
    max: Duration,
}

impl Retry {
    /// The first failure is final. This is the default.
    pub fn never() -> Self {
        Self::exponential(0)
    }

    /// Up to so many more tries after the first. The wait doubles from 100 ms up to 30 s.
    pub fn exponential(retries: u32) -> Self {
        let (initial, max) = (Duration::from_millis(100), Duration::from_secs(30));
        Self { retries: Some(retries), initial, max }
    }

    /// Like [`exponential`](Self::exponential), without a limit. Only a
    /// [permanent](super::Failure::permanent) failure is then final.
    pub fn forever() -> Self {
        Self { retries: None, ..Self::never() }
    }

    /// Has the wait double from `initial` up to `max` instead. Each wait varies by a fifth, and is a
    /// millisecond at least.
    pub fn backoff(self, initial: Duration, max: Duration) -> Self {
        let initial = initial.clamp(Duration::from_millis(1), FOREVER);
        Self { initial, max: max.clamp(initial, FOREVER), ..self }
    }

    /// The wait after so many tries, or `None` if that was the last. `seed` keeps records that have
    /// failed together from coming back together.
    pub(super) fn delay(&self, attempts: u32, seed: u64) -> Option<Duration> {
        if self.retries.is_some_and(|retries| attempts > retries) {
            return None;
        }
        let doubled = self.initial.saturating_mul(2_u32.saturating_pow(attempts.saturating_sub(1)));
        let variation = fastrand::Rng::with_seed(seed ^ (u64::from(attempts) << 32)).f64();
        Some(doubled.min(self.max).mul_f64(0.8 + 0.4 * variation))
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self::never()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_its_limit_and_the_tries_end() {
        for (attempts, millis) in [(1, 100.0), (2, 200.0), (5, 1600.0), (u32::MAX, 30_000.0)] {
            let waited = Retry::forever().delay(attempts, 7).unwrap().as_secs_f64() * 1000.0;
            assert!((0.8..=1.2).contains(&(waited / millis)), "{waited} after {attempts}");
        }
        assert!(Retry::exponential(5).delay(5, 7).is_some());
        assert_eq!(Retry::exponential(5).delay(6, 7), None);
        assert_eq!(Retry::never().delay(1, 7), None);
        assert!(Retry::forever().backoff(Duration::MAX, Duration::ZERO).delay(99, 7).is_some());
    }
}
