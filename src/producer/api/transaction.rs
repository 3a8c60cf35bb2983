//! Transactions, under the older protocol and under KIP-890's.

use super::producer::Producer;
use crate::producer::core::not_transactional;
use crate::producer::tasks::TransactionLink;
use crate::{ConsumedOffsets, Result};

/// Transactions. Each error from these, and from the sends between them, has a
/// [`recovery`](crate::Error::recovery) unless it is a misuse.
///
/// ```no_run
/// use gracchus::{ProducerRecord, Recovery};
///
/// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let producer = client.producer().build_transactional("transfers-0").await?;
/// producer.begin_transaction()?;
/// producer.send(ProducerRecord::to("debits").value("10")).await?;
/// producer.send(ProducerRecord::to("credits").value("10")).await?;
/// while let Err(error) = producer.commit_transaction().await {
///     match error.recovery() {
///         Some(Recovery::Retry) => continue,
///         Some(Recovery::Abort) => producer.abort_transaction().await?,
///         _ => {}
///     }
///     return Err(error);
/// }
/// # Ok(()) }
/// ```
impl Producer {
    /// Opens a transaction, which all sends from every clone then belong to.
    pub fn begin_transaction(&self) -> Result<()> {
        self.shared.lock().begin_transaction()
    }

    /// Makes a group's offsets part of the open transaction. If it is cancelled, call it again or
    /// abort.
    ///
    /// Of the offsets that a consumer has [consumed](crate::Consumer::consumed), those whose topic has
    /// been deleted since are left out, also if a new one has its name.
    pub async fn send_offsets(&self, consumed: &ConsumedOffsets) -> Result<()> {
        self.link()?.send_offsets(&self.shared, consumed).await
    }

    /// Waits for the transaction's sends, and commits it. If it is cancelled or its error says to
    /// retry, call it again. Once the sends have ended the commit may have happened, so aborting is
    /// refused. If nobody can tell whether it has, the error's
    /// [`may_be_written`](crate::Error::may_be_written) holds.
    pub async fn commit_transaction(&self) -> Result<()> {
        let call = self.shared.lock().begin_commit()?;
        self.drain().await;
        self.link()?.end(&self.shared, call).await
    }

    /// Aborts the transaction. Its sends that have not ended fail with
    /// [`Aborted`](crate::ErrorKind::Aborted). If it is cancelled or its error says to retry, call it
    /// again.
    pub async fn abort_transaction(&self) -> Result<()> {
        let call = self.shared.lock().begin_abort()?;
        self.shared.wait_for(|state| state.may_abort().then_some(())).await;
        self.link()?.end(&self.shared, call).await
    }

    pub(super) fn link(&self) -> Result<&TransactionLink> {
        self.transactions.as_deref().ok_or_else(not_transactional)
    }
}
