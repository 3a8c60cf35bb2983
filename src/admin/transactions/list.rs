//! The transactional ids of a cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use gracchus_protocol::messages::admin::{ListTransactionsRequest, ListedTransaction};

use crate::admin::Admin;
use crate::{Error, Result};

/// Which transactional ids to list. An id must meet every condition that is given.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct TransactionFilter {
    states: Option<Vec<String>>,
    producer_ids: Option<Vec<i64>>,
    older_than: Option<Duration>,
    id_pattern: Option<String>,
}

impl TransactionFilter {
    /// Lets every id pass.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only those in one of these [states](super::TransactionInfo::state). A state that a broker does
    /// not know fails the call.
    pub fn states(self, states: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { states: Some(states.into_iter().map(Into::into).collect()), ..self }
    }

    /// Only those that have one of these producer ids.
    pub fn producer_ids(self, ids: impl IntoIterator<Item = i64>) -> Self {
        Self { producer_ids: Some(ids.into_iter().collect()), ..self }
    }

    /// Leaves out those whose latest transaction began within this time. Kafka does not ask whether
    /// it is still open, so add [`states`](Self::states) for that. It needs Kafka 3.8.
    pub fn older_than(self, age: Duration) -> Self {
        Self { older_than: Some(age), ..self }
    }

    /// Only those that this RE2 expression matches as a whole. It needs Kafka 4.1.
    pub fn id_pattern(self, pattern: impl Into<String>) -> Self {
        Self { id_pattern: Some(pattern.into()), ..self }
    }

    /// A broker would take an empty list or pattern for no condition at all.
    fn lets_none_pass(&self) -> bool {
        self.states.as_ref().is_some_and(Vec::is_empty)
            || self.producer_ids.as_ref().is_some_and(Vec::is_empty)
            || self.id_pattern.as_ref().is_some_and(String::is_empty)
    }

    fn into_request(self) -> ListTransactionsRequest {
        let millis = |age: Duration| age.as_millis().try_into().unwrap_or(i64::MAX);
        ListTransactionsRequest {
            state_filters: self.states.unwrap_or_default(),
            producer_id_filters: self.producer_ids.unwrap_or_default(),
            duration_filter: self.older_than.map(millis),
            transactional_id_pattern: self.id_pattern,
        }
    }
}

/// A transactional id, as its coordinator listed it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TransactionListing {
    transactional_id: String,
    producer_id: i64,
    state: String,
    coordinator: i32,
}

impl TransactionListing {
    /// The name that the application chose.
    pub fn transactional_id(&self) -> &str {
        &self.transactional_id
    }

    /// The number by which partitions know its producer.
    pub fn producer_id(&self) -> i64 {
        self.producer_id
    }

    /// The [state](super::TransactionInfo::state) of its latest transaction.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// The id of the broker that listed it.
    pub fn coordinator(&self) -> i32 {
        self.coordinator
    }
}

impl Admin {
    /// Lists transactional ids in order, and fails unless every broker answers. Brokers leave out the
    /// ids that the client may not describe. It needs Kafka 3.0.
    ///
    /// ```no_run
    /// use gracchus::admin::TransactionFilter;
    ///
    /// # async fn example(admin: gracchus::admin::Admin) -> gracchus::Result<()> {
    /// for open in admin.list_transactions(TransactionFilter::new().states(["Ongoing"])).await? {
    ///     println!("{}", open.transactional_id());
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn list_transactions(
        &self,
        filter: TransactionFilter,
    ) -> Result<Vec<TransactionListing>> {
        if filter.lets_none_pass() {
            return Ok(Vec::new());
        }
        let request = filter.into_request();
        let answers =
            self.ask_every_broker("listing transactions", &request, |it| it.error).await?;
        let mut by_id = BTreeMap::new();
        for (coordinator, answer) in answers {
            if let Some(state) = answer.unknown_state_filters.first() {
                return Err(Error::usage(format!(
                    "the broker knows no transaction state {state:?}"
                ))
                .with_advice("spell it as Kafka does, as in Ongoing or CompleteCommit"));
            }
            for ListedTransaction { transactional_id, producer_id, state } in
                answer.transaction_states
            {
                let listing =
                    TransactionListing { transactional_id, producer_id, state, coordinator };
                by_id.insert(listing.transactional_id.clone(), listing);
            }
        }
        Ok(by_id.into_values().collect())
    }
}
