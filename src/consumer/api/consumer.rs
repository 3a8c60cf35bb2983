//! The application's handle, from its start to its end.

use std::fmt;
use std::sync::Arc;

use futures_util::future::join;
use tokio::time::{Instant, timeout, timeout_at};

use super::commit_handle::Commit;
use super::reader::Reader;
use crate::cluster::Cluster;
use crate::consumer::config::Config;
use crate::consumer::core::{ConsumerMetrics, Health, SubscriptionState};
use crate::consumer::shared::{Loan, Shared};
use crate::consumer::tasks;
use crate::observe::{ProcessMetrics, Registration};
use crate::runtime::{Task, now};
use crate::telemetry::Telemetry;
use crate::{Error, ErrorKind, Result};

/// Reads records from a set of partitions. It comes from
/// [`Client::consumer`](crate::Client::consumer).
///
/// It fetches ahead in the background, within its memory budget. Calls that need no network are
/// synchronous.
///
/// End it with [`close`](Self::close). Dropping it returns at once and commits nothing new, so
/// an error path never commits records that were not handled. Nor does it leave the group, which
/// then waits out the session timeout.
///
/// ```no_run
/// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let mut consumer = client.consumer().group("billing").subscribe(["orders"])?;
/// while let Some(record) = consumer.recv().await? {
///     if record.value() == Some(b"stop") {
///         break;
///     }
/// }
/// consumer.close().await
/// # }
/// ```
pub struct Consumer {
    pub(super) shared: Arc<Shared>,
    pub(super) reader: Reader,
    pub(super) loan: Option<Loan>,
    pub(super) tasks: Vec<Task>,
    pub(super) telemetry: Telemetry,
    _registration: Registration,
}

impl Consumer {
    pub(super) fn start(cluster: Arc<Cluster>, config: Config) -> Self {
        let shared = Arc::new(Shared::new(cluster, config));
        let (_registration, tasks) = (shared.register(), tasks::start(&shared));
        let telemetry = tasks::start_telemetry(&shared);
        Self { tasks, shared, reader: Reader::default(), loan: None, telemetry, _registration }
    }

    /// A snapshot of the subscription, and of each partition's position, committed offset, pause
    /// and reset strategy.
    pub fn state(&self) -> SubscriptionState {
        self.shared.lock_to_watch().snapshot(now())
    }

    /// A snapshot of the consumer's counters.
    pub fn metrics(&self) -> ConsumerMetrics {
        self.shared.lock_to_watch().metrics(now())
    }

    /// Whether the consumer is alive and ready, and why not. It asks no broker.
    pub fn health(&self) -> Health {
        self.shared.lock().health(now())
    }

    /// Finishes the commits under way and, with auto-commit, commits all that was handed out.
    /// Then it leaves the group. Use [`give_back`](Self::give_back) first if some of that was not
    /// handled. Where records are acknowledged, it ends the streams, revokes the records in
    /// flight, waits for them, and commits what is finished.
    ///
    /// It ends within the close timeout whatever the cluster does. It fails if its own commit is
    /// not confirmed, and also for bad news that the application has not seen: a commit that
    /// failed, a partition that was lost, or a record that was dropped unacknowledged.
    ///
    /// Cancelling it is like dropping the consumer: a commit that was already sent may still be
    /// stored.
    pub async fn close(mut self) -> Result<()> {
        let config = &self.shared.config;
        let deadline = Instant::now() + config.close_timeout;
        self.shared.lock().begin_closing();
        let drained = self.shared.wait_for(|state| (!state.has_records_in_flight()).then_some(()));
        let _ = timeout(config.drain_timeout.min(config.close_timeout / 2), drained).await;
        let committed = self.commit_for_the_last_time(deadline).await;
        join(self.telemetry.close(deadline), self.leave_group(deadline)).await;
        self.tasks.clear();
        let _ = timeout_at(deadline, tasks::close_fetch_sessions(&self.shared)).await;
        committed.and_then(|()| self.shared.lock().unheard_failure())
    }

    async fn commit_for_the_last_time(&self, deadline: Instant) -> Result<()> {
        let Some(id) = self.shared.lock().commit_on_closing(deadline.into_std()) else {
            return Ok(());
        };
        timeout_at(deadline, Commit::new(&self.shared, id)).await.unwrap_or_else(|_| {
            let limit = self.shared.config.close_timeout;
            let message =
                format!("closed after {limit:?} with a commit that the group has not confirmed");
            Err(Error::new(ErrorKind::Timeout, message))
        })
    }

    /// A group drops a silent member anyway, so a failure is only logged.
    async fn leave_group(&self, deadline: Instant) {
        self.shared.lock().begin_leaving();
        let left = self.shared.wait_for(|state| state.is_outside_group().then_some(()));
        let timed_out = Error::new(ErrorKind::Timeout, "the close timeout has passed");
        if let Err(error) = timeout_at(deadline, left).await.unwrap_or(Err(timed_out)) {
            tracing::info!(%error, "could not leave the group");
        }
    }
}

impl Consumer {
    /// Has the counters of its handlers exported with its own.
    pub(crate) fn report_handlers(&self, metrics: &ProcessMetrics) {
        self.shared.handlers.get_or_init(|| metrics.clone());
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.shared.lock().end();
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let assignment = self.shared.lock().assignment();
        f.debug_struct("Consumer")
            .field("group", &self.shared.config.group)
            .field("assignment", &assignment)
            .finish_non_exhaustive()
    }
}
