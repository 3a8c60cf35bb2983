//! The requests to a transaction's coordinator that only a sink makes.

use std::time::Duration;

use gracchus_protocol::messages::admin::DescribeTransactionsRequest;
use gracchus_protocol::messages::transactions::Identity;
use gracchus_protocol::{ApiKey, ErrorCode};

use super::transaction::TransactionLink;
use crate::cluster::{Cluster, policy};
use crate::producer::core::{OpenTransaction, judge_prepared_commit};
use crate::producer::shared::Shared;
use crate::runtime::now;
use crate::{Error, ErrorKind, Result};

/// A coordinator forgets an id that is not used for a week, by default.
const REGISTER_AGAIN_AFTER: Duration = Duration::from_secs(60 * 60);

impl TransactionLink {
    /// Commits a transaction, which may be another process's, or committed already. It must be asked
    /// for under the protocol that it began with, or a repeat would be refused.
    pub async fn commit_prepared(
        &self,
        cluster: &Cluster,
        OpenTransaction { identity, has_kip_890, .. }: OpenTransaction,
    ) -> Result<Option<Identity>> {
        let attempt = || self.tell(Some(identity), has_kip_890, true);
        cluster.retry("committing").run(attempt).await.map_err(judge_prepared_commit)
    }

    /// A transaction that the cluster has aborted since its last write does no harm yet, but would be
    /// a loss once it is stored. A broker before Kafka 3.0 cannot be asked.
    pub async fn check_still_open(&self, shared: &Shared) -> Result<()> {
        const API: ApiKey = ApiKey::DescribeTransactions;
        let transactional_ids = vec![self.coordinator.id().to_string()];
        let request = DescribeTransactionsRequest { transactional_ids };
        let attempt = || async {
            let described = self.coordinator.call(&request).await?.transaction_states.pop();
            let described = described.ok_or_else(|| policy::omission(API))?;
            self.coordinator.check(API, described.error).map(|()| described)
        };
        let described = match shared.cluster.retry("preparing a transaction").run(attempt).await {
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(()),
            described => described?,
        };
        let holder =
            Identity { producer_id: described.producer_id, epoch: described.producer_epoch };
        if described.state == "Ongoing" && Some(holder) == shared.lock().identity() {
            return Ok(());
        }
        let message = "the transaction was aborted, after its timeout or for a newer producer";
        Err(Error::new(ErrorKind::Fenced, message))
    }

    pub async fn is_due_for_new_epoch(&self, shared: &Shared) -> bool {
        let mut turn = self.turn().await;
        self.follow_protocol(shared, &mut turn).await;
        !shared.lock().stays_under_kip_890()
            || turn.registered_at.is_none_or(|at| now() - at >= REGISTER_AGAIN_AFTER)
    }

    /// Kafka aborts an open transaction for whoever asks for an epoch, even for a producer that it has
    /// fenced, and that transaction may be a successor's stored one. So this comes first: it aborts
    /// in the older protocol while nothing is open, which changes nothing but shows the fencing.
    pub async fn check_not_fenced(&self, shared: &Shared) -> Result<()> {
        use ErrorCode::{InvalidProducerIdMapping, InvalidTxnState};
        let identity = shared.lock().identity();
        let attempt = || self.tell(identity, false, false);
        match shared.cluster.retry("beginning a transaction").run(attempt).await {
            // There is nothing to abort, or the id has expired.
            Err(error)
                if !matches!(
                    error.error_code(),
                    Some(InvalidTxnState | InvalidProducerIdMapping)
                ) =>
            {
                shared.lock().accept_addition(ApiKey::EndTxn, Err(error), now())
            }
            _ => Ok(()),
        }
    }
}
