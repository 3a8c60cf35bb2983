//! How fast partitions are written and consumed, and when a group will have caught up.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use gracchus::TopicPartition;

use super::reading::Row;

/// Consumers commit every few seconds, so a rate over a shorter time would jump about.
const WINDOW: Duration = Duration::from_secs(30);
/// Twice the usual interval between commits.
const COMMIT_DELAY: Duration = Duration::from_secs(10);
/// It bounds the samples that a short interval leaves in the window.
const SAMPLE_SPACING: Duration = Duration::from_secs(1);

/// The state of a partition, or of several together. Rates are in offsets a second.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Pace {
    pub lag: Option<i64>,
    pub write_rate: Option<f64>,
    pub read_rate: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CatchUp {
    Unknown,
    /// The lag is not shrinking, but is no more than what is read between commits.
    KeepingUp,
    /// The lag is not shrinking.
    Never,
    InSeconds(u64),
}

impl Pace {
    /// Partitions without a commit are left out, as nothing is known of their reading.
    pub fn total(paces: impl IntoIterator<Item = Self>) -> Self {
        let add = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(|a, b| a + b);
        paces.into_iter().fold(Self::default(), |total, pace| match pace.lag {
            None => total,
            Some(lag) => Self {
                lag: Some(total.lag.unwrap_or(0).saturating_add(lag)),
                write_rate: add(total.write_rate, pace.write_rate),
                read_rate: add(total.read_rate, pace.read_rate),
            },
        })
    }

    pub fn catch_up(&self) -> CatchUp {
        match (self.lag, self.write_rate, self.read_rate) {
            (Some(0), ..) => CatchUp::InSeconds(0),
            (Some(lag), Some(write), Some(read)) if read > write => {
                CatchUp::InSeconds((lag as f64 / (read - write)).ceil() as u64)
            }
            (Some(lag), Some(_), Some(read)) if lag as f64 <= read * COMMIT_DELAY.as_secs_f64() => {
                CatchUp::KeepingUp
            }
            (Some(_), Some(_), Some(_)) => CatchUp::Never,
            _ => CatchUp::Unknown,
        }
    }
}

/// The recent values of an offset, oldest first.
#[derive(Debug, Default)]
struct Samples(VecDeque<(Instant, i64)>);

impl Samples {
    /// `slack` is how far an offset may fall because an earlier one was too high.
    fn rate(&mut self, now: Instant, offset: i64, slack: i64) -> Option<f64> {
        // A reset or a new topic of the same name is no negative rate.
        if self.0.back().is_some_and(|(_, latest)| offset.saturating_add(slack) < *latest) {
            self.0.clear();
        }
        while self.0.get(1).is_some_and(|(time, _)| now - *time >= WINDOW) {
            self.0.pop_front();
        }
        let oldest = self.0.front().copied().filter(|(time, _)| *time < now);
        if self.0.back().is_none_or(|(time, _)| now - *time >= SAMPLE_SPACING) {
            self.0.push_back((now, offset));
        }
        oldest.map(|(time, then)| {
            offset.saturating_sub(then).max(0) as f64 / (now - time).as_secs_f64()
        })
    }
}

/// The ends and the commits of the partitions in the latest reading.
#[derive(Debug, Default)]
pub struct History(BTreeMap<(String, TopicPartition), (Samples, Samples)>);

impl History {
    pub fn record(&mut self, now: Instant, rows: Vec<Row>) -> Vec<(Row, Pace)> {
        let mut earlier = std::mem::take(&mut self.0);
        let paced = rows.into_iter().map(|row| {
            let place = (row.group.clone(), row.partition.clone());
            let (mut ends, mut commits) = earlier.remove(&place).unwrap_or_default();
            let write_rate = row.end.and_then(|offset| ends.rate(now, offset, 0));
            let read_rate = match row.unfinished.zip(row.end) {
                // A share group's start offset trails, so its progress is worked out from its lag.
                // The end is read a moment later, which adds what was written in between.
                Some((lag, end)) => {
                    commits.rate(now, end.saturating_sub(lag), write_rate.unwrap_or(0.0) as i64)
                }
                None => row.committed.and_then(|offset| commits.rate(now, offset, 0)),
            };
            self.0.insert(place, (ends, commits));
            let pace = Pace { lag: row.lag(), write_rate, read_rate };
            (row, pace)
        });
        paced.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes the second, the commit and the end of each reading.
    fn last_pace(readings: impl IntoIterator<Item = (u64, i64, i64)>) -> Pace {
        let (mut history, start) = (History::default(), Instant::now());
        let paces = readings.into_iter().map(|(second, committed, end)| {
            let (group, partition, committed) = ("g".into(), ("t", 0).into(), Some(committed));
            let (end, members) = (Some(end), Vec::new());
            let row = Row { group, partition, committed, end, unfinished: None, members };
            history.record(start + Duration::from_secs(second), vec![row])[0].1
        });
        Vec::from_iter(paces).pop().unwrap()
    }

    #[test]
    fn the_time_to_catch_up_follows_from_both_rates() {
        assert_eq!(last_pace([(0, 0, 1000)]).catch_up(), CatchUp::Unknown);
        let pace = last_pace([(0, 0, 1000), (10, 300, 1100)]);
        assert_eq!(pace, Pace { lag: Some(800), write_rate: Some(10.0), read_rate: Some(30.0) });
        assert_eq!(pace.catch_up(), CatchUp::InSeconds(40));
        assert_eq!(last_pace([(0, 0, 1000), (10, 100, 1100)]).catch_up(), CatchUp::Never);
        assert_eq!(last_pace([(0, 0, 9), (10, 960, 971)]).catch_up(), CatchUp::KeepingUp);
        assert_eq!(last_pace([(0, 7, 7)]).catch_up(), CatchUp::InSeconds(0));
    }

    #[test]
    fn rare_commits_give_a_steady_rate_and_old_ones_are_forgotten() {
        let commit_at = |second: u64| 1_000_000 * second.min(1) as i64 + second as i64 / 5 * 500;
        let pace = last_pace((0..100).step_by(2).map(|at| (at, commit_at(at), 2_000_000)));
        assert_eq!(pace.read_rate, Some(100.0));
    }

    #[test]
    fn a_share_group_reads_as_fast_as_its_lag_says_whatever_its_start_offset() {
        let (mut history, start) = (History::default(), Instant::now());
        let readings = [(0, 1000, 900), (10, 2000, 1400), (20, 3000, 2410), (30, 4000, 4000)];
        let rates = readings.map(|(second, end, lag)| {
            let (group, partition, members) = ("g".into(), ("t", 0).into(), Vec::new());
            let (end, unfinished) = (Some(end), Some(lag));
            let row = Row { group, partition, committed: Some(0), end, unfinished, members };
            history.record(start + Duration::from_secs(second), vec![row])[0].1.read_rate
        });
        // A small step back is an error of measurement, and a large one is a reset.
        assert_eq!(rates, [None, Some(50.0), Some(24.5), None]);
    }

    #[test]
    fn a_commit_that_goes_back_starts_its_rate_afresh() {
        let pace = last_pace([(0, 500, 1000), (2, 0, 1000)]);
        assert_eq!((pace.write_rate, pace.read_rate), (Some(0.0), None));
        assert_eq!(last_pace([(0, 500, 1000), (2, 0, 1000), (4, 20, 1000)]).read_rate, Some(10.0));
    }
}
