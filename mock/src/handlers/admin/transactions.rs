//! Listing and describing transactional ids.

use std::collections::BTreeSet;

use kafka_protocol::messages::{
    describe_transactions_response as described, list_transactions_response as listed, *,
};
use tokio::time::Instant;

use super::by_topic;
use crate::codes;
use crate::groups::consumer::Pattern;
use crate::handlers::{Call, Handler, text};
use crate::state::State;
use crate::state::transaction_coordinator::Description;

/// All that Kafka has, though ours never rest in those that prepare.
const STATES: [&str; 8] = [
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "CompleteCommit",
    "CompleteAbort",
    "Dead",
    "PrepareEpochFence",
];

fn start_time(transaction: &Description<'_>, call: &Call<'_>) -> i64 {
    transaction.began.map_or(-1, |began| call.shared.timestamp(began))
}

impl Handler for ListTransactionsRequest {
    async fn handle(self, call: &Call<'_>) -> ListTransactionsResponse {
        let response =
            ListTransactionsResponse::default().with_throttle_time_ms(call.throttle_ms());
        let unknown = self.state_filters.iter().filter(|state| !STATES.contains(&state.as_str()));
        match list(&self, call) {
            Ok(states) => response
                .with_unknown_state_filters(unknown.cloned().collect())
                .with_transaction_states(states),
            Err(code) => response.with_error_code(code),
        }
    }
}

fn list(
    request: &ListTransactionsRequest,
    call: &Call<'_>,
) -> Result<Vec<listed::TransactionState>, i16> {
    call.check()?;
    let pattern = request.transactional_id_pattern.as_deref().filter(|it| !it.is_empty());
    let pattern = pattern.map(Pattern::new).transpose();
    let pattern = pattern.map_err(|_| codes::INVALID_REGULAR_EXPRESSION)?;
    let (states, producers) = (&request.state_filters, &request.producer_id_filters);
    let (state, now) = (call.shared.state(), call.shared.timestamp(Instant::now()));
    let listed = state.transactions.ids().filter_map(|id| {
        let found = state.transactions.describe(id)?;
        let is_wanted = state.coordinators.of(id) == call.broker
            && (states.is_empty() || states.iter().any(|it| it.as_str() == found.state))
            && (producers.is_empty() || producers.contains(&found.producer.id.into()))
            && now - start_time(&found, call) > request.duration_filter
            && pattern.as_ref().is_none_or(|pattern| pattern.matches(id));
        is_wanted.then(|| {
            listed::TransactionState::default()
                .with_transactional_id(text(id).into())
                .with_producer_id(found.producer.id.into())
                .with_transaction_state(text(found.state))
        })
    });
    Ok(listed.collect())
}

impl Handler for DescribeTransactionsRequest {
    async fn handle(self, call: &Call<'_>) -> DescribeTransactionsResponse {
        let (state, mut seen) = (call.shared.state(), BTreeSet::new());
        let states = self.transactional_ids.iter().filter(|id| seen.insert(*id)).map(|id| {
            describe(&state, call, id)
                .unwrap_or_else(|code| described::TransactionState::default().with_error_code(code))
                .with_transactional_id(id.clone())
        });
        DescribeTransactionsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_transaction_states(states.collect())
    }
}

fn describe(state: &State, call: &Call<'_>, id: &str) -> Result<described::TransactionState, i16> {
    call.check()?;
    if id.is_empty() {
        return Err(codes::INVALID_REQUEST);
    }
    state.check_coordinator(id, call.broker)?;
    let found = state.transactions.describe(id).ok_or(codes::TRANSACTIONAL_ID_NOT_FOUND)?;
    let topics = by_topic(found.partitions.iter().copied()).map(|(topic, partitions)| {
        described::TopicData::default().with_topic(topic).with_partitions(partitions)
    });
    Ok(described::TransactionState::default()
        .with_transaction_state(text(found.state))
        .with_transaction_timeout_ms(found.timeout.as_millis() as i32)
        .with_transaction_start_time_ms(start_time(&found, call))
        .with_producer_id(found.producer.id.into())
        .with_producer_epoch(found.producer.epoch)
        .with_topics(topics.collect()))
}
