//! The requests to a transaction's coordinator. Most run in the application's own call.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join;
use gracchus_protocol::messages::PartitionOutcome;
use gracchus_protocol::messages::api_versions::ApiVersionsRequest;
use gracchus_protocol::messages::transactions::{
    AddPartitionsToTxnRequest, AddableTopic, EndTxnRequest, FIRST_INIT_WITH_PRODUCER, Identity,
    InitProducerIdRequest, InitProducerIdResponse, versions_of_protocol,
};
use gracchus_protocol::{ApiKey, ErrorCode, Qualified, Topic, TopicId};
use tokio::sync::{Mutex, MutexGuard};

use crate::cluster::{Cluster, Coordinator, by_partition, policy};
use crate::producer::config::{Config, Transactional};
use crate::producer::core::{EndCall, EndStep};
use crate::producer::shared::Shared;
use crate::runtime::now;
use crate::{Error, ErrorKind, Recovery, Result, TopicPartition};

pub struct TransactionLink {
    pub(super) coordinator: Coordinator,
    turn: Mutex<Turn>,
}

/// Held for each exchange about the transaction, so that none overtakes another.
#[derive(Default)]
pub(super) struct Turn {
    /// The link to the group that offsets were last sent to.
    pub group: Option<Coordinator>,
    /// The partitions among those offsets that are known to be of deleted topics.
    pub deleted: Deleted,
    pub sent_by_name: SentByName,
    /// When the coordinator was last asked for the cluster's protocol.
    protocol_asked_at: Option<Instant>,
    /// When it last registered the id, with this producer's transaction timeout.
    pub registered_at: Option<Instant>,
}

/// The topics whose offsets the open transaction has sent by name, and has not checked since.
pub(super) type SentByName = BTreeSet<(Arc<str>, TopicId)>;

/// The topic id and the offset of each partition, as they were when it was found to be deleted.
pub(super) type Deleted = BTreeMap<TopicPartition, (Option<TopicId>, Option<i64>)>;

impl TransactionLink {
    pub fn new(cluster: &Cluster, id: Arc<str>) -> Self {
        Self {
            coordinator: Coordinator::of_transaction(&cluster.router, id),
            turn: Mutex::default(),
        }
    }

