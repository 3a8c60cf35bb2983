//! The requests to a transaction's coordinator that only a sink makes.

use std::time::Duration;

use gracchus_protocol::messages::transactions::Identity;
use gracchus_protocol::{ApiKey, ErrorCode};

use super::transaction::TransactionLink;
use crate::Result;
use crate::cluster::Cluster;
use crate::producer::core::{OpenTransaction, judge_prepared_commit};
use crate::producer::shared::Shared;
use crate::runtime::now;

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
