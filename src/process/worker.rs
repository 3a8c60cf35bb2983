//! Running the handler on one record after another.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::poll_immediate;
use tokio::runtime::Handle;
use tokio::task::yield_now;
use tracing::Instrument;

use super::attempt::Attempt;
use super::failure::Failure;
use super::policy::{Policy, try_once};
use super::pool::{Outcome, Pool};
use super::postponement::Postponement;
use super::schedule::Job;
use crate::missing::Wait;
use crate::pacer::Pacer;
use crate::runtime::{DropAlarm, now};
use crate::{Error, PendingRecord, Result};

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
        let mut postponement = Postponement::default();
        loop {
            let (job, needs_worker) = self.pool.exchange(outcome);
            self.start_one_if(needs_worker);
            let Some(job) = job else { return };
            while pacer.must_yield(&self.runtime) {
                yield_now().await;
            }
            outcome = Some(self.take_turn(job, &mut postponement).await);
        }
    }

    async fn take_turn(&self, job: Job<PendingRecord>, postponement: &mut Postponement) -> Outcome {
        let mut waits = 0_u32;
        let outcome = loop {
            if job.record.is_revoked() {
                return Outcome::Release(job);
            }
            let attempt = Attempt::new(&job.record, job.place.attempts, postponement.clone());
            let outcome = {
                let mut handled = pin!(try_once(&self.handler, attempt));
                // A handler that does not wait needs no timer, and nothing to watch for its expiry.
                match poll_immediate(&mut handled).await {
                    Some(outcome) => Some(outcome),
                    None => unless_expired(&job.record, self.policy.within_timeout(handled)).await,
                }
            };
            let Some(missing) = postponement.take() else { break outcome };
            let wait = Wait::new(missing, &job.record, waits);
            if let Err(fault) = Box::pin(unless_revoked(&job.record, wait)).await {
                return Outcome::Failed(job, fault);
            }
            waits = waits.saturating_add(1);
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

    async fn after_failure(&self, job: Job<PendingRecord>, failure: Failure) -> Outcome {
        let (partition, offset) = (job.record.topic_partition(), job.record.offset());
        let attempts = job.place.attempts;
        if job.record.is_revoked() {
            tracing::debug!(%partition, offset, %failure, "leaving a revoked record unfinished");
            return Outcome::Release(job);
        }
        let (policy, seed) = (&self.policy, job.place.arrival);
        if let Some(delay) = policy.plan_retry(&job.record, attempts, seed, &failure, Duration::MAX)
        {
            return Outcome::Retry(job, now() + delay);
        }
        let advice = "mend the cause, or give the run a topic for dead letters";
        let written = policy.write_dead_letter(&job.record, attempts, failure, advice);
        match unless_expired(&job.record, written).await {
            Some(Ok(())) => {
                job.record.ack();
                Outcome::DeadLetter(job.place)
            }
            Some(Err(error)) => Outcome::Failed(job, error),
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

async fn unless_revoked(record: &PendingRecord, wait: Wait) -> Result<()> {
    let revocation = record.revocation();
    tokio::select! {
        biased;
        () = revocation.revoked() => Ok(()),
        fetched = revocation.wait_for(wait) => fetched,
    }
}
