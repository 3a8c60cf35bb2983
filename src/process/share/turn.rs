//! One try at a locked record, and settling it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use crate::Error;
use crate::missing::Wait;
use crate::process::attempt::{Attempt, Delivery};
use crate::process::failure::Failure;
use crate::process::policy::{Policy, try_once};
use crate::process::postponement::Postponement;
use crate::runtime::now;
use crate::share::ShareRecord;

/// What a share consumer's run does with a record that has failed for good, if it has no topic for
/// [dead letters](super::ShareProcessor::dead_letters).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum FinalFailure {
    /// Releases it, and stops with an error of kind [`Handler`](crate::ErrorKind::Handler).
    #[default]
    Stop,
    /// Logs the failure, releases the record for any member to try, and goes on. At the group's limit
    /// of deliveries, the broker drops the record.
    Release,
    /// Logs the failure, rejects the record, and goes on. It is then gone, unless the group has a
    /// topic for dead letters of its own.
    Reject,
}

pub struct Job {
    pub record: ShareRecord,
    pub delivery: Arc<Delivery>,
    /// How often it has been tried.
    pub attempts: u32,
}

/// How a turn has ended. The record has been settled, unless it is to be tried again.
pub enum Outcome {
    Handled,
    DeadLetter,
    Rejected,
    Released,
    Retry(Job, Duration),
    /// It has failed for good, and the run must stop.
    Failed(Error),
}

pub struct Turns<H> {
    pub handler: H,
    pub policy: Policy,
    pub final_failure: FinalFailure,
}

impl<H, F, E> Turns<H>
where
    H: Fn(Attempt) -> F + Send + Sync + 'static,
    F: Future<Output = Result<(), E>> + Send + 'static,
    E: Into<Failure> + 'static,
{
    pub async fn take(self: Arc<Self>, mut job: Job) -> Outcome {
        job.attempts = job.attempts.saturating_add(1);
        let (mut postponement, mut waits) = (Postponement::default(), 0_u32);
        let (outcome, began) = loop {
            let Job { record, delivery, attempts } = &job;
            if record.lock().is_lost() || (waits > 0 && delivery.is_revoked()) {
                return job.release();
            }
            let attempt =
                Attempt::of_share(record, *attempts, delivery.clone(), postponement.clone());
            let began = now();
            let outcome = self.policy.within_timeout(try_once(&self.handler, attempt)).await;
            let Some(missing) = postponement.take() else { break (outcome, began) };
            let wait = Wait::new(missing, record, waits);
            if let Err(fault) = Box::pin(delivery.consumer.wait_for(wait)).await {
                return job.stop_run(fault);
            }
            waits = waits.saturating_add(1);
        };
        match outcome {
            Ok(()) => job.settle(ShareRecord::accept, Outcome::Handled),
            Err(failure) => Box::pin(self.after_failure(job, failure, now() - began)).await,
        }
    }

    async fn after_failure(&self, job: Job, failure: Failure, took: Duration) -> Outcome {
        let Job { record, attempts, delivery } = &job;
        let (partition, offset) = (record.topic_partition(), record.offset());
        let delivery_count = record.delivery_count();
        if delivery.is_revoked() {
            tracing::warn!(%partition, offset, delivery_count, %failure, "releasing a revoked record");
            return job.release();
        }
        // Tries that outlasted the lock would begin anew with each delivery, and never fail for good.
        let time_left = record.lock().time_left().saturating_sub(took);
        let seed = offset as u64;
        if let Some(delay) = self.policy.plan_retry(record, *attempts, seed, &failure, time_left) {
            return Outcome::Retry(job, delay);
        }
        // Another delivery may still do what this lock has no time for, and a rejection leaves no trace.
        let has_tries_left =
            !failure.is_permanent() && self.policy.retry.delay(*attempts, seed).is_some();
        let final_failure = match self.final_failure {
            FinalFailure::Reject if has_tries_left => FinalFailure::Release,
            chosen => chosen,
        };
        match (&self.policy.dead_letters, final_failure) {
            (None, FinalFailure::Release) => {
                tracing::warn!(%partition, offset, delivery_count, %failure, "releasing a failed record");
                return job.release();
            }
            (None, FinalFailure::Reject) => {
                tracing::warn!(%partition, offset, delivery_count, %failure, "rejecting a failed record");
                return job.settle(ShareRecord::reject, Outcome::Rejected);
            }
            (Some(_), _) | (None, FinalFailure::Stop) => {}
        }
        let advice =
            "mend the cause, give the run a topic for dead letters, or set on_final_failure";
        match self.policy.write_dead_letter(record, *attempts, failure, advice).await {
            Ok(()) => job.settle(ShareRecord::reject, Outcome::DeadLetter),
            Err(error) => job.stop_run(error),
        }
    }
}

impl Job {
    /// Gives the job once its retry is due. One that is revoked meanwhile is released instead.
    pub async fn wait(self, delay: Duration) -> Option<Self> {
        tokio::select! {
            biased;
            () = self.delivery.revoked() => {}
            () = tokio::time::sleep(delay) => return Some(self),
        }
        self.release();
        None
    }

    fn stop_run(self, error: Error) -> Outcome {
        // First, or this member could acquire the record again and spend another delivery.
        self.delivery.consumer.stop_acquiring();
        self.settle(ShareRecord::release, Outcome::Failed(error))
    }

    fn release(self) -> Outcome {
        self.settle(ShareRecord::release, Outcome::Released)
    }

    /// A record that has lost its lock is only dropped, since `close` would report a late verdict.
    fn settle(self, settle: fn(ShareRecord), outcome: Outcome) -> Outcome {
        let Self { record, .. } = self;
        if record.lock().is_lost()
            && let Some(why) = record.lock().lost().now_or_never()
        {
            let (offset, delivery_count) = (record.offset(), record.delivery_count());
            tracing::warn!(offset, delivery_count, "a record in work has lost its lock: {why}");
            return match outcome {
                Outcome::Handled | Outcome::Rejected => Outcome::Released,
                other => other,
            };
        }
        settle(record);
        outcome
    }
}
