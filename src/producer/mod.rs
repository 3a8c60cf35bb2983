//! The producer: records are encoded straight into their partition's open batch, and one task for
//! each broker sends the batches.

mod builder;
mod delivery;
mod driver;
mod identity;
mod partition;
mod partitioner;
mod ready;
mod record;
mod send;
mod sender;
mod settle;
mod state;
mod topics;
mod transaction;

use std::fmt;
use std::sync::Arc;

pub use builder::{Acks, Compression, ProducerBuilder};
pub use delivery::{Delivery, Written};
pub use partitioner::Partitioner;
pub use record::ProducerRecord;
use state::Shared;
use tokio::time::timeout;

use crate::runtime::Task;
use crate::{Error, ErrorKind, Result};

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
    shared: Arc<Shared>,
    _life: Arc<Life>,
}

struct Life {
    shared: Arc<Shared>,
    _driver: Task,
}

impl Drop for Life {
    fn drop(&mut self) {
        self.shared.shut_down(Error::new(ErrorKind::Closed, "the producer was dropped"));
    }
}

impl Producer {
    fn start(shared: Shared) -> Self {
        let shared = Arc::new(shared);
        let _driver = shared.spawn("producer", driver::run(shared.clone()));
        Self { _life: Arc::new(Life { shared: shared.clone(), _driver }), shared }
    }

    /// Sends what has been queued without lingering, and waits until each of those sends has ended.
    ///
    /// It fails if any send has failed whose [`Delivery`] was not awaited; [`Error::failures`] has
    /// one error for each such batch. Cancelling it loses no record and no failure.
    pub async fn flush(&self) -> Result<()> {
        self.shared.drain().await;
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
        shared.lock().refusal.get_or_insert(closed);
        let _ = timeout(limit, shared.drain()).await;
        let message = format!("the producer closed after {limit:?} with the record unconfirmed");
        shared.shut_down(Error::new(ErrorKind::Timeout, message));
        shared.lock().take_unseen_failures()
    }

    /// How much of the memory budget is in use.
    pub fn buffered_bytes(&self) -> usize {
        self.shared.lock().books.buffered_bytes
    }

    pub(crate) fn is_transactional(&self) -> bool {
        self.shared.transactional.is_some()
    }
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Producer")
            .field("buffered_bytes", &self.buffered_bytes())
            .finish_non_exhaustive()
    }
}
