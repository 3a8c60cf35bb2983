//! What keeps something from making progress, and when to try it again.

use std::time::{Duration, Instant};

use gracchus_protocol::ErrorCode;

use super::backoff::RetrySchedule;
use super::retry::may_pass;
use crate::{Error, ErrorKind};

/// A failure that the application must mend is retried, and reported again, this often.
pub const REPEAT_ERRORS_EVERY: Duration = Duration::from_secs(1);

/// A leader that has not heard of an epoch or a topic id for this long is not merely behind.
const DISPUTE_AFTER: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Default)]
pub struct Health {
    trouble: Option<Trouble>,
    failures: u32,
    retry_at: Option<Instant>,
}

#[derive(Debug, Clone)]
struct Trouble {
    error: Error,
    /// Since when failures have been all retriable, or all not.
    since: Instant,
    /// Since when they have all had this error's kind.
    kind_since: Instant,
    reported: bool,
}

impl Health {
    /// Notes a failure and backs off. Gives the error back if the application should see it.
    #[must_use]
    pub fn fail(
        &mut self,
        error: Error,
        now: Instant,
        retries: &mut RetrySchedule,
    ) -> Option<Error> {
        let earlier =
            self.trouble.take().filter(|t| t.error.is_retriable() == error.is_retriable());
        let began = error.waited_since().unwrap_or(now);
        let since = earlier.as_ref().map_or(began, |trouble| trouble.since);
        let kind_since =
            earlier.filter(|t| t.error.kind() == error.kind()).map_or(now, |t| t.kind_since);
        let may_pass = may_pass(&error, now.saturating_duration_since(kind_since));
        if may_pass {
            self.wait(Some(&error), now, retries);
        } else {
            self.retry_at = Some(now + REPEAT_ERRORS_EVERY);
        }
        self.trouble =
            Some(Trouble { error: error.clone(), since, kind_since, reported: !may_pass });
        (!may_pass).then_some(error)
    }

    /// Waits before the next try, longer each time, without recording a failure.
    pub fn back_off(&mut self, now: Instant, retries: &mut RetrySchedule) {
        self.wait(None, now, retries);
        self.trouble = None;
    }

    fn wait(&mut self, cause: Option<&Error>, now: Instant, retries: &mut RetrySchedule) {
        self.retry_at = Some(retries.next_round(cause, self.failures, now));
        self.failures = self.failures.saturating_add(1);
    }

    /// How many attempts in a row have been followed by a backoff.
    pub fn failures(&self) -> u32 {
        self.failures
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn retry_now(&mut self) {
        self.retry_at = None;
    }

    /// A lookup has succeeded. The backoff keeps growing until a fetch has succeeded too.
    pub fn step_succeeded(&mut self) {
        self.trouble = None;
    }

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::PROPAGATION_GRACE;
    use crate::testing::{retries, start, unreachable};

    #[test]
    fn a_retriable_failure_is_an_outage_and_any_other_goes_to_the_application() {
        let (mut health, now) = (Health::default(), start());
        assert!(health.fail(unreachable(), now, &mut retries()).is_none());
        assert!(health.outage().is_some() && health.fault().is_none());
        assert!(health.fail(Error::usage("wrong"), now, &mut retries()).is_some());
        assert!(health.outage().is_none() && health.fault().is_some());
        assert_eq!(health.waits_until(now), Some(now + REPEAT_ERRORS_EVERY));
    }

    #[test]
    fn an_unknown_topic_is_reported_only_after_a_grace() {
        let (mut health, began) = (Health::default(), start());
        let mut is_reported = |now| {
            let error = Error::new(ErrorKind::UnknownTopic, "unknown");
            health.fail(error, now, &mut retries()).is_some()
        };
        assert_eq!([began, began + PROPAGATION_GRACE].map(&mut is_reported), [false, true]);
    }
}
