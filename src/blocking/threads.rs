//! Running a blocking handler for the async processor.
//!
//! That processor keeps order and bounds concurrency by its handlers' futures, and drops a future
//! whose record has expired. The thread goes on, and the partition may come back meanwhile. So the
//! threads that are running are listed here, and a handler waits for any that it must not overlap.

use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::runtime::on_another_thread;
use crate::OwnedRecord;
use crate::process::{Attempt, Failure, Order};
use crate::runtime::lock;

type Handled = Result<(), Failure>;
/// The async handler that starts a blocking one.
pub type Start = Box<dyn Fn(Attempt) -> BoxFuture<'static, Handled> + Send + Sync>;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub order: Order,
    pub concurrency: usize,
    pub timeout: Option<Duration>,
}

impl Limits {
    pub fn new(order: Order) -> Self {
        Self { order, concurrency: 64, timeout: None }
    }

    /// The async timeout would let the next record begin beside the late one. It is given only a
    /// limit of zero, which it refuses.
    pub fn refused_timeout(&self) -> Option<Duration> {
        self.timeout.filter(Duration::is_zero)
    }
}

pub struct Threads {
    handler: Box<dyn Fn(Attempt) -> Handled + Send + Sync>,
    limits: OnceLock<Limits>,
    running: Mutex<Vec<Arc<OwnedRecord>>>,
    one_ended: Notify,
}

/// A place in the list, which a handler's thread holds until it returns or panics.
struct Place(Arc<Threads>, Arc<OwnedRecord>);

impl Threads {
    pub fn for_handler<E: Into<Failure>>(
        handler: impl Fn(Attempt) -> Result<(), E> + Send + Sync + 'static,
    ) -> (Arc<Self>, Start) {
        let handler = Box::new(move |record| handler(record).map_err(Into::into));
        let (limits, running, one_ended) = Default::default();
        let threads = Arc::new(Self { handler, limits, running, one_ended });
        (threads.clone(), Box::new(move |record| Box::pin(threads.clone().handle(record))))
    }

    pub fn limit(&self, limits: Limits) {
        self.limits.get_or_init(|| limits);
    }

    async fn handle(self: Arc<Self>, attempt: Attempt) -> Handled {
        let limits = *self.limits.get().expect("the run has begun");
        let place = self.wait_for_place(&attempt, limits).await?;
        let record = place.1.clone();
        let mut handled = pin!(on_another_thread(move || {
            let (place, began) = (place, Instant::now());
            (place.0.handler)(attempt)?;
            match limits.timeout.filter(|limit| began.elapsed() > *limit) {
                Some(limit) => Err(format!("the handler timed out after {limit:?}").into()),
                None => Ok(()),
            }
        }));
        if let Some(limit) = limits.timeout {
            if let Ok(handled) = timeout(limit, &mut handled).await {
                return handled;
            }
            let (partition, offset) = (record.topic_partition(), record.offset());
            tracing::warn!(%partition, offset, "waiting for a handler that has taken over {limit:?}");
        }
        handled.await
    }

    async fn wait_for_place(
        self: &Arc<Self>,
        attempt: &Attempt,
        limits: Limits,
    ) -> Result<Place, Failure> {
        let record = Arc::new(OwnedRecord::clone(attempt));
        loop {
            let one_ended = self.one_ended.notified();
            {
                let mut running = lock(&self.running);
                let must_follow = |other: &Arc<_>| are_ordered(limits.order, other, &record);
                if running.len() < limits.concurrency && !running.iter().any(must_follow) {
                    running.push(record.clone());
                    return Ok(Place(self.clone(), record));
                }
            }
            tokio::select! {
                biased;
                revoked = attempt.revoked() => return Err(revoked),
                () = one_ended => {}
            }
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        lock(&self.0.running).retain(|record| !Arc::ptr_eq(record, &self.1));
        self.0.one_ended.notify_waiters();
    }
}

fn are_ordered(order: Order, one: &OwnedRecord, other: &OwnedRecord) -> bool {
    let same_partition = || one.topic_partition() == other.topic_partition();
    match order {
        Order::ByKey => one.key().is_some() && one.key() == other.key() && same_partition(),
        Order::ByPartition => same_partition(),
        Order::Any => false,
    }
}
