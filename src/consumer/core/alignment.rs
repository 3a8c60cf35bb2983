//! Which partitions must wait for slower ones, when a read is aligned or merged by timestamp.
//!
//! The partitions that have more to give stand in a *line*, in the order of their times. The first
//! is never held back, so the line always moves. One that is paused, or has been read to its end,
//! leaves the line, because waiting for it might never end.

use std::collections::BTreeMap;

use super::ownership::{Ownership, PerPartition};
use crate::TopicPartition;
use crate::consumer::config::Config;

/// The time of a partition of which nothing is known yet. Everything waits for it.
const UNKNOWN: i64 = i64::MIN;

pub struct Alignment {
    rule: Rule,
    places: PerPartition<Place>,
    line: BTreeMap<(i64, TopicPartition), Ownership>,
    /// The time of the slowest partition of other consumers, as the application has given it.
    slowest_elsewhere: Option<i64>,
    /// Whether every topic has been looked up.
    knows_partitions: bool,
    /// What [`Alignment::take_movement`] last saw.
    last_front: Option<Front>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    /// A partition's time is the largest that it has delivered. It may be this far ahead.
    Drift(i64),
    /// A partition's time is that of its next record. Only the first in line may deliver.
    Merge,
}

struct Place {
    partition: TopicPartition,
    time: i64,
    is_in_line: bool,
    /// The position at which a merge has seen `time`. It holds even if that data is dropped.
    seen_at: Option<i64>,
}

/// All that decides who is held back.
type Front = (Option<(i64, Ownership)>, Option<i64>, bool);

/// What a partition's place follows from.
#[derive(Clone, Copy)]
pub struct Whereabouts {
    pub position: Option<i64>,
    pub largest_delivered: Option<i64>,
    /// The event time of the next record, if that has been decoded.
    pub next: Option<Option<i64>>,
    pub is_withheld: bool,
    pub is_at_log_end: bool,
}

/// A record without a time goes first, but not before a partition of which nothing is known.
fn merge_time(event_time: Option<i64>) -> i64 {
    event_time.unwrap_or(UNKNOWN).max(UNKNOWN + 1)
}

impl Alignment {
    /// `None` if the read is neither aligned nor merged.
    pub fn new(config: &Config) -> Option<Self> {
        let drift = config.watermarks.as_ref().and_then(|watermarks| watermarks.drift_millis);
        Some(Self {
            rule: if config.merges_by_timestamp { Rule::Merge } else { Rule::Drift(drift?) },
            places: PerPartition::default(),
            line: BTreeMap::new(),
            slowest_elsewhere: None,
            knows_partitions: false,
            last_front: None,
        })
    }

    pub fn add(&mut self, partition: TopicPartition, of: Ownership) {
        self.line.insert((UNKNOWN, partition.clone()), of);
        self.places.insert(of, Place { partition, time: UNKNOWN, is_in_line: true, seen_at: None });
    }

    pub fn remove(&mut self, of: Ownership) {
        if let Some(place) = self.places.remove(of) {
            self.line.remove(&(place.time, place.partition));
        }
    }

    pub fn follow(&mut self, of: Ownership, at: Whereabouts) {
        let place = &mut self.places[of];
        let time = match (self.rule, at.next) {
            (Rule::Drift(_), _) => at.largest_delivered.unwrap_or(UNKNOWN),
            (Rule::Merge, Some(next)) => merge_time(next),
            (Rule::Merge, None) if place.seen_at == at.position => place.time,
            (Rule::Merge, None) => UNKNOWN,
        };
        place.seen_at = at.position;
        // A merge is bounded, so a log that ends before the stop has more to come.
        let is_in_line = !at.is_withheld && (self.rule == Rule::Merge || !at.is_at_log_end);
        if (time, is_in_line) != (place.time, place.is_in_line) {
            let mut key = (place.time, place.partition.clone());
            self.line.remove(&key);
            (place.time, place.is_in_line, key.0) = (time, is_in_line, time);
            self.line.extend(is_in_line.then_some((key, of)));
        }
    }

    pub fn set_knows_partitions(&mut self, knows_partitions: bool) {
        self.knows_partitions = knows_partitions;
    }

    pub fn set_slowest_elsewhere(&mut self, time: Option<i64>) {
        self.slowest_elsewhere = time;
    }

    /// The time of the first in line.
    pub fn slowest(&self) -> Option<i64> {
        let first = self.line.keys().next().map(|(time, _)| *time);
        if self.knows_partitions { first } else { Some(UNKNOWN) }
    }

    pub fn first(&self) -> Option<Ownership> {
        self.line.values().next().copied()
    }

    pub fn time_of(&self, of: Ownership) -> i64 {
        self.places[of].time
    }

    /// Whether the partition waits for others, so that there is no hurry to fetch or decode for it.
    pub fn holds(&self, of: Ownership) -> bool {
        let time = self.places[of].time;
        match self.rule {
            Rule::Drift(drift) => self.drift_limit(of, drift).is_some_and(|limit| time > limit),
            Rule::Merge => time != UNKNOWN && self.first() != Some(of),
        }
    }

    /// How many of the partition's next records, which have these event times, may be handed out.
    pub fn admitted(&self, of: Ownership, times: impl Iterator<Item = Option<i64>>) -> usize {
        let place = &self.places[of];
        match self.rule {
            Rule::Drift(drift) => {
                let Some(limit) = self.drift_limit(of, drift) else { return usize::MAX };
                let mut largest = place.time;
                let is_within = |time: &Option<i64>| {
                    let before = largest;
                    largest = largest.max(time.unwrap_or(UNKNOWN));
                    before <= limit
                };
                times.take_while(is_within).count()
            }
            Rule::Merge if !self.knows_partitions => 0,
            Rule::Merge => {
                let Some((rival_time, rival)) = self.first_other(of) else { return usize::MAX };
                let goes_first =
                    |time: &_| (merge_time(*time), &place.partition) < (*rival_time, rival);
                times.take_while(goes_first).count()
            }
        }
    }

    /// The partitions in line that are not held back.
    pub fn due(&self) -> impl Iterator<Item = Ownership> {
        self.line.values().copied().take_while(|of| !self.holds(*of))
    }

    /// Whether a partition that was held back at the last call may be due now.
    pub fn take_movement(&mut self) -> bool {
        let first = self.line.first_key_value().map(|((time, _), of)| (*time, *of));
        let front = Some((first, self.slowest_elsewhere, self.knows_partitions));
        std::mem::replace(&mut self.last_front, front) != front
    }

    fn drift_limit(&self, of: Ownership, drift: i64) -> Option<i64> {
        let here = self.first_other(of).map(|(time, _)| *time);
        Some(here.into_iter().chain(self.slowest_elsewhere).min()?.saturating_add(drift))
    }

    fn first_other(&self, of: Ownership) -> Option<&(i64, TopicPartition)> {
        self.line.iter().find(|(_, other)| **other != of).map(|(key, _)| key)
    }
}
