//! Finding where a partition's last records begin.
//!
//! Offsets do not count records: transaction markers, aborted records and compaction all take some.
//! So the search reads a *window* of offsets before the end, and counts what would be delivered. If
//! that is too little, it goes on with a window before that one. If it is too much, it stops reading
//! at once, and halves what is left. It keeps a few numbers, however many records it counts.

use std::collections::VecDeque;
use std::ops::Range;

/// If no more records than this are lacking, the response that has them also tells their offsets.
const MAX_REMEMBERED_OFFSETS: i64 = 1 << 16;
/// How much wider the next window is, after one that had few records.
const GROWTH: i64 = 4;

/// The last `count` records before the end of the log, or before `stop` if that comes first.
#[derive(Debug, Clone, Copy)]
pub struct Tail {
    pub count: u64,
    pub stop: Option<i64>,
}

pub struct TailSearch {
    /// The answer is not before this offset.
    floor: i64,
    /// Whether more records than are lacking are known to lie between `floor` and the window's end.
    has_overshot: bool,
    /// How many records are needed besides those after the window.
    lacking: i64,
    window: Range<i64>,
    /// How far the window has been read, and how many records that has shown.
    cursor: i64,
    counted: i64,
    answer: Option<i64>,
}

impl TailSearch {
    pub fn new(Tail { count, stop }: Tail, log: Range<i64>) -> Self {
        let end = log.end.min(stop.unwrap_or(i64::MAX)).max(log.start);
        let lacking = i64::try_from(count).unwrap_or(i64::MAX);
        let mut search = Self {
            floor: log.start,
            has_overshot: false,
            lacking,
            window: end..end,
            cursor: end,
            counted: 0,
            answer: None,
        };
        search.open_window(end, lacking);
        search
    }

    pub fn answer(&self) -> Option<i64> {
        self.answer
    }

    /// The offsets to read next.
    pub fn unread(&self) -> Range<i64> {
        self.cursor..self.window.end
    }

    /// Takes one response. `read` gives each of its records' offsets in order, from the start of
    /// [`unread`](Self::unread), and returns how far it came. It may leave off at that range's end.
    pub fn count(&mut self, read: impl FnOnce(&mut dyn FnMut(i64)) -> i64) {
        let (end, lacking) = (self.window.end, self.lacking);
        let remembered = if lacking <= MAX_REMEMBERED_OFFSETS { lacking as usize } else { 0 };
        let mut last = VecDeque::new();
        self.cursor = read(&mut |offset| {
            if offset < end {
                self.counted += 1;
                last.push_back(offset);
                if last.len() > remembered {
                    last.pop_front();
                }
            }
        });

        let is_read = self.cursor >= end;
        if is_read && last.len() as i64 == lacking {
            self.answer = last.front().copied();
        } else if self.counted > lacking {
            (self.floor, self.has_overshot) = (self.window.start + self.counted - lacking, true);
            self.open_window(end, i64::MAX);
        } else if is_read {
            self.lacking -= self.counted;
            let width = if self.counted >= self.lacking {
                self.lacking.saturating_mul(2)
            } else {
                (end - self.window.start).saturating_mul(GROWTH)
            };
            self.open_window(self.window.start, width);
        }
    }

    fn open_window(&mut self, end: i64, width: i64) {
        let left = end - self.floor;
        if self.lacking == 0 {
            self.answer = Some(end);
        } else if left <= self.lacking {
            self.answer = Some(self.floor);
        } else {
            let widest = if self.has_overshot { left / 2 } else { left };
            self.window = end - width.min(widest).max(self.lacking)..end;
            (self.cursor, self.counted) = (self.window.start, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Searches a log that has records at `runs`. Gives how many lie after the answer, and how many
    /// were read to find it.
    fn search(runs: &[Range<i64>], end: i64, count: u64, per_response: usize) -> (i64, usize) {
        let (mut search, mut read) = (TailSearch::new(Tail { count, stop: None }, 0..end), 0);
        let from = |at: i64| runs.iter().map(move |run| run.start.max(at)..run.end.max(at));
        while search.answer().is_none() {
            let mut rest = from(search.unread().start).flatten();
            let response = Vec::from_iter(rest.by_ref().take(per_response));
            read += response.len();
            search.count(|note| {
                response.iter().copied().for_each(note);
                rest.next().and(response.last()).map_or(end, |last| last + 1)
            });
        }
        (from(search.answer().unwrap()).map(|run| run.end - run.start).sum(), read)
    }

    proptest! {
        #[test]
        fn exactly_the_last_records_follow_the_answer(
            layout in prop::collection::vec((0..300_i64, 0..40_i64), 0..12),
            count in 0..200_u64,
            per_response in 1..100_usize,
        ) {
            let (mut runs, mut end) = (Vec::new(), 0);
            for &(gap, records) in &layout {
                runs.push(end + gap..end + gap + records);
                end += gap + records;
            }
            let all: i64 = layout.iter().map(|(_, records)| records).sum();
            prop_assert_eq!(search(&runs, end, count, per_response).0, all.min(count as i64));
        }
    }

    #[test]
    fn a_log_without_gaps_is_read_once_and_a_short_one_not_at_all() {
        let log = [0..600_000, 600_000..1_000_000];
        assert_eq!(search(&log, 1_000_000, 200_000, 1000), (200_000, 200_000));
        assert_eq!(search(&log, 1_000_000, u64::MAX, 1000), (1_000_000, 0));
    }

    #[test]
    fn a_billion_records_before_a_huge_gap_are_not_read() {
        let log = [0..1_000_000_000, i64::MAX - 3..i64::MAX];
        for count in [10, 100_000] {
            let (found, read) = search(&log, i64::MAX, count, 1000);
            assert_eq!(found, count as i64);
            assert!(read < 40 * count.max(1000) as usize, "{read} for {count}");
        }
    }
}
