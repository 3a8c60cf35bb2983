//! Kerberos's times, which are those of the wall clock.

use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

const MICROS_PER_SECOND: i64 = 1_000_000;

/// Seconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(pub i64);

/// The time in a request, by which its receiver tells it from a replay.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp {
    pub time: Time,
    pub micros: i64,
}

/// This machine's clock, corrected by the seconds that `kinit` found the KDC's to be ahead.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Clock {
    pub offset: i32,
}

impl Clock {
    pub fn micros(self) -> i64 {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        since_1970.as_micros() as i64 + i64::from(self.offset) * MICROS_PER_SECOND
    }

    pub fn now(self) -> Time {
        Time(self.micros() / MICROS_PER_SECOND)
    }

    pub fn micros_until(self, time: Time) -> i64 {
        time.0 * MICROS_PER_SECOND - self.micros()
    }

    /// No two stamps of a process are equal, since a broker may take the second for a replay.
    pub fn stamp(self) -> Stamp {
        static LAST: Mutex<i64> = Mutex::new(0);
        let mut last = LAST.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        *last = after(*last, Self::default().micros());
        let seconds = *last / MICROS_PER_SECOND + i64::from(self.offset);
        Stamp { time: Time(seconds), micros: *last % MICROS_PER_SECOND }
    }
}

/// A clock that was set back is followed, or else the stamps would stay in the future.
fn after(last: i64, now: i64) -> i64 {
    if (0..MICROS_PER_SECOND).contains(&(last - now)) { last + 1 } else { now }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn stamps_that_are_taken_at_once_all_differ() {
        let take = || Vec::from_iter((0..5000).map(|_| Clock::default().stamp()));
        let threads = [(); 4].map(|()| std::thread::spawn(take));
        let stamps = BTreeSet::from_iter(threads.into_iter().flat_map(|it| it.join().unwrap()));
        assert_eq!(stamps.len(), 20_000);
    }

    #[test]
    fn stamps_follow_a_clock_that_is_set_back() {
        assert_eq!([after(7, 7), after(8, 7), after(8, 20), after(9_000_000, 7)], [8, 9, 20, 7]);
    }
}