    pub(super) async fn turn(&self) -> MutexGuard<'_, Turn> {
        self.turn.lock().await
    }

    /// Fences any earlier producer with this id, and waits until its transaction has ended.
    pub async fn take_over(
        &self,
        cluster: &Cluster,
        config: &Config,
    ) -> Result<(Transactional, Identity)> {
        let attempt = || async {
            let has_kip_890 = self.ask_for_kip_890().await?;
            let transactional = Transactional { id: self.coordinator.id().clone(), has_kip_890 };
            Ok((transactional, self.ask_for_epoch(config, None).await?))
        };
        let mut turn = self.turn().await;
        (turn.protocol_asked_at, turn.registered_at) = (Some(now()), Some(now()));
        cluster.retry("starting a transactional producer").run(attempt).await
    }

    async fn ask_for_kip_890(&self) -> Result<bool> {
        let features = self.coordinator.call(&ApiVersionsRequest::of_gracchus()).await?;
        self.coordinator.check(ApiKey::ApiVersions, features.error)?;
        Ok(features.feature_level("transaction.version") >= 2)
    }

    /// Asks for the cluster's protocol as often as metadata is refreshed. The request travels with an
    /// EndTxn, so it adds no round trip. Both protocols stay valid, so a failure can wait a turn.
    pub(super) async fn follow_protocol(&self, shared: &Shared, turn: &mut Turn) {
        let max_age = shared.cluster.config.metadata_max_age;
        if turn.protocol_asked_at.is_some_and(|at| now() - at < max_age) {
            return;
        }
        turn.protocol_asked_at = Some(now());
        match self.ask_for_kip_890().await {
            Ok(has_kip_890) => shared.lock().note_cluster_protocol(has_kip_890),
            Err(error) => tracing::debug!(%error, "cannot read the cluster's transaction.version"),
        }
    }

    async fn ask_for_epoch(&self, config: &Config, producer: Option<Identity>) -> Result<Identity> {
        let transactional_id = Some(self.coordinator.id().to_string());
        let transaction_timeout = config.transaction_timeout;
        let request = InitProducerIdRequest { transactional_id, transaction_timeout, producer };
        let version = self.coordinator.connect_for(&request).await?;
        let response = self.coordinator.call(&request).await?;
        self.coordinator.check(ApiKey::InitProducerId, response.error)?;
        let renewed = identity_in(response)?;
        match producer.filter(|_| version < Some(FIRST_INIT_WITH_PRODUCER)) {
            Some(old) => check_none_came_between(old, renewed),
            None => Ok(renewed),
        }
    }

    pub(super) async fn add_partitions(
        &self,
        identity: Identity,
        partitions: &[TopicPartition],
    ) -> Result<()> {
        let topics =
            Topic::group(partitions.iter().map(|it| (&it.topic, it.partition))).into_iter();
        let request = AddPartitionsToTxnRequest {
            transactional_id: self.coordinator.id().clone(),
            producer: Some(identity),
            topics: topics
                .map(|it| AddableTopic { name: it.name, partitions: it.partitions })
                .collect(),
        };
        let results = self.coordinator.call(&request).await?.results.into_iter();
        let answers = outcomes(results.map(|it| Topic::named(it.name, it.results)).collect());
        check_all(&self.coordinator, ApiKey::AddPartitionsToTxn, partitions, &answers)
    }

    /// Commits or aborts, once the transaction's sends have ended.
    pub async fn end(&self, shared: &Shared, call: EndCall) -> Result<()> {
        let mut turn = self.turn().await;
        let mut retry = shared.cluster.retry(if call.commits { "committing" } else { "aborting" });
        loop {
            let (step, identity) = shared.lock().next_end_step(call)?;
            let attempt = async {
                match step {
                    EndStep::Done => {}
                    EndStep::Tell { commit } => {
                        let following = self.follow_protocol(shared, &mut turn);
                        let has_kip_890 = shared.lock().has_kip_890();
                        let ((), answer) =
                            join(following, self.tell(identity, has_kip_890, commit)).await;
                        shared.lock().accept_ended(answer, now())?;
                    }
                    EndStep::NewEpoch => {
                        let answer = self.ask_for_epoch(&shared.config, identity).await;
                        shared.lock().accept_new_epoch(answer, now())?;
                        turn.registered_at = Some(now());
                    }
                }
                Ok(())
            };
            retry
                .attempt(attempt)
                .await
                .map_err(|error| shared.lock().fail_transactional_call(error))?;
            if step == EndStep::Done {
                turn.sent_by_name.clear();
                return Ok(());
            }
        }
    }

    /// Under KIP-890, it gives the identity for the next transaction.
    pub(super) async fn tell(
        &self,
        producer: Option<Identity>,
        has_kip_890: bool,
        committed: bool,
    ) -> Result<Option<Identity>> {
        let transactional_id = self.coordinator.id().clone();
        let request = EndTxnRequest { transactional_id, producer, committed };
        let request = Qualified::within(request, versions_of_protocol(has_kip_890));
        let response = self.coordinator.call(&request).await?;
        self.coordinator.check(ApiKey::EndTxn, response.error).map(|()| response.producer)
    }
}

pub(super) fn identity_in(response: InitProducerIdResponse) -> Result<Identity> {
    response
        .producer
        .ok_or_else(|| Error::new(ErrorKind::Protocol, "the broker gave no producer id"))
}

/// Before Kafka 2.5 a coordinator gives anybody a new epoch, even a producer that it has fenced. Only
/// the very next one shows that no successor has committed meanwhile.
fn check_none_came_between(old: Identity, renewed: Identity) -> Result<Identity> {
    let is_next = match renewed.producer_id == old.producer_id {
        true => Some(renewed.epoch) == old.epoch.checked_add(1),
        false => old.epoch >= i16::MAX - 1 && renewed.epoch == 0,
    };
    let message = "another producer may have used this transactional id, as an epoch was skipped";
    let fenced = || Error::new(ErrorKind::Fenced, message).with_recovery(Recovery::GiveUp);
    is_next.then_some(renewed).ok_or_else(fenced)
}

pub(super) type Outcomes = BTreeMap<TopicPartition, Option<ErrorCode>>;

pub(super) fn outcomes(topics: Vec<Topic<PartitionOutcome>>) -> Outcomes {
    let answers = by_partition(topics, |outcome| outcome.partition).into_iter();
    answers.map(|(partition, outcome)| (partition, outcome.error)).collect()
}

/// The most telling error of a request that is answered for each partition.
pub(super) fn check_all<'a>(
    from: &Coordinator,
    api: ApiKey,
    asked: impl IntoIterator<Item = &'a TopicPartition>,
    answers: &Outcomes,
) -> Result<()> {
    let errors = asked.into_iter().filter_map(|partition| {
        let outcome = answers
            .get(partition)
            .map_or_else(|| Err(policy::omission(api)), |it| from.check(api, *it));
        Some(outcome.err()?.with_partition(partition))
    });
    let rank = |error: &Error| {
        (error.error_code() == Some(ErrorCode::OperationNotAttempted), error.is_retriable())
    };
    errors.min_by_key(rank).map_or(Ok(()), Err)
}
