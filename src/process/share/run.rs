//! The run: it acquires a record for each free handler, and ends them and the consumer in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::task::{JoinError, JoinSet};
use tokio::time::timeout;

use super::turn::{Job, Outcome};
use crate::observe::ProcessMetrics;
use crate::process::attempt::Delivery;
use crate::process::ending::{cut_short, first_of};
use crate::process::options::OnError;
use crate::share::{ShareBatch, ShareConsumer};
use crate::{Error, Result};

pub struct Run<T> {
    consumer: ShareConsumer,
    take_turn: T,
    concurrency: usize,
    on_error: OnError,
    metrics: ProcessMetrics,
    running: JoinSet<Outcome>,
    delayed: FuturesUnordered<BoxFuture<'static, Option<Job>>>,
    /// Those whose retry is due, and that wait for a free handler.
    due: VecDeque<Job>,
    /// Whether more records may be taken from the consumer.
    is_reading: bool,
    errors: Vec<Error>,
}

impl<T, F> Run<T>
where
    T: Fn(Job) -> F,
    F: Future<Output = Outcome> + Send + 'static,
{
    pub fn new(
        consumer: ShareConsumer,
        take_turn: T,
        concurrency: usize,
        on_error: OnError,
        metrics: ProcessMetrics,
    ) -> Self {
        let (running, delayed, due, errors) = Default::default();
        let is_reading = true;
        Self {
            consumer,
            take_turn,
            concurrency,
            on_error,
            metrics,
            running,
            delayed,
            due,
            is_reading,
            errors,
        }
    }

    pub async fn until(mut self, shutdown: impl Future, drain_timeout: Duration) -> Result<()> {
        let handle = self.consumer.handle();
        tokio::select! {
            biased;
            _ = shutdown => handle.stop_acquiring(),
            () = handle.stopping() => {}
            () = self.work() => {}
        }
        let failed_before = handle.metrics().failed_acknowledgements();

        // What has been acquired has spent a delivery, so it is begun while it has time to finish.
        let _ = timeout(drain_timeout / 2, self.work()).await;
        self.is_reading = false;
        self.due.drain(..).for_each(|_| self.metrics.0.released.increment());
        let _ = timeout(drain_timeout / 2, self.work()).await;
        self.cancel_the_rest().await;

        // An acknowledgement that failed before the stop was logged then, and is no news now.
        let closed = self.consumer.close().await.err();
        let is_old =
            failed_before > 0 && handle.metrics().failed_acknowledgements() == failed_before;
        let others =
            [closed.filter(|_| !is_old), cut_short(self.metrics.cancelled(), "drain_timeout")];
        first_of(self.errors.into_iter().map(Some).chain(others))
    }

    /// Goes on until there is nothing more to read or to wait for. It is safe to cancel.
    async fn work(&mut self) {
        loop {
            // All that have ended are counted first, so that one fetch serves them all.
            while let Some(ended) = self.running.try_join_next() {
                self.count(ended);
            }
            while self.running.len() < self.concurrency
                && let Some(job) = self.due.pop_front()
            {
                self.running.spawn((self.take_turn)(job));
            }
            let room = self.room();
            self.update_gauges();
            tokio::select! {
                biased;
                Some(ended) = self.running.join_next() => self.count(ended),
                Some(waited) = self.delayed.next() => match waited {
                    Some(job) => self.due.push_back(job),
                    None => self.metrics.0.released.increment(),
                },
                next = self.consumer.next_batch_of(room), if room > 0 => self.receive(next),
                else => return,
            }
        }
    }

    /// How many records to ask for. At most twice the concurrency are ever held, or a handler that
    /// keeps failing would lock all the records that the brokers allow.
    fn room(&self) -> usize {
        let free = self.concurrency - self.running.len();
        let waiting_beyond = self.waiting().saturating_sub(self.concurrency);
        if self.is_reading { free.saturating_sub(waiting_beyond) } else { 0 }
    }

    fn waiting(&self) -> usize {
        self.delayed.len() + self.due.len()
    }

    fn receive(&mut self, next: Result<Option<ShareBatch>>) {
        match next {
            Ok(Some(batch)) => {
                let delivery = Arc::new(Delivery::of(&batch, self.consumer.handle()));
                for record in batch {
                    let job = Job { record, delivery: delivery.clone(), attempts: 0 };
                    self.running.spawn((self.take_turn)(job));
                }
            }
            Ok(None) => self.is_reading = false,
            Err(error) if error.is_fatal() => {
                self.is_reading = false;
                self.fail(error);
            }
            Err(error) => (self.on_error)(error).unwrap_or_else(|error| self.fail(error)),
        }
    }

    fn count(&mut self, ended: Result<Outcome, JoinError>) {
        let counters = &self.metrics.0;
        match ended {
            Ok(Outcome::Handled) => counters.handled.increment(),
            Ok(Outcome::DeadLetter) => counters.dead_letters.increment(),
            Ok(Outcome::Rejected) => counters.rejected.increment(),
            Ok(Outcome::Released) => counters.released.increment(),
            Ok(Outcome::Retry(job, delay)) => {
                counters.retries.increment();
                self.delayed.push(job.wait(delay).boxed());
            }
            Ok(Outcome::Failed(error)) => {
                counters.released.increment();
                self.fail(error);
            }
            Err(ended) if ended.is_cancelled() => {
                counters.cancelled.increment();
                counters.released.increment();
            }
            Err(_) => self.fail(Error::task_ended("handler")),
        }
    }

    fn fail(&mut self, error: Error) {
        self.consumer.handle().stop_acquiring();
        self.errors.push(error);
    }

    async fn cancel_the_rest(&mut self) {
        self.running.abort_all();
        self.work().await;
    }

    fn update_gauges(&self) {
        self.metrics.0.running.set(self.running.len());
        self.metrics.0.waiting.set(self.waiting());
    }
}
