//! Transactions that a test writes directly.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::Record;
use crate::batch::{self, Verdict};
use crate::shared::Shared;

/// An open transaction, from [`Cluster::begin_transaction`](crate::Cluster::begin_transaction).
///
/// Until it ends, it holds back the last stable offset of each partition that it wrote to.
/// Dropping it leaves it open for good.
#[must_use = "a transaction stays open until it is committed or aborted"]
pub struct Transaction {
    pub(crate) shared: Arc<Shared>,
    pub(crate) producer_id: i64,
}

impl Transaction {
    /// Like [`Cluster::append`](crate::Cluster::append), as part of this transaction.
    pub fn append(
        &self,
        topic: &str,
        partition: i32,
        records: impl IntoIterator<Item: Into<Record>>,
    ) -> Range<i64> {
        let batch = batch::of_records(records, Some(self.producer_id));
        self.shared.change(|state| state.topics.expect_mut(topic, partition).append(batch))
    }

    /// Writes a commit marker, which takes up one offset, to each partition written to.
    pub fn commit(self) {
        self.end(Verdict::Commit);
    }

    /// Writes an abort marker, which takes up one offset, to each partition written to.
    pub fn abort(self) {
        self.end(Verdict::Abort);
    }

    fn end(self, verdict: Verdict) {
        self.shared.change(|state| {
            for partition in state.topics.partitions_mut() {
                if partition.log.transactions.is_open(self.producer_id) {
                    partition.append([batch::marker(self.producer_id, verdict)]);
                }
            }
        });
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").field("producer_id", &self.producer_id).finish()
    }
}
