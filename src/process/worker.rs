//! Running the handler on one record after another.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::poll_immediate;
use tokio::runtime::Handle;
use tokio::task::yield_now;
use tracing::Instrument;

use super::attempt::Attempt;
use super::dead_letters::DeadLetters;
use super::failure::Failure;
use super::pool::{Outcome, Pool};
use super::retry::Retry;
use super::schedule::Job;
use crate::pacer::Pacer;
use crate::runtime::{DropAlarm, now};
use crate::{Error, ErrorKind, OwnedRecord, PendingRecord};

type Handled = Result<(), Failure>;

/// What is done with a record that fails or takes too long.
#[derive(Debug, Default)]
pub struct Policy {
    pub retry: Retry,
    pub timeout: Option<Duration>,
    pub dead_letters: Option<DeadLetters>,
}

pub struct Workers<H> {
    pub handler: H,
    pub policy: Policy,
    pub pool: Arc<Pool>,
    pub runtime: Handle,
    pub span: tracing::Span,
}

impl<H, F, E> Workers<H>
where
    H: Fn(Attempt) -> F + Send + Sync + 'static,
    F: Future<Output = Result<(), E>> + Send + 'static,
    E: Into<Failure> + 'static,
{
    /// A worker needs no handle to end it: when the consumer goes, every record expires.
    pub fn start_one_if(self: &Arc<Self>, is_needed: bool) {
        if is_needed {
            let pool = self.pool.clone();
            let alarm = DropAlarm::new(move || pool.worker_died(Error::task_ended("handler")));
            self.runtime
                .spawn(alarm.disarm_after(self.clone().work()).instrument(self.span.clone()));
        }
    }

    async fn work(self: Arc<Self>) {
        let (mut outcome, mut pacer) = (None, Pacer::default());
        loop {
            let (job, needs_worker) = self.pool.exchange(outcome);
            self.start_one_if(needs_worker);
            let Some(job) = job else { return };
            while pacer.must_yield(&self.runtime) {
                yield_now().await;
            }
            outcome = Some(self.take_turn(job).await);
        }
    }

    async fn take_turn(&self, job: Job<PendingRecord>) -> Outcome {
        if job.record.is_revoked() {
            return Outcome::Release(job);
        }
        let attempt = Attempt::new(&job.record, job.place.attempts);
        let handled = async { (self.handler)(attempt).await.map_err(Into::into) };
        let handled = AssertUnwindSafe(handled).catch_unwind();
        let mut handled =
            pin!(handled.map(|it| it.unwrap_or_else(|panic| Err(Failure::of_panic(panic)))));
        // A handler that does not wait needs no timer, and nothing to watch for its expiry.
        let outcome = match poll_immediate(&mut handled).await {
            Some(outcome) => Some(outcome),
            None => unless_expired(&job.record, self.within_timeout(handled)).await,
        };
        match outcome {
            Some(Ok(())) => {
                job.record.ack();
                Outcome::Handled(job.place)
            }
            // Boxed, so that every worker does not carry the room for a dead letter.
            Some(Err(failure)) => Box::pin(self.after_failure(job, failure)).await,
            None => Outcome::Cancelled(job),
        }
    }

    async fn within_timeout(&self, handled: impl Future<Output = Handled>) -> Handled {
        let Some(limit) = self.policy.timeout else { return handled.await };
        let outcome = tokio::time::timeout(limit, handled).await;
        outcome.map_err(|_| format!("the handler timed out after {limit:?}"))?
    }

    async fn after_failure(&self, job: Job<PendingRecord>, failure: Failure) -> Outcome {
        let (partition, offset) = (job.record.topic_partition(), job.record.offset());
        let attempts = job.place.attempts;
        if job.record.is_revoked() {
            tracing::debug!(%partition, offset, %failure, "leaving a revoked record unfinished");
            return Outcome::Release(job);
        }
        let delay = self.policy.retry.delay(attempts, job.place.arrival);
        if let Some(delay) = delay.filter(|_| !failure.is_permanent()) {
            tracing::warn!(%partition, offset, attempts, %failure, "will try again in {delay:.1?}");
            return Outcome::Retry(job, now() + delay);
        }
        let Some(dead_letters) = &self.policy.dead_letters else {
            let error = failed(&job.record, attempts, &failure, "")
                .with_advice("mend the cause, or give the run a topic for dead letters");
            return Outcome::Failed(job, error.with_source(failure.into_cause()));
        };
        let topic = &dead_letters.topic;
        match unless_expired(&job.record, dead_letters.write(&job.record, attempts, &failure)).await
        {
            Some(Ok(())) => {
                tracing::warn!(%partition, offset, attempts, %failure, "wrote a dead letter to {topic:?}");
                job.record.ack();
                Outcome::DeadLetter(job.place)
            }
            Some(Err(refusal)) => {
                let more = format!(", and its dead letter to {topic:?} failed too: {refusal}");
                let error = failed(&job.record, attempts, &failure, &more);
                Outcome::Failed(job, error.with_source(failure.into_cause()))
            }
            None => Outcome::Cancelled(job),
        }
    }
}

/// Work that went on would overlap with that of the partition's next owner, out of order.
async fn unless_expired<T>(record: &PendingRecord, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        outcome = work => Some(outcome),
        () = async { record.revocation().expired().await } => {
            let (partition, offset) = (record.topic_partition(), record.offset());
            tracing::warn!(%partition, offset, "cancelled a handler whose partition has gone");
            None
        }
    }
}

fn failed(record: &OwnedRecord, attempts: u32, failure: &Failure, more: &str) -> Error {
    let message = format!("the handler failed for good on try {attempts}: {failure}{more}");
    Error::new(ErrorKind::Handler, message)
        .with_partition(record.topic_partition())
        .with_offset(record.offset())
}
