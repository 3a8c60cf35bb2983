//! Handlers that are plain functions, for a share consumer.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::producer::Producer;
use super::share_consumer::ShareConsumer;
use super::share_handle::ShareHandle;
use super::threads::{Limits, Start, Threads};
use crate::observe::ProcessMetrics;
use crate::process::{self, Attempt, Failure, FinalFailure, Order, Retry};
use crate::{Error, Result};

impl ShareConsumer {
    /// Has `handler` called for each record, on as many threads as the concurrency allows, once the
    /// result is [run](ShareProcessor::run). See [`crate::share::ShareConsumer::process`].
    ///
    /// Take a [`handle`](Self::handle) first, to watch the run and to stop it.
    ///
    /// ```no_run
    /// # fn render(_: &gracchus::OwnedRecord) -> std::io::Result<()> { Ok(()) }
    /// # fn example(client: gracchus::blocking::Client) -> gracchus::Result<()> {
    /// let jobs = client.share_consumer("renderers", |jobs| jobs.subscribe(["jobs"]))?;
    /// jobs.process(|job| render(&job)).concurrency(8).run()
    /// # }
    /// ```
    pub fn process<H, E>(self, handler: H) -> ShareProcessor
    where
        H: Fn(Attempt) -> Result<(), E> + Send + Sync + 'static,
        E: Into<Failure>,
    {
        let (handle, (threads, start)) = (self.handle(), Threads::for_handler(handler));
        let limits = Limits::new(Order::Any);
        ShareProcessor { inner: self.into_async().process(start), handle, threads, limits }
    }
}

/// A share consumer with its handler, ready to run. It comes from [`ShareConsumer::process`].
///
/// It works as [`process::ShareProcessor`] does, except that a thread cannot be cancelled.
#[must_use = "no record is handled until it is run"]
pub struct ShareProcessor {
    inner: process::ShareProcessor<Start>,
    handle: ShareHandle,
    threads: Arc<Threads>,
    limits: Limits,
}

impl ShareProcessor {
    /// See [`process::ShareProcessor::order`].
    pub fn order(mut self, order: Order) -> Self {
        self.limits.order = order;
        self
    }

    /// How many handlers may run at once, each on a thread. The default is 64.
    pub fn concurrency(mut self, handlers: usize) -> Self {
        self.limits.concurrency = handlers;
        self
    }

    /// See [`Processor::timeout`](super::Processor::timeout).
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.limits.timeout = Some(limit);
        self
    }

    /// See [`process::ShareProcessor::retry`].
    pub fn retry(self, retry: Retry) -> Self {
        Self { inner: self.inner.retry(retry), ..self }
    }

    /// See [`process::ShareProcessor::dead_letters`].
    pub fn dead_letters(self, producer: Producer, topic: impl Into<String>) -> Self {
        Self { inner: self.inner.dead_letters(producer.inner, topic), ..self }
    }

    /// See [`process::ShareProcessor::on_final_failure`].
    pub fn on_final_failure(self, action: FinalFailure) -> Self {
        Self { inner: self.inner.on_final_failure(action), ..self }
    }

    /// See [`process::ShareProcessor::on_error`].
    pub fn on_error(self, decide: impl FnMut(Error) -> Result<()> + Send + 'static) -> Self {
        Self { inner: self.inner.on_error(decide), ..self }
    }

    /// See [`process::ShareProcessor::drain_timeout`].
    pub fn drain_timeout(self, timeout: Duration) -> Self {
        Self { inner: self.inner.drain_timeout(timeout), ..self }
    }

    /// The run's counters, to read while it goes on.
    pub fn metrics(&self) -> ProcessMetrics {
        self.inner.metrics()
    }

    /// Handles records until it is [interrupted](ShareHandle::interrupt), it is told to
    /// [stop acquiring](crate::share::ShareHandle::stop_acquiring), or something fails. It then waits
    /// for the running handlers, and closes the consumer.
    ///
    /// A handler that outlasts the drain timeout is left running, which is an error. Its record is
    /// released.
    pub fn run(self) -> Result<()> {
        let Self { inner, handle, threads, limits } = self;
        let inner = inner.order(limits.order).concurrency(limits.concurrency);
        let inner = limits.refused_timeout().into_iter().fold(inner, |it, zero| it.timeout(zero));
        threads.limit(limits);
        handle.runtime.call(inner.run_until(handle.interrupt.raised()))
    }
}

impl fmt::Debug for ShareProcessor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShareProcessor").field("limits", &self.limits).finish_non_exhaustive()
    }
}
