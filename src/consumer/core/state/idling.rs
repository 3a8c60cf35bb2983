//! Deciding by the brokers' answers which partitions are idle.

use std::time::{Duration, Instant};

use super::State;
use crate::consumer::core::ownership::Ownership;

/// How much longer than `fetch_max_wait` a broker may take to answer, and still count as well.
const ANSWER_SLACK: Duration = Duration::from_secs(1);

impl State {
    /// The records of an open transaction count as lag, since they may yet be delivered.
    pub(super) fn has_no_lag(&self, of: Ownership) -> bool {
        let end = self.prefetch.confirmed_end(of, false);
        end.is_some()
            && self.subscriptions[of].position().map(|at| at.offset) >= end
            && self.view().is_fetchable(of)
            && !self.routing[of].health().has_failed()
    }

    /// A fetch has been answered. `is_telling` is false if the answer says nothing of any partition.
    pub(super) fn check_idleness(
        &mut self,
        broker: i32,
        asked_at: Instant,
        is_telling: bool,
        now: Instant,
    ) {
        if !self.watermarks.as_mut().is_some_and(|it| it.begin_idleness_check(broker, now)) {
            return;
        }
        let patience = self.patience();
        for of in self.ownerships() {
            let is_from_leader = self.routing[of].leader() == Some(broker);
            if is_telling && is_from_leader && self.prefetch.is_in_fetches_of(of, broker) {
                self.hear_from_leader(of, self.has_no_lag(of), asked_at, now);
            } else {
                self.watermarks.iter_mut().for_each(|it| it.doubt_silence(of, patience, now));
                self.follow_watermark(of);
            }
        }
    }

    /// A follower that is cut off from its leader has no lag either, so its word is not enough.
    pub(super) fn is_silent_on_follower(&self, of: Ownership) -> bool {
        self.config.watermarks.as_ref().is_some_and(|it| it.idle_after.is_some())
            && self.routing[of].preferred_replica().is_some()
            && self.has_no_lag(of)
    }

    /// The partition's leader has been asked for the end of its log.
    pub(super) fn check_follower(
        &mut self,
        of: Ownership,
        end: i64,
        asked_at: Instant,
        now: Instant,
    ) {
        if self.is_silent_on_follower(of) {
            let is_at_end = self.subscriptions[of].position().is_some_and(|at| at.offset >= end);
            self.hear_from_leader(of, is_at_end, asked_at, now);
        }
    }

    fn hear_from_leader(
        &mut self,
        of: Ownership,
        has_no_lag: bool,
        asked_at: Instant,
        now: Instant,
    ) {
        // If the answer was slow, producers have waited too, and have records to catch up with.
        let is_silent = has_no_lag && now - asked_at <= self.patience();
        match &mut self.watermarks {
            Some(watermarks) if is_silent => watermarks.confirm_silence(of, asked_at, now),
            Some(watermarks) => watermarks.end_silence(of),
            None => {}
        }
        self.follow_watermark(of);
    }

    fn patience(&self) -> Duration {
        self.config.fetch_max_wait + ANSWER_SLACK
    }
}
