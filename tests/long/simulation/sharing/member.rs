//! One share consumer: its settings, the calls on it, and how it ends.

use std::future::pending;
use std::time::Duration;

use fastrand::Rng;
use futures_util::StreamExt;
use gracchus::share::{AcquireMode, ShareConsumer, ShareHandle};
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::handlers;
use super::work::{ANSWER_LIMIT, Job, Report, Worker};
use crate::world::{GROUP, SeededWorld, TOPICS, millis};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    /// It stops acquiring, finishes what it has, and closes.
    Drain,
    /// These two come while records are being worked on.
    Close,
    Drop,
}

pub struct Member {
    handle: ShareHandle,
    run: JoinHandle<()>,
    signal: Option<oneshot::Sender<Ending>>,
}

struct Application {
    worker: Worker,
    rng: Rng,
    concurrency: usize,
    /// Out of 4 calls.
    calls_for_batches: u8,
    jobs: JoinSet<()>,
}

impl Member {
    pub async fn start(world: &mut SeededWorld, worker: Worker) -> Self {
        let (id, plan) = (worker.member, worker.plan);
        let renewals = if plan.clean { 300_000 } else { world.pick(&[0, 4000, 300_000]) };
        let builder = (world.client(&format!("member-{id}")).await.share_consumer(GROUP))
            .acquire_mode(world.pick(&[AcquireMode::RecordLimit, AcquireMode::BatchOptimized]))
            .max_records(world.pick(&[1, 7, 500, 500]))
            .renew_locks_for(millis(renewals))
            .stuck_after(millis(world.pick(&[1500, 300_000, 300_000])))
            .memory_budget(world.pick(&[1, 8_000, 1 << 20, 1 << 20]))
            .fetch_max_bytes(world.pick(&[1, 700, 1 << 20]))
            .fetch_max_wait(millis(world.pick(&[500, 1500])))
            .close_timeout(CLOSE_TIMEOUT);
        world.tell(format_args!("member {id} joins: {builder:?}"));
        let consumer = builder.subscribe(TOPICS.map(|(topic, _)| topic)).unwrap();
        let (handle, (signal, told)) = (consumer.handle(), oneshot::channel());
        let rng = world.rng.fork();
        let run = if world.rng.u8(..4) == 0 {
            world.tell(format_args!("member {id} runs handlers"));
            tokio::spawn(handlers::run(worker, rng, consumer, told))
        } else {
            let (concurrency, jobs) = (world.pick(&[1, 8, 64, 64]), JoinSet::new());
            let calls_for_batches = world.pick(&[0, 2, 4, 4]);
            let application = Application { worker, rng, concurrency, calls_for_batches, jobs };
            tokio::spawn(application.run(consumer, told))
        };
        Self { handle, run, signal: Some(signal) }
    }

    pub fn stop(&mut self, ending: Ending) {
        match self.signal.take() {
            Some(_) if ending == Ending::Drain => self.handle.stop_acquiring(),
            Some(signal) => drop(signal.send(ending)),
            None => {}
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.signal.is_none()
    }

    pub async fn has_ended(&mut self) -> bool {
        if !self.run.is_finished() {
            return false;
        }
        (&mut self.run).await.unwrap();
        assert!(self.is_stopping(), "a member ends unasked");
        true
    }
}

impl Application {
    async fn run(mut self, mut consumer: ShareConsumer, told: oneshot::Receiver<Ending>) {
        let (handle, worker) = (consumer.handle(), self.worker.clone());
        let ending = tokio::select! {
            biased;
            Ok(ending) = told => ending,
            () = self.read(&mut consumer) => Ending::Drain,
        };
        // It may have cancelled a call.
        if ending != Ending::Drain {
            worker.report(Report::Called(None));
        }
        if ending == Ending::Drop {
            drop(consumer);
        } else {
            worker.report(Report::Closing);
            let closed = timeout(CLOSE_TIMEOUT + millis(10), consumer.close()).await;
            let outcome = closed.expect("close does not end");
            worker.report(Report::Closed { member_id: handle.member_id().into(), outcome });
        }
        self.wait_for_fewer_than(1).await;
        if ending == Ending::Drop {
            sleep(CLOSE_TIMEOUT + millis(10)).await;
        }
        let metrics = handle.metrics();
        assert_eq!((metrics.locked(), metrics.buffered_bytes()), (0, 0), "records are left");
    }

    async fn wait_for_fewer_than(&mut self, jobs: usize) {
        while self.jobs.len() >= jobs {
            self.jobs.join_next().await.unwrap().unwrap();
        }
    }

    async fn read(&mut self, consumer: &mut ShareConsumer) {
        loop {
            self.wait_for_fewer_than(self.concurrency).await;
            match self.rng.u8(..100) {
                _ if self.worker.is_calm() => {}
                0..15 => self.flush(consumer).await,
                // Whatever was acquired ahead waits meanwhile.
                15 => sleep(self.worker.plan.lock_duration * self.rng.u32(1..4) / 2).await,
                _ => {}
            }
            let patience = millis(self.rng.choice([0, 2, 150, 4000, 4000, 4000]).unwrap());
            match timeout(patience, self.call(consumer)).await {
                Ok(Ok(Some(job))) => {
                    self.worker.report(Report::Called(None));
                    self.begin(job);
                }
                Ok(Ok(None)) => break self.worker.report(Report::Called(None)),
                Ok(Err(error)) => self.worker.decide_on(error, &consumer.handle(), &mut self.rng),
                Err(_) => {
                    self.worker.report(Report::Called(None));
                    sleep(millis(self.rng.choice([1, 50, 300]).unwrap())).await;
                }
            }
        }
        self.wait_for_fewer_than(1).await;
    }

    async fn call(&mut self, consumer: &mut ShareConsumer) -> gracchus::Result<Option<Job>> {
        Ok(match (self.rng.u8(..4) < self.calls_for_batches, self.rng.u8(..4)) {
            (true, 0) => consumer.next_batch_of(self.rng.usize(1..6)).await?.map(Job::Batch),
            (true, _) => consumer.next_batch().await?.map(Job::Batch),
            (false, 0) => consumer.next().await.transpose()?.map(Job::Record),
            (false, _) => consumer.recv().await?.map(Job::Record),
        })
    }

    fn begin(&mut self, job: Job) {
        self.worker.take(&job);
        let jobs = match job {
            Job::Batch(batch) if self.rng.bool() => {
                // The rest is dropped with the iterator.
                let begun = if self.worker.is_calm() { usize::MAX } else { self.rng.usize(1..40) };
                batch.into_iter().take(begun).map(Job::Record).collect()
            }
            job => vec![job],
        };
        for job in jobs {
            self.jobs.spawn(self.worker.clone().work(job, self.rng.fork()));
        }
    }

    async fn flush(&mut self, consumer: &ShareConsumer) {
        self.worker.report(Report::Flushing);
        let is_cancelled = self.rng.u8(..4) == 0;
        let cancellation =
            async { if is_cancelled { sleep(millis(1)).await } else { pending().await } };
        tokio::select! {
            biased;
            flushed = timeout(ANSWER_LIMIT, consumer.flush()) => {
                self.worker.report(Report::Flushed(flushed.expect("flush does not end")));
            }
            () = cancellation => {}
        }
    }
}
