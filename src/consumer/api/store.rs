//! Storing offsets for auto-commit, as librdkafka's applications do.

use super::builder::ConsumerBuilder;
use super::commit_handle::Commit;
use super::commits::checked;
use super::consumer::Consumer;
use crate::runtime::now;
use crate::{CommittedOffset, Record, Result, TopicPartition};

impl ConsumerBuilder {
    /// Whether a poll counts the records before it as processed. The default is on.
    ///
    /// If it is off, auto-commit covers only what was given to [`Consumer::store`] or was
    /// acknowledged. That goes for the commits on a revocation and on `close` too.
    pub fn auto_store(mut self, enabled: bool) -> Self {
        self.config.auto_store = enabled;
        self
    }
}

impl Consumer {
    /// Says that this record and all before it in its partition are processed, so that auto-commit
    /// may pass them. It needs [`auto_store(false)`](ConsumerBuilder::auto_store), and no network.
    ///
    /// Gives `false` if it is too late for that: the partition has been sought or given up since,
    /// or its topic was created again. The record may then be delivered again.
    ///
    /// ```no_run
    /// # async fn bill(_: &gracchus::OwnedRecord) {}
    /// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
    /// let builder = client.consumer().group("billing").auto_store(false);
    /// let mut consumer = builder.subscribe(["orders"])?;
    /// while let Some(record) = consumer.recv().await? {
    ///     bill(&record).await;
    ///     consumer.store(record.as_record())?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn store(&self, record: Record<'_>) -> Result<bool> {
        let record = record.to_shared();
        self.shared.lock().store(&record)
    }

    /// Like [`store`](Self::store), for the next offset to read, with any metadata. The latest call
    /// wins. It fails for a partition that is not assigned, and for an offset beyond the position.
    ///
    /// Prefer `store`, since a bare offset does not show whether it is from before a seek.
    pub fn store_offset(
        &self,
        partition: impl Into<TopicPartition>,
        offset: impl Into<CommittedOffset>,
    ) -> Result<()> {
        let (partition, offset) = checked(partition, offset.into())?;
        self.shared.lock().store_offset(&partition, offset)
    }

    /// Commits now what auto-commit would, whether or not that is on. It is queued like
    /// [`commit`](Self::commit), which covers all that has been handed out, stored or not.
    pub fn commit_stored(&self) -> Commit {
        Commit::queue(&self.shared, |state| state.commit_stored(now()))
    }
}
