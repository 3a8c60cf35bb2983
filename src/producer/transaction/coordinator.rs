//! The link to a transaction's coordinator, and what it has been told.

use std::collections::BTreeSet;
use std::sync::Arc;

use gracchus_protocol::messages::offset_commit::CommitOutcome;
use gracchus_protocol::messages::transactions::{
    AddPartitionsToTxnRequest, Identity, InitProducerIdRequest, TransactionVersionRequest,
};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};
use tokio::sync::Mutex;

use crate::cluster::{Cluster, Coordinator};
use crate::producer::builder::Config;
use crate::producer::state::Shared;
use crate::{Error, ErrorKind, Recovery, Result, TopicPartition};

pub(in crate::producer) struct Transactional {
    pub id: Arc<str>,
    pub kip_890: bool,
    pub(super) coordinator: Coordinator,
    /// Held for each exchange with the coordinator, so that none overtakes another.
    pub(super) progress: Mutex<Progress>,
}

#[derive(Default)]
pub(super) struct Progress {
    /// Whether the coordinator may know of the transaction, and whether it surely does.
    pub announced: bool,
    pub confirmed: bool,
    /// Set once it has ended, while only a new epoch is still needed.
    pub ended: bool,
    /// The link to the group that offsets were last sent to.
    pub group: Option<Arc<Coordinator>>,
}

impl Transactional {
    pub async fn begin(
        cluster: &Arc<Cluster>,
        id: Arc<str>,
        config: &Config,
    ) -> Result<(Self, Identity)> {
        let coordinator = Coordinator::of_transaction(cluster.clone(), id.clone());
        let mut this = Self { id, kip_890: false, coordinator, progress: Mutex::default() };
        let attempt = || async {
            let version = match this.coordinator.call(&TransactionVersionRequest).await {
                Err(error) if error.kind() == ErrorKind::Unsupported => 0,
                answer => answer?.map_err(|code| this.refusal(ApiKey::ApiVersions, code))?,
            };
            Ok((version, this.init(config, None).await?))
        };
        let retry = cluster.retry("starting a transactional producer");
        let (version, identity) = retry.run(attempt).await?;
        this.kip_890 = version >= 2;
        Ok((this, identity))
    }

    pub(super) async fn init(
        &self,
        config: &Config,
        current: Option<Identity>,
    ) -> Result<Identity> {
        let (transactional_id, transaction_timeout) = (Some(&*self.id), config.transaction_timeout);
        let request = InitProducerIdRequest { transactional_id, transaction_timeout, current };
        self.coordinator
            .call(&request)
            .await?
            .map_err(|code| self.refusal(ApiKey::InitProducerId, code))
    }

    /// What would only abort a transaction if a leader said it is final from its coordinator.
    pub(super) fn refusal(&self, api: ApiKey, code: ErrorCode) -> Error {
        let error = self.coordinator.refusal(api, code);
        match code {
            ErrorCode::InvalidProducerEpoch | ErrorCode::ProducerFenced => error
                .escalate(
                    ErrorKind::Fenced,
                    "fenced by a newer producer or by the transaction timeout",
                )
                .with_recovery(Recovery::GiveUp),
            ErrorCode::InvalidTxnState => error.with_recovery(Recovery::GiveUp),
            _ => error,
        }
    }
}

/// The most telling error of a response with one for each partition.
pub(super) fn worst(
    outcomes: Vec<Topic<CommitOutcome>>,
    refusal: impl Fn(ErrorCode) -> Error,
) -> Result<()> {
    let errors =
        Topic::flatten(outcomes).filter_map(|(topic, CommitOutcome { partition, error })| {
            Some(refusal(error?).with_partition(&TopicPartition { topic, partition }))
        });
    let rank = |error: &Error| {
        (error.error_code() == Some(ErrorCode::OperationNotAttempted), error.is_retriable())
    };
    errors.min_by_key(rank).map_or(Ok(()), Err)
}

/// Under the older protocol, tells the coordinator of each partition before its first write.
pub(in crate::producer) async fn enlist(shared: Arc<Shared>) {
    let Some(transactional) = shared.transactional.as_ref().filter(|t| !t.kip_890) else { return };
    let mut failures = 0;
    loop {
        let sendable = shared.sendable.notified();
        let mut progress = transactional.progress.lock().await;
        let (waiting, identity) = {
            let state = shared.lock();
            let waiting = state.topics.busy().filter(|(_, p)| !p.in_transaction);
            (waiting.map(|(_, p)| p.name.clone()).collect::<BTreeSet<_>>(), state.identity)
        };
        let Some(identity) = identity.filter(|_| !waiting.is_empty()) else {
            drop(progress);
            sendable.await;
            continue;
        };

        progress.announced = true;
        let topics = Topic::group(waiting.iter().map(|p| (&p.topic, p.partition)));
        let request =
            AddPartitionsToTxnRequest { transactional_id: &transactional.id, identity, topics };
        let outcomes = transactional.coordinator.call(&request).await;
        let added = outcomes.and_then(|all| {
            worst(all, |code| transactional.refusal(ApiKey::AddPartitionsToTxn, code))
        });
        progress.confirmed |= added.is_ok();
        shared.update(|state| match &added {
            Ok(()) => state.each_partition(|p, _| p.in_transaction |= waiting.contains(&p.name)),
            Err(error) if error.is_retriable() => {
                state.each_partition(|p, _| p.last_error = Some(error.clone()))
            }
            Err(error) => state.fail_all(error),
        });
        drop(progress);
        if added.is_err() {
            tokio::time::sleep(shared.cluster.backoff.delay(failures) / 4).await;
        }
        failures = if added.is_ok() { 0 } else { failures.saturating_add(1) };
    }
}
