//! The requests that add to a transaction and end it.

use kafka_protocol::messages::add_partitions_to_txn_response::{
    AddPartitionsToTxnPartitionResult, AddPartitionsToTxnTopicResult,
};
use kafka_protocol::messages::{
    AddOffsetsToTxnRequest, AddOffsetsToTxnResponse, AddPartitionsToTxnRequest,
    AddPartitionsToTxnResponse, EndTxnRequest, EndTxnResponse,
};
use tokio::time::Instant;

use super::{Call, Handler, code_of};
use crate::batch::Verdict;
use crate::codes;
use crate::request::Subject;
use crate::state::State;
use crate::state::transaction_coordinator::{Identity, Participant};

const PRODUCER_FENCED_SINCE: i16 = 2;
const RAISES_EPOCH_SINCE: i16 = 5;

impl Handler for AddPartitionsToTxnRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let mut subject = Subject::default();
        for topic in &self.v3_and_below_topics {
            topic.partitions.iter().for_each(|&index| subject.add_partition(&topic.name, index));
        }
        subject
    }

    async fn handle(self, call: &Call<'_>) -> AddPartitionsToTxnResponse {
        let state = &mut *call.shared.state();
        let (id, topics) = (&self.v3_and_below_transactional_id, &self.v3_and_below_topics);
        let sender = Identity {
            id: self.v3_and_below_producer_id.0,
            epoch: self.v3_and_below_producer_epoch,
        };
        let check = |state: &State, topic: &str, index: i32| {
            call.check_partition(topic, index).and(state.topics.partition(topic, index)).map(drop)
        };
        let all_or_none = topics
            .iter()
            .try_for_each(|it| it.partitions.iter().try_for_each(|&p| check(state, &it.name, p)))
            .map_err(|_| codes::OPERATION_NOT_ATTEMPTED);
        let results = topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|&index| {
                let partition = Participant::Partition(topic.name.to_string(), index);
                let result = check(state, &topic.name, index)
                    .and(all_or_none)
                    .and_then(|()| add(state, call, id, sender, partition));
                AddPartitionsToTxnPartitionResult::default()
                    .with_partition_index(index)
                    .with_partition_error_code(code_of(&result))
            });
            AddPartitionsToTxnTopicResult::default()
                .with_name(topic.name.clone())
                .with_results_by_partition(partitions.collect())
        });
        AddPartitionsToTxnResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_results_by_topic_v3_and_below(results.collect())
    }
}

impl Handler for AddOffsetsToTxnRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        Subject::of_group(&self.group_id)
    }

    async fn handle(self, call: &Call<'_>) -> AddOffsetsToTxnResponse {
        let sender = Identity { id: self.producer_id.0, epoch: self.producer_epoch };
        let group = Participant::Group(self.group_id.to_string());
        let result = call.check().and_then(|()| {
            add(&mut call.shared.state(), call, &self.transactional_id, sender, group)
        });
        AddOffsetsToTxnResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code_of(&result))
    }
}

impl Handler for EndTxnRequest {
    async fn handle(self, call: &Call<'_>) -> EndTxnResponse {
        let id = &self.transactional_id;
        let sender = Identity { id: self.producer_id.0, epoch: self.producer_epoch };
        let verdict = if self.committed { Verdict::Commit } else { Verdict::Abort };
        let raises_epoch = call.version >= RAISES_EPOCH_SINCE;
        let result = call.shared.change(|state| {
            call.check().and(state.check_coordinator(id, call.broker))?;
            state
                .end_transaction(id, sender, verdict, raises_epoch)
                .map_err(fenced_as_of(call.version >= PRODUCER_FENCED_SINCE))
        });
        let response = EndTxnResponse::default().with_throttle_time_ms(call.throttle_ms());
        match result {
            Ok(Identity { id, epoch }) if raises_epoch => {
                response.with_producer_id(id.into()).with_producer_epoch(epoch)
            }
            _ => response.with_error_code(code_of(&result)),
        }
    }
}

fn add(
    state: &mut State,
    call: &Call<'_>,
    id: &str,
    sender: Identity,
    participant: Participant,
) -> Result<(), i16> {
    state.check_coordinator(id, call.broker)?;
    let added = state.transactions.add(id, sender, participant, false, Instant::now());
    added.map_err(fenced_as_of(call.version >= PRODUCER_FENCED_SINCE))
}

/// What a write says about its producer through its version.
#[derive(Debug, Clone, Copy)]
pub(super) struct Dialect {
    pub knows_abortable: bool,
    /// Under KIP-890 the write itself joins the transaction.
    pub adds_implicitly: bool,
}

/// What a broker asks the transaction coordinator before it accepts a transactional write.
pub(super) fn admit_write(
    state: &mut State,
    id: &str,
    sender: Identity,
    participant: Participant,
    dialect: Dialect,
) -> Result<(), i16> {
    let included = if dialect.adds_implicitly {
        state.transactions.add(id, sender, participant, true, Instant::now()).map(|()| true)
    } else {
        state.transactions.includes(id, sender, &participant)
    };
    match included.map_err(fenced_as_of(false))? {
        true => Ok(()),
        false if dialect.knows_abortable => Err(codes::TRANSACTION_ABORTABLE),
        false => Err(codes::INVALID_TXN_STATE),
    }
}

/// Rewrites `PRODUCER_FENCED` for the responses that do not have that code.
pub(super) fn fenced_as_of(has_code: bool) -> impl Fn(i16) -> i16 {
    move |code| match code {
        codes::PRODUCER_FENCED if !has_code => codes::INVALID_PRODUCER_EPOCH,
        _ => code,
    }
}
