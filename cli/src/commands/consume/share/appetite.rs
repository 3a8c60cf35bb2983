//! How many records to acquire at once, so that none waits under lock for a slow reader.
//!
//! A pipe that has room takes a few kilobytes at once, whatever its reader does. More is asked for
//! only once the reader has quickly taken more than a pipe holds.

use std::time::Duration;

use crate::output::PIPE_BUF;

const PIPE_CAPACITY: usize = 64 * 1024;
/// A reader earns one byte ahead for this many that it has taken quickly.
const TAKEN_FOR_ONE_AHEAD: usize = 16;
const QUICK: Duration = Duration::from_millis(50);
const SLOW: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub struct Appetite {
    /// The average in the last batch.
    line_bytes: Option<usize>,
    /// The bytes since either side last paused.
    streak: usize,
    is_reader_slow: bool,
}

impl Appetite {
    /// The first record comes alone, so an output that takes nothing wastes a single delivery.
    pub fn records(&self) -> usize {
        let Some(line_bytes) = self.line_bytes.filter(|_| !self.is_reader_slow) else { return 1 };
        let earned = self.streak.saturating_sub(PIPE_CAPACITY) / TAKEN_FOR_ONE_AHEAD;
        (earned.max(PIPE_BUF) / line_bytes).max(1)
    }

    /// A reader that has kept up with a trickle may not keep up with a backlog.
    pub fn note_batch(&mut self, records: usize, bytes: usize, waited: Duration) {
        self.line_bytes = Some(bytes.div_ceil(records.max(1)).max(1));
        self.streak = if waited < SLOW { self.streak.saturating_add(bytes) } else { bytes };
        self.is_reader_slow &= self.streak <= 2 * PIPE_CAPACITY;
    }

    /// Several records may come from several brokers, and the later ones would find the pipe full.
    /// So a slow reader gets one at a time.
    pub fn note_wait_for_reader(&mut self, waited: Duration) {
        if waited >= QUICK {
            self.streak = 0;
        }
        self.is_reader_slow |= waited >= SLOW;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes lines of 128 bytes without a pause, and gives the largest number that was asked for.
    fn take(appetite: &mut Appetite, bytes: usize) -> usize {
        let (mut taken, mut most) = (0, 0);
        while taken < bytes {
            let records = appetite.records();
            appetite.note_batch(records, records * 128, Duration::ZERO);
            (taken, most) = (taken + records * 128, most.max(records));
        }
        most
    }

    #[test]
    fn a_pipe_that_fills_up_earns_no_more_than_one_write() {
        let mut appetite = Appetite::default();
        assert_eq!(appetite.records(), 1);
        assert_eq!(take(&mut appetite, PIPE_CAPACITY), PIPE_BUF / 128);
        assert!(take(&mut appetite, 2 << 20) > 500);
    }

    #[test]
    fn a_pause_on_either_side_takes_back_what_was_earned() {
        let mut appetite = Appetite::default();
        take(&mut appetite, 2 << 20);
        appetite.note_wait_for_reader(QUICK);
        assert_eq!(appetite.records(), PIPE_BUF / 128);
        take(&mut appetite, 2 << 20);
        appetite.note_batch(1, 128, SLOW);
        assert_eq!(appetite.records(), PIPE_BUF / 128);
    }

    #[test]
    fn a_slow_reader_gets_one_record_at_a_time_until_it_has_emptied_the_pipe_twice() {
        let mut appetite = Appetite::default();
        take(&mut appetite, 2 << 20);
        appetite.note_wait_for_reader(SLOW);
        assert_eq!(take(&mut appetite, 2 * PIPE_CAPACITY), 1);
        assert!(take(&mut appetite, PIPE_CAPACITY) > 1);
    }
}
