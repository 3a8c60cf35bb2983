//! Taking a transactional id from its producer.

use std::collections::BTreeMap;
use std::time::Duration;

use gracchus_protocol::messages::transactions::InitProducerIdRequest;
use gracchus_protocol::{ApiKey, ErrorCode};

use super::coordinator_of;
use crate::admin::{Admin, Results};
use crate::cluster::{Destination, policy};
use crate::{Error, ErrorKind, Result};

/// The coordinator takes a transaction's timeout as the time that it has to write to its own log. It
/// refuses one above `transaction.max.timeout.ms`, and this is what producers ask for by default.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);

/// What a transactional id has been given in place of its producer's id and epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FencedProducer {
    producer_id: i64,
    producer_epoch: i32,
}

impl FencedProducer {
    /// The producer id, which stays the same unless its epochs have run out.
    pub fn producer_id(&self) -> i64 {
        self.producer_id
    }

    /// The new epoch, which no producer has.
    pub fn producer_epoch(&self) -> i32 {
        self.producer_epoch
    }
}

impl Admin {
    /// Fences the producer that has each transactional id, and aborts its open transaction. An id
    /// that the cluster does not know is registered. Kafka takes one id in each request.
    ///
    /// A request that went unanswered is not repeated, since that would fence any producer that has
    /// started since. Its error has [`may_be_written`](crate::Error::may_be_written). An id with an
    /// open transaction takes further requests until the abort is complete, so start its next
    /// producer only once this has returned.
    pub async fn fence_producers(
        &self,
        transactional_ids: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, FencedProducer> {
        let is_unknown =
            |error: &Error| error.error_code() == Some(ErrorCode::TransactionalIdNotFound);
        self.fence(transactional_ids, is_unknown).await
    }

    /// Aborts the open transaction of each transactional id. It does so as
    /// [`fence_producers`](Self::fence_producers) does, so the producer is fenced even if it has none
    /// open. From Kafka 3.0 on, an id that the cluster does not know fails.
    pub async fn terminate_transactions(
        &self,
        transactional_ids: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String> {
        let fenced = self.fence(transactional_ids, |_| false).await.into_iter();
        Results(fenced.map(|(id, result)| (id, result.map(drop))).collect())
    }

    /// A broker that has ceased to coordinate an id leaves the change in doubt. Describing the ids
    /// first finds their present coordinators, by requests that can be repeated.
    async fn fence(
        &self,
        ids: impl IntoIterator<Item = impl AsRef<str>>,
        is_harmless: impl Fn(&Error) -> bool,
    ) -> Results<String, FencedProducer> {
        let described = self.describe_transactions(ids).await.into_iter();
        let coordinators = Vec::from_iter(described.map(|(id, described)| match described {
            Err(error) if error.kind() != ErrorKind::Unsupported && !is_harmless(&error) => {
                (id, Err(error))
            }
            _ => (id.clone(), coordinator_of(&id)),
        }));
        let fence = |to, ids: Vec<String>| async move {
            let mut answers = BTreeMap::new();
            for id in ids {
                let answer = self.raise_epoch(&to, &id).await;
                answers.insert(id, answer);
            }
            Ok(answers)
        };
        let fencing = self.change("fencing producers").never_repeated().in_requests_of(1);
        Results(fencing.each(coordinators, fence).await)
    }

    async fn raise_epoch(&self, coordinator: &Destination<'_>, id: &str) -> Result<FencedProducer> {
        const API: ApiKey = ApiKey::InitProducerId;
        let timeout = self.options.operation_timeout;
        let request = InitProducerIdRequest {
            transactional_id: Some(id.to_owned()),
            transaction_timeout: timeout.clamp(Duration::from_millis(1), LONGEST_TIMEOUT),
            producer: None,
        };
        let response = coordinator.send(&request).await?;
        // With this code the coordinator may have begun the abort, even if no more attempts follow.
        let has_begun = response.error == Some(ErrorCode::ConcurrentTransactions);
        coordinator.outcome(API, response.error, None).map_err(|it| it.in_doubt(has_begun))?;
        let new = response.producer.ok_or_else(|| policy::omission(API))?;
        Ok(FencedProducer { producer_id: new.producer_id, producer_epoch: new.epoch.into() })
    }
}
