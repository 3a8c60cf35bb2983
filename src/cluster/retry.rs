//! Retrying a call that a user waits for.

use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout_at};

use super::backoff::Backoff;
use crate::observe::Observer;
use crate::{Error, ErrorKind, Result};

/// How long a topic or partition may be unknown before that is an error: news of one that was just
/// created reaches the brokers one by one.
pub(crate) const PROPAGATION_GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Retry<'a> {
    doing: &'static str,
    limit: Duration,
    backoff: &'a Backoff,
    observer: &'a Observer,
    started: Instant,
    failures: u32,
    last_failure: Option<Error>,
}

impl<'a> Retry<'a> {
    pub(crate) fn new(
        doing: &'static str,
        limit: Duration,
        backoff: &'a Backoff,
        observer: &'a Observer,
    ) -> Self {
        let started = Instant::now();
        Self { doing, limit, backoff, observer, started, failures: 0, last_failure: None }
    }

    /// Makes attempts until one succeeds, fails for good, or runs out of time.
    pub(crate) async fn run<T, F>(mut self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        loop {
            if let Some(value) = self.attempt(attempt()).await? {
                return Ok(value);
            }
        }
    }

    /// Runs one attempt. `None` means that it failed, the backoff is over, and another is due.
    pub(crate) async fn attempt<T>(
        &mut self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        let deadline = self.started + self.limit;
        let delay = match timeout_at(deadline, work).await {
            Ok(Ok(value)) => return Ok(Some(value)),
            Ok(Err(error)) if may_pass(&error, self.started.elapsed()) => {
                self.backoff.delay_after(self.last_failure.insert(error), self.failures)
            }
            Ok(Err(error)) => return Err(error),
            Err(_) => return Err(self.timed_out()),
        };
        let next_attempt = Instant::now() + delay;
        self.failures = self.failures.saturating_add(1);
        sleep_until(next_attempt.min(deadline)).await;
        if next_attempt >= deadline {
            return Err(self.timed_out());
        }
        self.observer.count_retry(self.last_failure.as_ref().and_then(Error::broker));
        Ok(None)
    }

    fn timed_out(&mut self) -> Error {
        timed_out(self.doing, self.limit, self.last_failure.take())
    }
}

/// Whether a failure is worth another attempt, when such failures have lasted this long.
pub(super) fn may_pass(error: &Error, lasted: Duration) -> bool {
    error.is_retriable() || (error.is_unknown_topic_or_partition() && lasted < PROPAGATION_GRACE)
}

pub(crate) fn timed_out(doing: &str, limit: Duration, last_failure: Option<Error>) -> Error {
    let summary = format!("gave up {doing} after {limit:?}");
    match last_failure {
        Some(error) if error.is_retriable() => error.escalate(ErrorKind::Timeout, summary),
        Some(error) => error,
        None => Error::new(ErrorKind::Timeout, summary),
    }
}
