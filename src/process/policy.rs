//! One try of a handler, and what follows a failure. It is the same for both kinds of consumer.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;

use super::attempt::Attempt;
use super::dead_letters::DeadLetters;
use super::failure::Failure;
use super::retry::Retry;
use crate::{Error, ErrorKind, OwnedRecord, Result};

pub type Handled = Result<(), Failure>;

/// What is done with a record that fails or takes too long.
#[derive(Debug, Default)]
pub struct Policy {
    pub retry: Retry,
    pub timeout: Option<Duration>,
    pub dead_letters: Option<DeadLetters>,
}

/// Calls the handler, whose panic is a failure.
#[inline]
pub fn try_once<H, F, E>(handler: &H, attempt: Attempt) -> impl Future<Output = Handled>
where
    H: Fn(Attempt) -> F,
    F: Future<Output = Result<(), E>>,
    E: Into<Failure>,
{
    let handled = async move { handler(attempt).await.map_err(Into::into) };
    let handled = AssertUnwindSafe(handled).catch_unwind();
    handled.map(|it| it.unwrap_or_else(|panic| Err(Failure::of_panic(panic))))
}

impl Policy {
    pub async fn within_timeout(&self, handled: impl Future<Output = Handled>) -> Handled {
        let Some(limit) = self.timeout else { return handled.await };
        let outcome = tokio::time::timeout(limit, handled).await;
        outcome.map_err(|_| format!("the handler timed out after {limit:?}"))?
    }

    /// The wait before the next try, or `None` if the record has failed for good. A wait
    /// must be shorter than `time_left`.
    pub fn plan_retry(
        &self,
        record: &OwnedRecord,
        attempts: u32,
        seed: u64,
        failure: &Failure,
        time_left: Duration,
    ) -> Option<Duration> {
        let delay = self.retry.delay(attempts, seed);
        let delay = delay.filter(|delay| !failure.is_permanent() && *delay < time_left)?;
        let (partition, offset) = (record.topic_partition(), record.offset());
        tracing::warn!(%partition, offset, attempts, %failure, "will try again in {delay:.1?}");
        Some(delay)
    }

    /// Writes the dead letter of a record that has failed for good, or gives the error that stops
    /// the run. `advice` is for a run that has no topic for them.
    pub async fn write_dead_letter(
        &self,
        record: &OwnedRecord,
        attempts: u32,
        failure: Failure,
        advice: &'static str,
    ) -> Result<()> {
        let Some(dead_letters) = &self.dead_letters else {
            let error = failed(record, attempts, &failure, "").with_advice(advice);
            return Err(error.with_source(failure.into_cause()));
        };
        let topic = &dead_letters.topic;
        if let Err(refusal) = dead_letters.write(record, attempts, &failure).await {
            let more = format!(", and its dead letter to {topic:?} failed too: {refusal}");
            let error = failed(record, attempts, &failure, &more);
            return Err(error.with_source(failure.into_cause()));
        }
        let (partition, offset) = (record.topic_partition(), record.offset());
        tracing::warn!(%partition, offset, attempts, %failure, "wrote a dead letter to {topic:?}");
        Ok(())
    }
}

fn failed(record: &OwnedRecord, attempts: u32, failure: &Failure, more: &str) -> Error {
    let message = format!("the handler failed for good on try {attempts}: {failure}{more}");
    Error::new(ErrorKind::Handler, message)
        .with_partition(record.topic_partition())
        .with_offset(record.offset())
}
