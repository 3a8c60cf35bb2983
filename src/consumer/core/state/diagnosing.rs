//! Watching the application, and judging the consumer's health.

use std::time::Instant;

use super::{Stage, State};
use crate::consumer::core::health::{Health, Problem, ProblemKind};
use crate::consumer::core::membership::Lifecycle;
use crate::consumer::core::outage::OUTAGE_AFTER;
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::subscription_state::SubscriptionType;
use crate::consumer::core::watchdog::{Head, Unfinished};
use crate::{Error, TopicPartition};

/// A health check is read by people, and may be asked of a consumer with very many partitions.
const MAX_PROBLEMS_OF_A_KIND: usize = 100;

impl State {
    /// Notes where the application stands. The ages are as exact as the calls are frequent.
    ///
    /// It gives `false` if there is nothing to time until some partition changes.
    pub fn watch_application(&mut self, now: Instant) -> bool {
        let limit = self.config.stuck_after();
        let assigned = self.subscriptions.assigned();
        let heads = Vec::from_iter(assigned.filter_map(|(_, of)| Some((of, self.head(of)?))));
        for of in self.watchdog.observe_heads(heads, limit, now) {
            let stuck = self.stuck(self.subscriptions[of].partition(), of, now);
            stuck.inspect(|problem| tracing::warn!("{problem}, and no commit can pass it"));
        }
        let has_expiring = self.progress.expire_sought(self.config.drain_timeout, now);
        self.watchdog.observe_polls(self.progress.polls(), self.is_poll_due(), now);
        if self.watchdog.since_last_poll(now) >= limit / 2 {
            // A reader that waits is alive, but only another poll can show that.
            self.readers.wake_main(&mut self.effects);
        }
        has_expiring || self.watchdog.is_timing_anything()
    }

    /// A record waits for what its deserializer is missing, or with `None` has stopped waiting. A
    /// restart would not help, so the wait counts as polling. Nor is any record stuck meanwhile, since
    /// those of other partitions may be queued behind it.
    pub fn note_missing(&mut self, cause: Option<Error>, now: Instant) {
        if cause.is_some() {
            self.progress.note_polls(1);
            self.watchdog.restart(now);
        }
        self.missing = cause.map(|cause| (cause, now));
    }

    pub fn health(&mut self, now: Instant) -> Health {
        if self.stage == Stage::Ended {
            let closed = Problem::new(ProblemKind::Closed, "the consumer has been closed");
            return Health { problems: vec![closed] };
        }
        self.watch_application(now);
        let is_closing = self.stage == Stage::Closing;
        // `close` ends the consumer's tasks itself, which is no failure.
        let fatal = self.fatal.as_ref().filter(|_| !is_closing);
        let fatal = fatal.or(self.membership.expulsion()).cloned();
        let assigned = self.subscriptions.assigned();
        let stuck = assigned.filter_map(|(partition, of)| self.stuck(partition, of, now));

        let mut problems = Vec::new();
        let of_error = |kind, summary| move |error| Problem::of_error(kind, summary, error);
        problems.extend(fatal.map(of_error(ProblemKind::Failed, "the consumer has failed")));
        problems.extend(stuck.take(MAX_PROBLEMS_OF_A_KIND));
        problems.extend(self.not_polled(now));
        problems.extend(is_closing.then(|| Problem::new(ProblemKind::Closing, "closing")));
        let faults = self.faults().take(MAX_PROBLEMS_OF_A_KIND);
        problems.extend(faults.map(of_error(ProblemKind::Fault, "cannot read")));
        problems.extend(self.missing.as_ref().and_then(|it| Problem::of_missing(it, now)));
        problems.extend(self.outage.cause().cloned().map(of_error(ProblemKind::Outage, "outage")));
        let commits = self.commit_trouble(now).cloned();
        problems.extend(commits.map(of_error(ProblemKind::CommitsFailing, "commits are failing")));
        if problems.is_empty() {
            problems.extend(self.startup_step().map(|it| Problem::new(ProblemKind::Starting, it)));
        }
        Health { problems }
    }

    pub(super) fn first_unfinished(&self, of: Ownership, now: Instant) -> Option<Unfinished> {
        Some(self.watchdog.unfinished(of, self.head(of)?, now))
    }

    /// A partition whose own stream is left unread holds no record, but is held back all the same.
    fn head(&self, of: Ownership) -> Option<Head> {
        self.progress.first_held(of, self.subscriptions[of].is_withheld()).or_else(|| {
            let is_left_unread = self.readers.has_idle_stream(of)
                && self.view().is_fetchable(of)
                && self.lag_of(of).is_none_or(|lag| lag > 0);
            Some((self.subscriptions[of].position().filter(|_| is_left_unread)?.offset, 0))
        })
    }

    fn stuck(&self, partition: &TopicPartition, of: Ownership, now: Instant) -> Option<Problem> {
        let record = self.first_unfinished(of, now)?;
        (record.age() >= self.config.stuck_after()).then(|| Problem::stuck(partition, record))
    }

    /// A member must poll to stay in its group. Any other consumer need not while it has nothing to read.
    fn is_poll_due(&self) -> bool {
        let has_work = || self.subscriptions.assigned().any(|(_, of)| !self.view().is_withheld(of));
        self.stage == Stage::Open && (self.membership.is_subscribed() || has_work())
    }

    fn not_polled(&self, now: Instant) -> Option<Problem> {
        let age = self.watchdog.since_last_poll(now);
        let is_stale = self.membership.lifecycle() == Lifecycle::Stale && self.stage == Stage::Open;
        (is_stale || age >= self.config.stuck_after()).then(|| Problem::not_polled(age))
    }

    fn faults(&self) -> impl Iterator<Item = Error> {
        let wanted = self.subscriptions.assigned().filter(|(_, of)| !self.view().is_withheld(*of));
        let of_partitions = wanted.filter_map(|(partition, of)| {
            Some(self.routing[of].health().fault()?.clone().with_partition(partition))
        });
        let searches = self.discovery.searches().map(|search| search.health());
        let others = [self.membership.health(), self.bounds.health()].into_iter().chain(searches);
        let others =
            others.filter_map(|health| health.fault()).chain(self.membership.topic_fault());
        others.cloned().chain(of_partitions)
    }

    /// A failure counts for as long as a partition that it left uncommitted has not been committed.
    fn commit_trouble(&self, now: Instant) -> Option<&Error> {
        let retried = self.commits.outage().filter(|(since, _)| now >= *since + OUTAGE_AFTER);
        let is_in_doubt =
            || self.subscriptions.assigned().any(|(_, of)| self.commits.is_in_doubt(of));
        let failed = || self.last_commit_failure.as_ref().filter(|_| is_in_doubt());
        retried.map(|(_, cause)| cause).or_else(failed)
    }

    fn startup_step(&self) -> Option<String> {
        if self.subscriptions.subscription_type() == SubscriptionType::None {
            return Some("starting: nothing is assigned or subscribed to".into());
        }
        if self.membership.is_subscribed() && self.membership.member().is_none() {
            return Some("starting: joining the group".into());
        }
        if !self.discovery.is_complete() {
            return Some("starting: looking up the topics".into());
        }
        let (partition, _) = self.subscriptions.assigned().find(|(_, of)| {
            let state = &self.subscriptions[*of];
            !state.is_withheld() && state.position_state().last_known().is_none()
        })?;
        Some(format!("starting: looking up the position of {partition}"))
    }
}
