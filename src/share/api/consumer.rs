//! A member of a share group.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::Stream;
use tokio::time::{Instant, timeout};

use super::batch::ShareBatch;
use super::handle::ShareHandle;
use super::reader::{Appetite, Reader};
use super::record::ShareRecord;
use crate::cluster::{Cluster, Topics};
use crate::health::Health;
use crate::runtime::Task;
use crate::share::config::Config;
use crate::share::core::ShareMetrics;
use crate::share::shared::{Reporting, Shared};
use crate::share::tasks;
use crate::{Error, Result};

/// A member of a share group. It comes from [`Client::share_consumer`](crate::Client::share_consumer).
///
/// **A new group starts at the latest record.** That is a config of the group, which
/// [`Admin::set_share_group_start`](crate::admin::Admin::set_share_group_start) changes.
///
/// ```no_run
/// # async fn render(_: &gracchus::OwnedRecord) -> std::io::Result<()> { Ok(()) }
/// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let mut jobs = client.share_consumer("renderers").subscribe(["jobs"])?;
/// while let Some(job) = jobs.recv().await? {
///     match render(&job).await {
///         Ok(()) => job.accept(),
///         Err(error) if error.kind() == std::io::ErrorKind::TimedOut => job.release(),
///         Err(_) => job.reject(),
///     }
/// }
/// jobs.close().await
/// # }
/// ```
///
/// Records are acquired only while a call waits for them. Outages are retried in the background, and
/// show in [`health`](Self::health). A call gives an error only for what will not pass by itself, and
/// the consumer can be asked again unless that [is fatal](Error::is_fatal).
///
/// It is also a [`Stream`] of records. Dropping it closes it in the background, for as long as the
/// runtime lives.
pub struct ShareConsumer {
    handle: ShareHandle,
    reader: Reader,
    tasks: Vec<Task>,
    /// Taken by a drop, for the closing that goes on after it.
    pub(super) reporting: Option<Reporting>,
}

impl ShareConsumer {
    pub(super) fn start(cluster: Arc<Cluster>, config: Config, topics: Topics) -> Result<Self> {
        let shared = Arc::new(Shared::new(cluster, config));
        let handle = ShareHandle { shared: shared.clone() };
        handle.subscribe_to(topics)?;
        let reporting = Some(shared.start_reporting());
        Ok(Self { handle, reporting, tasks: tasks::start(&shared), reader: Reader::new(shared) })
    }

    /// The next record, or `None` after [`ShareHandle::stop_acquiring`]. It is safe to cancel.
    ///
    /// It acquires one record at a time. Only a caller that has been quick for dozens of records gets
    /// some ahead, and then no more than it starts in 50 ms.
    #[inline]
    pub async fn recv(&mut self) -> Result<Option<ShareRecord>> {
        self.reader.next(Appetite::Paced(1), ShareBatch::take_first).await
    }

    /// Up to 500 records of one partition, or `None` after [`ShareHandle::stop_acquiring`]. It is safe
    /// to cancel. [`max_records`](super::ShareConsumerBuilder::max_records) changes that number.
    ///
    /// As with [`recv`](Self::recv), a caller that has been quick for long gets some ahead.
    pub async fn next_batch(&mut self) -> Result<Option<ShareBatch>> {
        let records = self.handle.shared.config.max_batch_records;
        self.reader.next(Appetite::Paced(records), |batch| Some(batch.take_up_to(records))).await
    }

    /// Like [`next_batch`](Self::next_batch), for a caller that can start only so many records now.
    ///
    /// No more are acquired, but they may be of several partitions. Those that are not in this batch stay locked
    /// for the next call, or for [`try_next_batch`](Self::try_next_batch).
    pub async fn next_batch_of(&mut self, at_most: usize) -> Result<Option<ShareBatch>> {
        if at_most == 0 {
            return Err(Error::usage("a batch has at least one record"));
        }
        let records = at_most.min(self.handle.shared.config.max_batch_records);
        self.reader.next(Appetite::Strict(records), |batch| Some(batch.take_up_to(records))).await
    }

    /// Records that have been acquired and not yet handed out, if there are any. It acquires no more,
    /// so it is the way to collect or release them before a long pause.
    pub fn try_next_batch(&mut self) -> Result<Option<ShareBatch>> {
        let records = self.handle.shared.config.max_batch_records;
        self.reader.try_next(|batch| Some(batch.take_up_to(records)))
    }

    /// A handle for other tasks, such as the one that serves a health check.
    pub fn handle(&self) -> ShareHandle {
        self.handle.clone()
    }

    /// See [`ShareHandle::health`].
    pub fn health(&self) -> Health {
        self.handle.health()
    }

    /// See [`ShareHandle::metrics`].
    pub fn metrics(&self) -> ShareMetrics {
        self.handle.metrics()
    }

    /// See [`ShareHandle::flush`].
    pub async fn flush(&self) -> Result<()> {
        self.handle.flush().await
    }

    /// See [`ShareHandle::reject_unreadable`].
    pub fn reject_unreadable(&self, error: &Error) -> bool {
        self.handle.reject_unreadable(error)
    }

    /// Sends what is settled, releases the rest, and leaves the group. It does not wait for records
    /// that other tasks still hold, and ends within the close timeout whatever the cluster does.
    ///
    /// It fails if an acceptance or a rejection has gone unconfirmed since records last arrived. To
    /// learn of earlier ones too, [`flush`](Self::flush) first.
    pub async fn close(mut self) -> Result<()> {
        let deadline = Instant::now() + self.handle.shared.config.close_timeout;
        let closed = wind_down(&self.handle.shared).await;
        self.tasks.clear();
        self.handle.shared.tell_of_leaving();
        if let Some(reporting) = &self.reporting {
            reporting.telemetry.close(deadline).await;
        }
        closed
    }
}

async fn wind_down(shared: &Shared) -> Result<()> {
    shared.lock().begin_closing();
    let done = shared.wait_until(|| {
        let state = shared.lock();
        state.has_wound_down() || state.has_dead_task()
    });
    let _ = timeout(shared.config.close_timeout, done).await;
    shared.lock().end()
}

impl Drop for ShareConsumer {
    fn drop(&mut self) {
        let (shared, tasks) = (self.handle.shared.clone(), std::mem::take(&mut self.tasks));
        if !tasks.is_empty() {
            shared.lock().begin_closing();
            let reporting = self.reporting.take();
            shared.cluster.runtime.clone().spawn(async move {
                // Any failure has been logged.
                let _ = wind_down(&shared).await;
                drop((tasks, reporting));
                shared.tell_of_leaving();
            });
        }
    }
}

impl Stream for ShareConsumer {
    type Item = Result<ShareRecord>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let next = self.reader.poll_next(cx, Appetite::Paced(1), ShareBatch::take_first);
        next.map(Result::transpose)
    }
}

impl fmt::Debug for ShareConsumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShareConsumer")
            .field("group", &self.handle.group())
            .field("assignment", &self.handle.assignment())
            .finish_non_exhaustive()
    }
}
