//! Handlers that are plain functions.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::consumer::Consumer;
use super::handle::ConsumerHandle;
use super::producer::Producer;
use super::threads::{Limits, Start, Threads};
use crate::observe::ProcessMetrics;
use crate::process::{self, Attempt, Failure, Order, Retry};
use crate::{Error, Result};

impl Consumer {
    /// Has `handler` called for each record, on as many threads as the concurrency allows, once the
    /// result is [run](Processor::run). See [`crate::Consumer::process`].
    ///
    /// Take a [`handle`](Self::handle) first, to watch the run and to stop it.
    ///
    /// ```no_run
    /// use gracchus::process::Retry;
    ///
    /// # fn bill(_: &gracchus::OwnedRecord) -> std::io::Result<()> { Ok(()) }
    /// # fn example(client: gracchus::blocking::Client) -> gracchus::Result<()> {
    /// client
    ///     .consumer(|consumer| consumer.group("billing").subscribe(["orders"]))?
    ///     .process(|record| bill(&record))
    ///     .concurrency(16)
    ///     .retry(Retry::exponential(5))
    ///     .dead_letters(client.producer(|producer| producer.build())?, "orders-dead")
    ///     .run()
    /// # }
    /// ```
    pub fn process<H, E>(self, handler: H) -> Processor
    where
        H: Fn(Attempt) -> Result<(), E> + Send + Sync + 'static,
        E: Into<Failure>,
    {
        let ((threads, start), limits) =
            (Threads::for_handler(handler), Limits::new(Order::default()));
        Processor { inner: self.inner.process(start), handle: self.handle, threads, limits }
    }
}

/// A consumer with its handler, ready to run. It comes from [`Consumer::process`].
///
/// It works as [`process::Processor`] does, except that a thread cannot be cancelled.
#[must_use = "no record is handled until it is run"]
pub struct Processor {
    inner: process::Processor<Start>,
    handle: ConsumerHandle,
    threads: Arc<Threads>,
    limits: Limits,
}

impl Processor {
    /// Which records are handled one after the other. The default is [`Order::ByKey`].
    pub fn order(mut self, order: Order) -> Self {
        self.limits.order = order;
        self
    }

    /// How many handlers may run at once, each on a thread. The default is 64.
    pub fn concurrency(mut self, handlers: usize) -> Self {
        self.limits.concurrency = handlers;
        self
    }

    /// How long one try may take. By default there is no limit.
    ///
    /// A try that takes longer is logged at once, and counts as a failure when it returns, even
    /// with `Ok`. Until then its record is not retried, and the records behind it wait.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.limits.timeout = Some(limit);
        self
    }

    /// See [`process::Processor::retry`].
    pub fn retry(self, retry: Retry) -> Self {
        Self { inner: self.inner.retry(retry), ..self }
    }

    /// See [`process::Processor::dead_letters`].
    pub fn dead_letters(self, producer: Producer, topic: impl Into<String>) -> Self {
        Self { inner: self.inner.dead_letters(producer.inner, topic), ..self }
    }

    /// See [`process::Processor::on_error`].
    pub fn on_error(self, decide: impl FnMut(Error) -> Result<()> + Send + 'static) -> Self {
        Self { inner: self.inner.on_error(decide), ..self }
    }

    /// The run's counters, to read while it goes on.
    pub fn metrics(&self) -> ProcessMetrics {
        self.inner.metrics()
    }

    /// Handles records until it is [interrupted](ConsumerHandle::interrupt), a bounded read has
    /// ended, or something fails. It then waits for the running handlers, commits, and leaves the
    /// group.
    ///
    /// A handler that outlasts the consumer's drain timeout is left running, which is an error. Its
    /// record will be delivered again.
    pub fn run(self) -> Result<()> {
        let Self { inner, handle, threads, limits } = self;
        let inner = inner.order(limits.order).concurrency(limits.concurrency);
        let inner = limits.refused_timeout().into_iter().fold(inner, |it, zero| it.timeout(zero));
        threads.limit(limits);
        handle.runtime.call(inner.run_until(handle.interrupt.raised()))
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Processor").field("limits", &self.limits).finish_non_exhaustive()
    }
}
