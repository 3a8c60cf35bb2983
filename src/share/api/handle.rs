//! Watching and steering a share consumer from other tasks.

use std::fmt;
use std::sync::Arc;

use super::confirmation::Confirmation;
use crate::cluster::Topics;
use crate::health::Health;
use crate::missing::Wait;
use crate::runtime::now;
use crate::share::core::ShareMetrics;
use crate::share::shared::Shared;
use crate::types::check_topic_name;
use crate::{Error, Result, TopicPartition};

/// Watches and steers a [`ShareConsumer`](super::ShareConsumer) from any task or thread. It is cheap
/// to clone, and does not keep the consumer running.
///
/// ```no_run
/// # async fn example(mut jobs: gracchus::share::ShareConsumer) -> gracchus::Result<()> {
/// let handle = jobs.handle();
/// tokio::spawn(async move {
///     let _ = tokio::signal::ctrl_c().await;
///     handle.stop_acquiring();
/// });
/// while let Some(job) = jobs.recv().await? {
///     job.accept();
/// }
/// jobs.close().await
/// # }
/// ```
#[derive(Clone)]
pub struct ShareHandle {
    pub(super) shared: Arc<Shared>,
}

impl ShareHandle {
    /// The share group.
    pub fn group(&self) -> &str {
        &self.shared.config.group
    }

    /// The id by which the group lists this member.
    pub fn member_id(&self) -> &str {
        &self.shared.member_id
    }

    /// The partitions that the group has given this member. Others may have them too.
    pub fn assignment(&self) -> Vec<TopicPartition> {
        self.shared.lock().assignment()
    }

    /// Whether the consumer is alive and ready, and why not. It asks no broker.
    pub fn health(&self) -> Health {
        self.shared.health()
    }

    /// A snapshot of the consumer's counters.
    pub fn metrics(&self) -> ShareMetrics {
        self.shared.metrics()
    }

    /// Reads these topics in place of the earlier ones. Records that were acquired are still handed
    /// out, and can be settled.
    pub fn subscribe(&self, topics: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        self.subscribe_to(checked_topics(topics)?)
    }

    pub(super) fn subscribe_to(&self, topics: Topics) -> Result<()> {
        let mut state = self.shared.lock();
        state.subscribe(topics.clone())?;
        // Under the lock, so that two calls cannot leave the metadata to the one that lost.
        self.shared.interest.set(Some(topics));
        Ok(())
    }

    /// Sends all acknowledgements that have been made, and waits for the brokers' answers.
    ///
    /// It fails if any acceptance or rejection since the last flush has not been confirmed.
    /// [`Error::failures`] then lists up to 100, each with its partition and first offset. Those
    /// records may come again. It is safe to cancel.
    ///
    /// A failure from before the call goes to one flush only. Tasks that each need to know of their
    /// own records should [`settle`](super::ShareRecord::settle) them instead.
    pub async fn flush(&self) -> Result<()> {
        let (flush, receipts) = self.shared.lock().begin_flush();
        for receipt in receipts {
            // `end_flush` has this failure too, if it is one that matters.
            let _ = Confirmation(receipt).await;
        }
        self.shared.lock().end_flush(flush)
    }

    /// Rejects the records of a batch that cannot be read, given the error that reported it. Tells
    /// whether it was in time. It is too late once the consumer has been asked for records again,
    /// since that releases them.
    pub fn reject_unreadable(&self, error: &Error) -> bool {
        self.shared.lock().reject_unreadable(error)
    }

    /// Acquires nothing more, and leaves the group. The consumer hands out what it has acquired, and
    /// then gives `None`. Records can still be settled, so this way to stop wastes no delivery.
    pub fn stop_acquiring(&self) {
        self.shared.lock().stop_acquiring();
    }

    /// Whether [`stop_acquiring`](Self::stop_acquiring) has been called, or the consumer is closing.
    pub fn is_stopping(&self) -> bool {
        self.shared.lock().is_stopping()
    }

    /// Waits until the consumer [is stopping](Self::is_stopping). It is safe to cancel.
    pub async fn stopping(&self) {
        self.shared.wait_until(|| self.is_stopping()).await;
    }

    /// Fetches what a deserializer is missing, unless the consumer stops first. It goes on if the
    /// record loses its lock, since acquiring it again would only spend more deliveries.
    pub(crate) async fn wait_for(&self, wait: Wait) -> Result<()> {
        let Shared { config, cluster, .. } = &*self.shared;
        let report = |cause| self.shared.lock().note_missing(cause, now());
        let patience = config.stuck_after().min(config.renew_locks_for);
        tokio::select! {
            biased;
            fetched = wait.fetch(&cluster.backoff, patience, report) => fetched,
            () = self.stopping() => Ok(()),
        }
    }
}

pub(super) fn checked_topics(topics: impl IntoIterator<Item: AsRef<str>>) -> Result<Topics> {
    let topics: Topics = topics.into_iter().map(|name| name.as_ref().into()).collect();
    topics.iter().try_for_each(|name| check_topic_name(name))?;
    match topics.is_empty() {
        true => Err(Error::usage("a share consumer needs at least one topic")),
        false => Ok(topics),
    }
}

impl fmt::Debug for ShareHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShareHandle").field("group", &self.group()).finish_non_exhaustive()
    }
}
