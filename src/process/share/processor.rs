//! The settings of a share consumer's run.

use std::fmt;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;

use super::run::Run;
use super::turn::{FinalFailure, Turns};
use crate::observe::ProcessMetrics;
use crate::process::dead_letters::DeadLetters;
use crate::process::options::Options;
use crate::process::{Attempt, Failure, Order, Retry};
use crate::runtime::FOREVER;
use crate::share::ShareConsumer;
use crate::{Error, Producer, Result};

impl ShareConsumer {
    /// Has `handler` called for each record, once the result is [run](ShareProcessor::run_until). A
    /// record is accepted when its handler returns `Ok`, and its lock is renewed until then.
    ///
    /// Records are acquired only for handlers that are free. The run closes the consumer in the end.
    /// Take a [`handle`](Self::handle) first, to watch or steer it.
    ///
    /// ```no_run
    /// use gracchus::process::{FinalFailure, Retry};
    ///
    /// # async fn render(_: &gracchus::OwnedRecord) -> std::io::Result<()> { Ok(()) }
    /// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
    /// let jobs = client.share_consumer("renderers").subscribe(["jobs"])?;
    /// jobs.process(|job| async move { render(&job).await })
    ///     .concurrency(8)
    ///     .retry(Retry::exponential(3))
    ///     .on_final_failure(FinalFailure::Reject)
    ///     .run_until(tokio::signal::ctrl_c())
    ///     .await
    /// # }
    /// ```
    pub fn process<H, F, E>(self, handler: H) -> ShareProcessor<H>
    where
        H: Fn(Attempt) -> F + Send + Sync + 'static,
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: Into<Failure> + 'static,
    {
        ShareProcessor {
            consumer: self,
            handler,
            options: Options::new(Order::Any),
            final_failure: FinalFailure::default(),
            drain_timeout: Duration::from_secs(30),
        }
    }
}

/// A share consumer with its handler, ready to run. It comes from [`ShareConsumer::process`].
#[must_use = "no record is handled until it is run"]
pub struct ShareProcessor<H> {
    consumer: ShareConsumer,
    handler: H,
    options: Options,
    final_failure: FinalFailure,
    drain_timeout: Duration,
}

impl<H> ShareProcessor<H> {
    /// A share group has no order, so any but [`Order::Any`] makes the run fail at once.
    pub fn order(mut self, order: Order) -> Self {
        self.options.order = order;
        self
    }

    /// How many handlers may run at once. The default is 64.
    ///
    /// A record that waits for a retry does not count, but the run holds no more than twice this
    /// many records in all.
    pub fn concurrency(mut self, handlers: usize) -> Self {
        self.options.concurrency = handlers;
        self
    }

    /// When a record that has failed is tried again. By default it is not.
    ///
    /// The record stays locked meanwhile, so a retry spends no delivery. It has failed for good once
    /// another try would not fit into the [time that its lock has left](crate::share::RecordLock::time_left).
    /// [`FinalFailure::Reject`] then releases it instead.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.options.policy.retry = retry;
        self
    }

    /// How long one try may take. Its future is then dropped, and it counts as a failure. By default
    /// there is no limit.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.options.policy.timeout = Some(limit.min(FOREVER));
        self
    }

    /// Writes a record that has failed for good to `topic`, with [headers](crate::process::headers)
    /// that say where it came from and why. It is rejected once the cluster has confirmed that.
    ///
    /// If the write fails, the record is released, and the run stops with an error of kind
    /// [`Handler`](crate::ErrorKind::Handler).
    pub fn dead_letters(mut self, producer: Producer, topic: impl Into<String>) -> Self {
        let group = Some(self.consumer.handle().group().to_owned());
        self.options.policy.dead_letters =
            Some(DeadLetters { producer, topic: topic.into(), group });
        self
    }

    /// What becomes of a record that has failed for good, in a run without
    /// [`dead_letters`](Self::dead_letters). The default is [`FinalFailure::Stop`].
    pub fn on_final_failure(mut self, action: FinalFailure) -> Self {
        self.final_failure = action;
        self
    }

    /// Decides on the errors that a call for records would give. `Ok` goes on, and `Err` stops the run
    /// with that error. A [fatal](Error::is_fatal) error always stops it.
    ///
    /// By default a [retriable](Error::is_retriable) error is logged, and any other stops the run. A
    /// batch that cannot be read is released, unless `decide` calls
    /// [`reject_unreadable`](crate::share::ShareHandle::reject_unreadable).
    pub fn on_error(mut self, decide: impl FnMut(Error) -> Result<()> + Send + 'static) -> Self {
        self.options.on_error = Box::new(decide);
        self
    }

    /// How long a run that is stopping waits for its handlers. The default is 30 s.
    pub fn drain_timeout(mut self, timeout: Duration) -> Self {
        self.drain_timeout = timeout.min(FOREVER);
        self
    }

    /// The run's counters, to read while it goes on.
    pub fn metrics(&self) -> ProcessMetrics {
        self.options.metrics.clone()
    }

    fn check(&self) -> Result<()> {
        match self.options.order {
            Order::Any => self.options.check(),
            order => Err(Error::config(format!(
                "a share group has no order, so it cannot keep Order::{order:?}"
            ))
            .with_advice("use Order::Any, or read through a consumer group")),
        }
    }
}

impl<H, F, E> ShareProcessor<H>
where
    H: Fn(Attempt) -> F + Send + Sync + 'static,
    F: Future<Output = Result<(), E>> + Send + 'static,
    E: Into<Failure> + 'static,
{
    /// Handles records until `shutdown` is ready, something fails, or
    /// [`stop_acquiring`](crate::share::ShareHandle::stop_acquiring) is called.
    ///
    /// It then tells the running handlers and waits for them, releases the records that wait for a
    /// retry, and closes the consumer. Records that were already acquired are still begun in the
    /// first half of the [drain timeout](Self::drain_timeout). A handler that outlasts that timeout is
    /// cancelled, which is an error. So is a last acknowledgement that goes unconfirmed.
    ///
    /// Dropping this future cancels the handlers and releases their records.
    pub async fn run_until(self, shutdown: impl Future) -> Result<()> {
        if let Err(error) = self.check() {
            return self.consumer.close().await.and(Err(error));
        }
        let Self { consumer, handler, options, final_failure, drain_timeout } = self;
        let Options { concurrency, policy, on_error, metrics, .. } = options;
        #[cfg(feature = "opentelemetry")]
        let handler = {
            let spans = consumer.spans();
            move |attempt| spans.handle(attempt, &handler)
        };
        consumer.report_handlers(&metrics);
        let span = tracing::info_span!("handlers", group = consumer.handle().group());
        let turns = Arc::new(Turns { handler, policy, final_failure });
        let take_turn = move |job| turns.clone().take(job).instrument(span.clone());
        let run = Run::new(consumer, take_turn, concurrency, on_error, metrics);
        run.until(shutdown, drain_timeout).await
    }

    /// Like [`run_until`](Self::run_until), with no signal to stop.
    pub async fn run(self) -> Result<()> {
        self.run_until(pending::<()>()).await
    }
}

impl<H> fmt::Debug for ShareProcessor<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.options.describe(f.debug_struct("ShareProcessor").field("consumer", &self.consumer))
    }
}
