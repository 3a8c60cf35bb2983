//! What keeps something from making progress, and when to try it again.

use std::time::{Duration, Instant};

use gracchus_protocol::ErrorCode;

use crate::cluster::{Backoff, PROPAGATION_GRACE};
use crate::{Error, ErrorKind};

/// A failure that the application must mend is retried and reported this often: neither a spin
/// nor a silence.
pub(in crate::consumer) const REPEAT_ERRORS_EVERY: Duration = Duration::from_secs(1);

/// A leader that has not heard of an epoch or a topic id for this long is not merely behind.
const DISPUTE_AFTER: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Default)]
pub(in crate::consumer) struct Health {
    trouble: Option<Trouble>,
    failures: u32,
    retry_at: Option<Instant>,
}

#[derive(Debug, Clone)]
struct Trouble {
    error: Error,
    /// When failures of this sort, retriable or not, began.
    since: Instant,
    /// When failures of this very kind began.
    kind_since: Instant,
    reported: bool,
}

impl Health {
    /// Notes a failure and backs off. Gives the error back if the application should see it.
    #[must_use]
    pub fn fail(&mut self, error: Error, now: Instant, backoff: &Backoff) -> Option<Error> {
        let earlier =
            self.trouble.take().filter(|t| t.error.is_retriable() == error.is_retriable());
        let began = error.waited_since().unwrap_or(now);
        let since = earlier.as_ref().map_or(began, |trouble| trouble.since);
        let kind_since =
            earlier.filter(|t| t.error.kind() == error.kind()).map_or(now, |t| t.kind_since);
        let unknown = error.is_unknown_topic_or_partition();
        let may_pass = error.is_retriable() || (unknown && now < kind_since + PROPAGATION_GRACE);
        if may_pass {
            self.back_off(now, backoff);
        } else {
            self.retry_at = Some(now + REPEAT_ERRORS_EVERY);
        }
        self.trouble =
            Some(Trouble { error: error.clone(), since, kind_since, reported: !may_pass });
        (!may_pass).then_some(error)
    }

    /// Waits before the next try, longer each time, with nothing counting as wrong.
    pub fn back_off(&mut self, now: Instant, backoff: &Backoff) {
        self.retry_at = Some(backoff.next_round(self.failures, now));
        self.failures = self.failures.saturating_add(1);
        self.trouble = None;
    }

    pub fn retry_now(&mut self) {
        self.retry_at = None;
    }

    /// Ends the trouble but keeps the backoff growing, for a step that is not yet a fetch.
    pub fn step_succeeded(&mut self) {
        self.trouble = None;
    }

    /// For a partition that is not being fetched, and so could not show that it has recovered.
    pub fn forget_outage(&mut self) {
        self.trouble.take_if(|trouble| trouble.error.is_retriable());
    }

    pub fn has_failed(&self) -> bool {
        self.failures > 0 || self.trouble.is_some()
    }

    /// When the backoff ends, if it has not.
    pub fn waits_until(&self, now: Instant) -> Option<Instant> {
        self.retry_at.filter(|at| *at > now)
    }

    /// A failure that is being retried without the application's help, and when it began.
    pub fn outage(&self) -> Option<(Instant, &Error)> {
        let trouble = self.trouble.as_ref().filter(|trouble| trouble.error.is_retriable())?;
        Some((trouble.since, &trouble.error))
    }

    /// Since when every failure has been of this kind.
    pub fn failing_since(&self, kind: ErrorKind) -> Option<Instant> {
        self.trouble.as_ref().filter(|t| t.error.kind() == kind).map(|trouble| trouble.kind_since)
    }

    /// Whether the leader has long denied what the metadata says of it.
    pub fn disputes_metadata(&self, now: Instant) -> bool {
        use ErrorCode::{InconsistentTopicId, UnknownLeaderEpoch, UnknownTopicId};
        self.trouble.as_ref().is_some_and(|trouble| {
            let code = trouble.error.error_code();
            matches!(code, Some(UnknownLeaderEpoch | UnknownTopicId | InconsistentTopicId))
                && now >= trouble.kind_since + DISPUTE_AFTER
        })
    }

    /// A failure that the application has to mend.
    pub fn fault(&self) -> Option<&Error> {
        self.trouble.as_ref().filter(|trouble| trouble.reported).map(|trouble| &trouble.error)
    }

    pub fn last_error(&self) -> Option<&Error> {
        self.trouble.as_ref().map(|trouble| &trouble.error)
    }
}
