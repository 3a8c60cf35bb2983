//! How many records to acquire for an application that takes them one at a time.
//!
//! It gets one for each request until it has shown itself to be quick. The number then grows
//! slowly, and falls at once, because a record that is acquired in vain has spent a delivery.

use std::time::{Duration, Instant};

/// No more records are acquired than the application starts in this time.
const HORIZON: Duration = Duration::from_millis(50);
/// It earns one record ahead for this many that it has taken quickly.
const TAKEN_FOR_ONE_AHEAD: usize = 16;

/// Offsets without a record earn up to this many, or a compacted log would be crossed one at a time.
const MOST_FOR_GAPS: usize = 8;

#[derive(Default)]
pub struct Pace {
    streak: usize,
    round: Option<Round>,
}

/// From when the application got records until it has run out of them.
struct Round {
    began: Instant,
    taken: usize,
    gaps: usize,
}

impl Pace {
    pub fn begin_round(&mut self, now: Instant) {
        self.round.get_or_insert(Round { began: now, taken: 0, gaps: 0 });
    }

    #[inline]
    pub fn count(&mut self, taken: usize, gaps: usize) {
        if let Some(round) = &mut self.round {
            round.taken = round.taken.saturating_add(taken);
            round.gaps = round.gaps.saturating_add(gaps);
        }
    }

    /// Gives how many records to acquire, up to `most`.
    pub fn end_round(&mut self, now: Instant, most: usize) -> usize {
        if let Some(Round { began, taken, gaps }) = self.round.take() {
            let busy = now.saturating_duration_since(began).as_nanos().max(1);
            let in_horizon = HORIZON.as_nanos() * taken.saturating_add(gaps) as u128 / busy;
            let limit = (in_horizon.min(most as u128) as usize).saturating_mul(TAKEN_FOR_ONE_AHEAD);
            let earned = self.streak.saturating_add(taken);
            let with_gaps = earned.saturating_add(gaps).min(MOST_FOR_GAPS * TAKEN_FOR_ONE_AHEAD);
            self.streak = earned.max(with_gaps).min(limit);
        }
        (self.streak / TAKEN_FOR_ONE_AHEAD).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::start;

    /// Gives the number to acquire after each round.
    fn run(pace: &mut Pace, rounds: usize, each_takes: Duration) -> Vec<usize> {
        let (mut now, mut acquired) = (start(), pace.end_round(start(), 500));
        let round = |_| {
            pace.begin_round(now);
            pace.count(acquired, 0);
            now += each_takes * acquired as u32;
            acquired = pace.end_round(now, 500);
            acquired
        };
        (0..rounds).map(round).collect()
    }

    #[test]
    fn a_slow_application_never_gets_a_record_ahead() {
        assert_eq!(run(&mut Pace::default(), 200, Duration::from_millis(30)), [1; 200]);
    }

    #[test]
    fn a_quick_one_earns_what_it_starts_within_the_horizon() {
        let acquired = run(&mut Pace::default(), 200, Duration::from_millis(1));
        assert_eq!((&acquired[..31], acquired[199]), (&[1; 31][..], 50));
        assert_eq!(run(&mut Pace::default(), 200, Duration::ZERO)[199], 500);
    }

    #[test]
    fn gaps_say_little_of_the_application() {
        let (mut pace, now) = (Pace::default(), start());
        pace.begin_round(now);
        pace.count(0, 1_000_000);
        assert_eq!(pace.end_round(now, 500), 8);
    }

    #[test]
    fn one_slow_round_takes_it_all_back() {
        let mut pace = Pace::default();
        run(&mut pace, 200, Duration::ZERO);
        assert_eq!(run(&mut pace, 1, Duration::from_secs(1)), [1]);
        assert_eq!(run(&mut pace, 20, Duration::ZERO), [1; 20]);
    }
}
