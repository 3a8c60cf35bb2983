//! How long the application has been on the same record, and how long it has not polled.
//!
//! It looks now and then and compares, so that no record pays for reading the clock.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::ownership::Ownership;

/// The first record of a partition that the application has not finished. No commit can pass it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Unfinished {
    offset: i64,
    age: Duration,
}

impl Unfinished {
    /// The record's offset. For a batch from a poll, it is where the batch begins.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// For how long it has been the first, to about a second. The time that it spent behind
    /// earlier records does not count, so a slow partition is not taken for a stuck one.
    pub fn age(&self) -> Duration {
        self.age
    }
}

/// A record's offset, and a number that tells it from an earlier delivery of that offset.
pub type Head = (i64, u64);

#[derive(Default)]
pub struct Watchdog {
    heads: BTreeMap<Ownership, Sighting>,
    polls: u64,
    /// `None` while the application has no reason to poll.
    last_poll: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Sighting {
    head: Head,
    since: Instant,
    is_reported: bool,
}

impl Watchdog {
    /// Takes the first unfinished record of each partition that has one. It gives the partitions
    /// whose record has just reached the age of `limit`.
    pub fn observe_heads(
        &mut self,
        heads: impl IntoIterator<Item = (Ownership, Head)>,
        limit: Duration,
        now: Instant,
    ) -> Vec<Ownership> {
        let (before, mut newly_stuck) = (std::mem::take(&mut self.heads), Vec::new());
        for (of, head) in heads {
            let same = before.get(&of).filter(|seen| seen.head == head).copied();
            let mut seen = same.unwrap_or(Sighting { head, since: now, is_reported: false });
            if now >= seen.since + limit && !std::mem::replace(&mut seen.is_reported, true) {
                newly_stuck.push(of);
            }
            self.heads.insert(of, seen);
        }
        newly_stuck
    }

    /// Times each partition's first unfinished record anew.
    pub fn restart(&mut self, now: Instant) {
        self.heads.values_mut().for_each(|seen| seen.since = now);
    }

    /// Takes the application's count of polls, and whether it has any reason to poll.
    pub fn observe_polls(&mut self, polls: u64, is_poll_due: bool, now: Instant) {
        let unchanged = self.last_poll.filter(|_| polls == self.polls);
        (self.polls, self.last_poll) = (polls, is_poll_due.then(|| unchanged.unwrap_or(now)));
    }

    pub fn unfinished(&self, of: Ownership, head: Head, now: Instant) -> Unfinished {
        let seen = self.heads.get(&of).filter(|seen| seen.head == head);
        let age = seen.map_or(Duration::ZERO, |seen| now.saturating_duration_since(seen.since));
        Unfinished { offset: head.0, age }
    }

    pub fn since_last_poll(&self, now: Instant) -> Duration {
        self.last_poll.map_or(Duration::ZERO, |last| now.saturating_duration_since(last))
    }

    pub fn is_timing_anything(&self) -> bool {
        self.last_poll.is_some() || !self.heads.is_empty()
    }
}
