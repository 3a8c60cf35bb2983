//! The settings of a run.

use std::fmt;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;

use super::attempt::Attempt;
use super::dead_letters::DeadLetters;
use super::failure::Failure;
use super::options::Options;
use super::order::Order;
use super::pool::Pool;
use super::retry::Retry;
use super::run::Run;
use super::worker::Workers;
use crate::observe::ProcessMetrics;
use crate::runtime::FOREVER;
use crate::{Consumer, Error, Producer, Result};

impl Consumer {
    /// Has `handler` called for each record, once the result is [run](Processor::run_until). A record
    /// is finished when its handler returns `Ok`, and only finished records are committed.
    ///
    /// The run commits by itself, whatever `auto_commit` says, and closes the consumer in the end.
    /// Take a [`handle`](Self::handle) first, to watch or steer it.
    ///
    /// ```no_run
    /// use gracchus::process::{Order, Retry};
    ///
    /// # async fn bill(_: &gracchus::OwnedRecord) -> std::io::Result<()> { Ok(()) }
    /// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
    /// let consumer = client.consumer().group("billing").subscribe(["orders"])?;
    /// consumer
    ///     .process(|record| async move { bill(&record).await })
    ///     .order(Order::ByKey)
    ///     .concurrency(256)
    ///     .retry(Retry::exponential(5))
    ///     .dead_letters(client.producer().build()?, "orders-dead")
    ///     .run_until(tokio::signal::ctrl_c())
    ///     .await
    /// # }
    /// ```
    pub fn process<H, F, E>(self, handler: H) -> Processor<H>
    where
        H: Fn(Attempt) -> F + Send + Sync + 'static,
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: Into<Failure> + 'static,
    {
        let options = Options::new(Order::default());
        Processor { consumer: self, handler, options }
    }
}

/// A consumer with its handler, ready to run. It comes from [`Consumer::process`].
#[must_use = "no record is handled until it is run"]
pub struct Processor<H> {
    consumer: Consumer,
    handler: H,
    options: Options,
}

impl<H> Processor<H> {
    /// Which records are handled one after the other. The default is [`Order::ByKey`].
    pub fn order(mut self, order: Order) -> Self {
        self.options.order = order;
        self
    }

    /// How many handlers may run at once. A record that waits for a retry does not count. The
    /// default is 64.
    pub fn concurrency(mut self, handlers: usize) -> Self {
        self.options.concurrency = handlers;
        self
    }

    /// When a record that has failed is tried again. By default it is not.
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

    /// Writes a record that has failed for good to `topic`, with [headers](super::headers) that say
    /// where it came from and why. It counts as finished once the cluster has confirmed that.
    ///
    /// Without this, or if the write fails, such a record stops the run with an error of kind
    /// [`Handler`](crate::ErrorKind::Handler).
    pub fn dead_letters(mut self, producer: Producer, topic: impl Into<String>) -> Self {
        let group = self.consumer.handle().group().map(str::to_owned);
        self.options.policy.dead_letters =
            Some(DeadLetters { producer, topic: topic.into(), group });
        self
    }

    /// Decides on the errors that a poll would give, such as a batch that cannot be read. `Ok` goes
    /// on, and `Err` stops the run with that error. A [fatal](Error::is_fatal) error always stops it.
    ///
    /// By default a [retriable](Error::is_retriable) error is logged, and any other stops the run.
    pub fn on_error(mut self, decide: impl FnMut(Error) -> Result<()> + Send + 'static) -> Self {
        self.options.on_error = Box::new(decide);
        self
    }

    /// The run's counters, to read while it goes on.
    pub fn metrics(&self) -> ProcessMetrics {
        self.options.metrics.clone()
    }
}

impl<H, F, E> Processor<H>
where
    H: Fn(Attempt) -> F + Send + Sync + 'static,
    F: Future<Output = Result<(), E>> + Send + 'static,
    E: Into<Failure> + 'static,
{
    /// Handles records until `shutdown` is ready, a bounded read has ended, or something fails.
    ///
    /// It then releases the records that have not begun, tells the running handlers and waits for
    /// them, commits, and leaves the group. A handler that outlasts the consumer's drain timeout is
    /// cancelled, which is an error.
    ///
    /// Dropping this future is like a crash: the handlers are cancelled, and nothing more is
    /// committed. No record is lost.
    pub async fn run_until(self, shutdown: impl Future) -> Result<()> {
        let Self { consumer, handler, options } = self;
        if let Err(error) = options.check() {
            return consumer.close().await.and(Err(error));
        }
        let Options { order, concurrency, policy, on_error, metrics } = options;
        #[cfg(feature = "opentelemetry")]
        let handler = {
            let spans = consumer.spans();
            move |attempt| spans.handle(attempt, &handler)
        };
        consumer.report_handlers(&metrics);
        let pool = Arc::new(Pool::new(concurrency, metrics));
        let span = tracing::info_span!("handlers", group = consumer.handle().group());
        let runtime = Handle::current();
        let workers = Arc::new(Workers { handler, policy, pool: pool.clone(), runtime, span });
        let start_worker_if = |is_needed| workers.start_one_if(is_needed);
        Run { consumer, pool, start_worker_if, order, on_error }.until(shutdown).await
    }

    /// Like [`run_until`](Self::run_until), with no signal to stop.
    pub async fn run(self) -> Result<()> {
        self.run_until(pending::<()>()).await
    }
}

impl<H> fmt::Debug for Processor<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.options.describe(f.debug_struct("Processor").field("consumer", &self.consumer))
    }
}
