//! The application's handle, from its start to its end.

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use gracchus_protocol::messages::transactions::Identity;
use tokio::time::{Instant, timeout_at};

use crate::cluster::Cluster;
use crate::observe::{ProducerMetrics, Registration};
use crate::producer::config::Config;
use crate::producer::core::Flush;
use crate::producer::shared::Shared;
use crate::producer::tasks::{self, TransactionLink};
use crate::runtime::Task;
use crate::telemetry::Telemetry;
use crate::{Acks, Error, ErrorKind, Result};

/// Writes records. It comes from [`Client::producer`](crate::Client::producer). Clones are cheap,
/// and share batches and the memory budget.
///
/// End it with [`close`](Self::close). Dropping the last clone returns at once, and fails every
/// send that has not ended.
///
/// ```no_run
/// use gracchus::ProducerRecord;
///
/// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let producer = client.producer().build()?;
/// producer.send(ProducerRecord::to("orders").key("customer-7").value("one book")).await?;
/// producer.close().await
/// # }
/// ```
#[derive(Clone)]
pub struct Producer {
    pub(super) shared: Arc<Shared>,
    pub(super) transactions: Option<Arc<TransactionLink>>,
    life: Arc<Life>,
}

/// It ends with the last clone.
struct Life {
    shared: Arc<Shared>,
    _tasks: [Task; 3],
    telemetry: Telemetry,
    _registration: Registration,
}

impl Drop for Life {
    fn drop(&mut self) {
        self.shared.lock().shut_down(Error::new(ErrorKind::Closed, "the producer was dropped"));
    }
}

/// Ends the hurry if its caller gives up.
struct Flushing<'a>(&'a Shared, Flush);

impl Drop for Flushing<'_> {
    fn drop(&mut self) {
        self.0.lock().cancel_flush(self.1);
    }
}

impl Producer {
    pub(super) fn start(
        cluster: Arc<Cluster>,
        config: Config,
        transactional: Option<(TransactionLink, Identity)>,
    ) -> Self {
        let (transactions, identity) = transactional.map(|(link, id)| (Arc::new(link), id)).unzip();
        let shared = Arc::new(Shared::new(cluster, config, identity));
        let _tasks = tasks::start(&shared, transactions.clone());
        let _registration = shared.cluster.observer().register(shared.info.id(), shared.clone());
        let telemetry = tasks::start_telemetry(&shared);
        let life = Arc::new(Life { shared: shared.clone(), _tasks, telemetry, _registration });
        Self { life, shared, transactions }
    }

    /// Waits for the batches that exist now to end.
    pub(super) async fn drain(&self) {
        let flush = self.shared.lock().begin_flush();
        let _flushing = Flushing(&self.shared, flush);
        let has_ended = |waker: &_| self.shared.lock().poll_flush(flush, waker);
        poll_fn(|cx| if has_ended(cx.waker()) { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// Sends what has been queued without lingering, and waits until each of those sends has ended.
    ///
    /// It fails if any send has failed whose [`Delivery`](crate::Delivery) was not awaited; [`Error::failures`] has
    /// one error for each such batch. Cancelling it loses no record and no failure.
    pub async fn flush(&self) -> Result<()> {
        self.drain().await;
        self.shared.lock().take_unseen_failures()
    }

    /// Refuses further sends from every clone, and [flushes](Self::flush). What has not ended by
    /// the close timeout fails. An open transaction is left for the cluster to abort.
    ///
    /// If it is cancelled, the sends go on for as long as another clone lives. New ones are still
    /// refused.
    pub async fn close(self) -> Result<()> {
        let (shared, limit) = (&self.shared, self.shared.config.close_timeout);
        let closed = Error::new(ErrorKind::Closed, "the producer is closed");
        shared.lock().refuse_sends(closed);
        let deadline = Instant::now() + limit;
        let _ = timeout_at(deadline, self.drain()).await;
        let message = format!("the producer closed after {limit:?} with the record unconfirmed");
        shared.lock().shut_down(Error::new(ErrorKind::Timeout, message));
        self.life.telemetry.close(deadline).await;
        shared.lock().take_unseen_failures()
    }

    /// Gives up every record that is not in flight, including those that wait for a retry. Their
    /// sends fail with [`Purged`](ErrorKind::Purged) before this returns. The producer goes on.
    ///
    /// A transaction that loses a record in this way fails as a whole, and must be aborted.
    pub fn purge_queued(&self) {
        self.shared.lock().purge_queued();
    }

    /// Like [`purge_queued`](Self::purge_queued), for the records that a broker has yet to answer
    /// for. They [may be written](Error::may_be_written) all the same.
    pub fn purge_in_flight(&self) {
        self.shared.lock().purge_in_flight();
    }

    /// Both purges at once, so that no record is sent in between.
    pub fn purge_all(&self) {
        let mut state = self.shared.lock();
        state.purge_in_flight();
        state.purge_queued();
    }

    /// How much of the memory budget is in use.
    pub fn buffered_bytes(&self) -> usize {
        self.shared.lock().buffered_bytes()
    }

    /// A snapshot of the producer's counters and latencies.
    pub fn metrics(&self) -> ProducerMetrics {
        self.shared.lock().metrics()
    }

    /// The id under which the cluster knows this producer's [telemetry](crate::manual::telemetry), as
    /// Kafka's tools spell it. It waits for the first attempt to get one, up to the API timeout.
    ///
    /// It is `None` if telemetry is off, if no broker takes metrics, or while none has answered.
    pub async fn client_instance_id(&self) -> Option<String> {
        self.life.telemetry.instance_id().await
    }

    /// Which replicas must have a record before its send counts as confirmed.
    pub fn acks(&self) -> Acks {
        self.shared.config.acks
    }

    /// Whether it writes in transactions.
    pub fn is_transactional(&self) -> bool {
        self.transactions.is_some()
    }
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Producer")
            .field("buffered_bytes", &self.buffered_bytes())
            .finish_non_exhaustive()
    }
}
