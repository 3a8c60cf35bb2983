//! Transactions that are committed some time after their last write, perhaps by another process.

use super::producer::Producer;
use crate::Result;
use crate::producer::core::OpenTransaction;
use crate::runtime::{now, wall_clock};

impl Producer {
    /// Opens a transaction that no request for an earlier one can commit. Without KIP-890 that takes
    /// a new epoch, since all transactions of one epoch look alike to the coordinator.
    pub(crate) async fn begin_distinct_transaction(&self) -> Result<()> {
        let link = self.link()?;
        if link.is_due_for_new_epoch(&self.shared).await {
            link.check_not_fenced(&self.shared).await?;
            self.shared.lock().begin_transaction_for_new_epoch()?;
            self.commit_transaction().await?;
        }
        self.begin_transaction()
    }

    /// Waits for the sends of a transaction that has some, and refuses more. It is safe to cancel.
    pub(crate) async fn prepare_transaction(&self) -> Result<OpenTransaction> {
        self.drain().await;
        self.shared.lock().check_transaction_is_open()?;
        self.link()?.check_still_open(&self.shared).await?;
        self.shared.lock().prepare_transaction(now(), wall_clock())
    }

    /// Unlike `commit_transaction`, it never asks for a new epoch afterwards, so the commit can be
    /// repeated until the next transaction begins.
    pub(crate) async fn commit_prepared(&self, transaction: OpenTransaction) -> Result<()> {
        let identity = self.link()?.commit_prepared(&self.shared.cluster, transaction).await?;
        self.shared.lock().accept_prepared_commit(identity, now());
        Ok(())
    }
}
