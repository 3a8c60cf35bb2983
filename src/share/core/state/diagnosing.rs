//! Watching the application, and judging the consumer's health.

use std::time::{Duration, Instant};

use super::{Membership, Stage, State};
use crate::Error;
use crate::health::{Health, Problem, ProblemKind};
use crate::share::core::effects::Waiter;
use crate::share::core::metrics::{HandedOut, ShareMetrics};

/// A health check is read by people, and may be asked of a consumer with very many partitions.
const MAX_PROBLEMS_OF_A_KIND: usize = 100;
/// A failure that is over sooner, such as a change of leader, is no outage.
const OUTAGE_AFTER: Duration = Duration::from_secs(1);
/// How long a consumer gets nothing at all before it says why that may be.
const EXPLAIN_SILENCE_AFTER: Duration = Duration::from_secs(5);

/// When the application last asked for records, and what it has been told.
pub(super) struct Attention {
    /// The records that it has taken, which show the calls that took no lock.
    seen: u64,
    since: Instant,
    has_lapsed: bool,
    knows_of_outage: bool,
    explain_silence_at: Option<Instant>,
}

impl Attention {
    pub(super) fn new(now: Instant) -> Self {
        let explain_silence_at = Some(now + EXPLAIN_SILENCE_AFTER);
        Self { seen: 0, since: now, has_lapsed: false, knows_of_outage: false, explain_silence_at }
    }

    pub(super) fn has_lapsed(&self) -> bool {
        self.has_lapsed
    }
}

impl State {
    pub(super) fn note_call(&mut self, now: Instant) {
        self.attention.since = now;
        self.set_lapsed(false);
    }

    /// A record waits for what its deserializer is missing, or with `None` has stopped waiting. The
    /// wait counts as a call. Locks are kept through it, since a group drops a record that has lost
    /// its lock a few times.
    pub fn note_missing(&mut self, cause: Option<Error>, now: Instant) {
        if cause.is_some() {
            self.note_call(now);
            self.ledger.all_mut().for_each(|acquisition| acquisition.renew_afresh(now));
        }
        self.effects.wake(Waiter::Sessions);
        self.missing = cause.map(|cause| (cause, now));
    }

    fn set_lapsed(&mut self, has_lapsed: bool) {
        if std::mem::replace(&mut self.attention.has_lapsed, has_lapsed) != has_lapsed {
            self.effects.wake(Waiter::Member);
        }
    }

    /// Notices what only the passing of time brings. Gives the time when the next lock expires.
    pub fn watch(&mut self, handed_out: HandedOut, now: Instant) -> Option<Instant> {
        let has_taken =
            std::mem::replace(&mut self.attention.seen, handed_out.records) != handed_out.records;
        if has_taken || self.demand.is_firm() {
            self.attention.since = now;
        }
        self.set_lapsed(now >= self.attention.since + self.config.stuck_after());
        self.effects.wake_all(self.demand.probe(now));
        self.expire_locks(now);
        if self.missing.as_ref().is_some_and(|it| Problem::of_missing(it, now).is_none()) {
            self.note_missing(None, now);
        }
        if self.stage == Stage::Draining {
            // A fetch that it waits for may have become overdue.
            self.wake_reader();
        }
        self.explain_silence(now);
        self.log_outage(now);
        self.ledger.all().filter_map(|acquisition| acquisition.expires()).min()
    }

    fn log_outage(&mut self, now: Instant) {
        let outage = self.outage(now).cloned();
        match (std::mem::replace(&mut self.attention.knows_of_outage, outage.is_some()), outage) {
            (false, Some(cause)) => {
                tracing::warn!("an outage has begun, and is being retried: {cause}")
            }
            (true, None) => tracing::info!("the outage has ended"),
            _ => {}
        }
    }

    fn explain_silence(&mut self, now: Instant) {
        let is_due = |at: &mut Instant| now >= *at && self.metrics.fetches > 0;
        if self.attention.explain_silence_at.take_if(is_due).is_some()
            && self.metrics.fetched_bytes == 0
        {
            tracing::info!(
                "no record has come yet; a new share group starts at the latest record, unless its \
                 config share.auto.offset.reset says otherwise"
            );
        }
    }

    pub fn metrics(&self, handed_out: HandedOut) -> ShareMetrics {
        let locked = self.ledger.all().filter(|it| !it.is_lost()).map(|it| it.unsettled());
        ShareMetrics {
            handed_out,
            outcomes: self.outcomes.counts(),
            locked: locked.fold(0, u64::saturating_add),
            buffered_bytes: self.memory.used(),
            ..self.metrics.clone()
        }
    }

    pub fn health(&mut self, handed_out: HandedOut, now: Instant) -> Health {
        if self.stage == Stage::Ended {
            return Health::of(vec![Problem::new(
                ProblemKind::Closed,
                "the consumer has been closed",
            )]);
        }
        self.watch(handed_out, now);
        let of_error = |kind, summary| move |error| Problem::of_error(kind, summary, error);
        let mut problems = Vec::new();
        problems.extend(
            self.fatal.clone().map(of_error(ProblemKind::Failed, "the consumer has failed")),
        );
        problems.extend(self.stuck(now));
        let is_neglected = self.attention.has_lapsed && self.stage == Stage::Open;
        problems.extend(is_neglected.then(|| Problem::not_polled(now - self.attention.since)));
        problems.extend(self.is_stopping().then(|| Problem::new(ProblemKind::Closing, "closing")));

        let troubles = || self.troubles.all().map(|(_, health)| health);
        let faults = troubles().filter_map(|health| health.fault().cloned());
        problems.extend(
            faults.take(MAX_PROBLEMS_OF_A_KIND).map(of_error(ProblemKind::Fault, "cannot read")),
        );
        problems.extend(self.missing.as_ref().and_then(|it| Problem::of_missing(it, now)));
        problems.extend(self.outage(now).cloned().map(of_error(ProblemKind::Outage, "outage")));
        if problems.is_empty() {
            problems.extend(self.startup_step().map(|it| Problem::new(ProblemKind::Starting, it)));
        }
        Health::of(problems)
    }

    /// The failure that has been retried for longest, if that is long.
    fn outage(&self, now: Instant) -> Option<&Error> {
        let retried = self.troubles.all().filter_map(|(_, health)| health.outage());
        let (since, cause) = retried.min_by_key(|(since, _)| *since)?;
        (now >= since + OUTAGE_AFTER).then_some(cause)
    }

    fn startup_step(&self) -> Option<&'static str> {
        match self.membership {
            Membership::Outside | Membership::Joining => Some("starting: joining the group"),
            Membership::Joined if self.routing.assignment().is_empty() => {
                Some("starting: waiting for the group to assign partitions")
            }
            Membership::Joined => None,
        }
    }

    /// A record counts whether or not it still has its lock, since the work on it has not ended.
    fn stuck(&mut self, now: Instant) -> Vec<Problem> {
        let limit = self.config.stuck_after();
        let old = self.ledger.all_mut().take_while(|it| now >= it.terms.since + limit);
        let stuck = old.filter_map(|acquisition| {
            let offset = acquisition.unsettled_offsets().first()?.start;
            Some(Problem::stuck_at(
                &acquisition.terms.partition,
                offset,
                now - acquisition.terms.since,
            ))
        });
        stuck.take(MAX_PROBLEMS_OF_A_KIND).collect()
    }
}
