//! What a coordinator knows of a transactional id.

use std::collections::BTreeMap;
use std::time::Duration;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::admin::{DescribeTransactionsRequest, DescribedTransaction};
use gracchus_protocol::messages::find_coordinator::{FindCoordinatorRequest, TRANSACTION};

use super::coordinator_of;
use crate::admin::{Admin, Results, targets};
use crate::cluster::{Answers, Destination, policy};
use crate::{Result, TopicPartition};

/// A transactional id and its latest transaction, as the coordinator described them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TransactionInfo {
    state: String,
    producer_id: i64,
    producer_epoch: i32,
    timeout: Duration,
    start_time: Option<i64>,
    partitions: Vec<TopicPartition>,
    coordinator: i32,
}

impl TransactionInfo {
    fn new(described: DescribedTransaction, coordinator: i32) -> Self {
        let mut partitions = Vec::from_iter(described.topics.iter().flat_map(|it| {
            it.partitions.iter().map(|number| TopicPartition::shared(it.topic.clone(), *number))
        }));
        partitions.sort();
        Self {
            state: described.state,
            producer_id: described.producer_id,
            producer_epoch: described.producer_epoch.into(),
            timeout: Duration::from_millis(described.timeout_ms.try_into().unwrap_or(0)),
            start_time: described.start_time_ms,
            partitions,
            coordinator,
        }
    }

    /// Its state in Kafka's words: `Empty`, `Ongoing`, `PrepareCommit`, `PrepareAbort`,
    /// `CompleteCommit`, `CompleteAbort`, `PrepareEpochFence`, or one that a later Kafka adds.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// The number by which partitions know its producer.
    pub fn producer_id(&self) -> i64 {
        self.producer_id
    }

    /// The current epoch. Producers with an earlier one are fenced.
    pub fn producer_epoch(&self) -> i32 {
        self.producer_epoch
    }

    /// How long a transaction may stay open before the coordinator aborts it.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// When the latest transaction began, in milliseconds since 1970.
    pub fn start_time(&self) -> Option<i64> {
        self.start_time
    }

    /// The partitions in which the transaction has not ended yet, in order. Those of topics that the
    /// client may not describe are left out.
    pub fn partitions(&self) -> &[TopicPartition] {
        &self.partitions
    }

    /// The id of the coordinating broker.
    pub fn coordinator(&self) -> i32 {
        self.coordinator
    }
}

impl Admin {
    /// Describes transactional ids. One that the cluster does not know fails with the
    /// [`code`](crate::Error::code) 105, `TRANSACTIONAL_ID_NOT_FOUND`. It needs Kafka 3.0.
    pub async fn describe_transactions(
        &self,
        transactional_ids: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, TransactionInfo> {
        let coordinators = targets(transactional_ids, coordinator_of);
        Results(self.call("describing transactions").each(coordinators, describe).await)
    }
}

async fn describe(
    to: Destination<'_>,
    transactional_ids: Vec<String>,
) -> Answers<String, TransactionInfo> {
    let request = DescribeTransactionsRequest { transactional_ids };
    let (mut answers, mut coordinator) = (BTreeMap::new(), None);
    for described in to.send(&request).await?.transaction_states {
        let id = described.transactional_id.clone();
        let outcome = to.outcome(ApiKey::DescribeTransactions, described.error, None);
        if outcome.is_ok() && coordinator.is_none() {
            coordinator = Some(ask_for_broker_id(&to, &id).await?);
        }
        let coordinator = coordinator.unwrap_or_default();
        answers.insert(id, outcome.map(|()| TransactionInfo::new(described, coordinator)));
    }
    Ok(answers)
}

/// The router knows a coordinator only by its address.
async fn ask_for_broker_id(coordinator: &Destination<'_>, transactional_id: &str) -> Result<i32> {
    const API: ApiKey = ApiKey::FindCoordinator;
    let request = FindCoordinatorRequest::new(TRANSACTION, vec![transactional_id.into()]);
    let found = request.answers(coordinator.send(&request).await?).pop();
    let found = found.ok_or_else(|| policy::omission(API))?;
    coordinator.outcome(API, found.error, found.message).map(|()| found.node_id)
}
