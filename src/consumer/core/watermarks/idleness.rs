//! Telling a partition that has nothing from one that cannot be heard.
//!
//! Only a broker's answers make a partition idle, and it stays idle only while they keep coming. No
//! timer is needed for that: the watermark moves on by what some fetch has brought, so it is enough
//! to look at the partitions whenever one is answered.

use std::time::{Duration, Instant};

use super::WatermarkTracker;
use crate::consumer::core::ownership::Ownership;

/// A check looks at every partition, so a busy broker's answers do not each bring one.
const CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// A stretch of time in which the broker has had nothing more for a partition.
#[derive(Clone, Copy)]
pub(super) struct Silence {
    since: Instant,
    confirmed_at: Instant,
    /// Whether it has lasted for the timeout, and was confirmed lately.
    makes_idle: bool,
}

impl WatermarkTracker {
    /// Tells whether this answer of `broker` is to bring a check.
    pub fn begin_idleness_check(&mut self, broker: i32, now: Instant) -> bool {
        let is_due = self.settings.idle_after.is_some()
            && self.next_checks.get(&broker).is_none_or(|at| now >= *at);
        if is_due {
            self.next_checks.insert(broker, now + CHECK_INTERVAL);
        }
        is_due
    }

    /// The broker has just said that the partition has no lag, which it may have seen at any time
    /// since it was asked.
    pub fn confirm_silence(&mut self, of: Ownership, asked_at: Instant, now: Instant) {
        let silence = &mut self.partitions[of].silence;
        let since = silence.map_or(now, |silence| silence.since);
        let makes_idle = self.settings.idle_after.is_some_and(|timeout| now - since >= timeout);
        *silence = Some(Silence { since, confirmed_at: asked_at, makes_idle });
    }

    /// The partition is not idle until its silence is confirmed again, unless that was done lately.
    pub fn doubt_silence(&mut self, of: Ownership, patience: Duration, now: Instant) {
        if let Some(silence) = &mut self.partitions[of].silence {
            silence.makes_idle &= now - silence.confirmed_at <= patience;
        }
    }

    /// The partition has a lag, or nobody can tell. Its timeout begins anew.
    pub fn end_silence(&mut self, of: Ownership) {
        self.partitions[of].silence = None;
    }

    pub fn is_silent(&self, of: Ownership) -> bool {
        self.partitions[of].silence.is_some()
    }

    pub fn is_idle(&self, of: Ownership) -> bool {
        let times = &self.partitions[of];
        times.silence.is_some_and(|it| it.makes_idle) && times.before_unfinished.is_empty()
    }
}
