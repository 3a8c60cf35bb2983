use kafka_protocol::messages::txn_offset_commit_response::{
    TxnOffsetCommitResponsePartition, TxnOffsetCommitResponseTopic,
};
use kafka_protocol::messages::{TxnOffsetCommitRequest, TxnOffsetCommitResponse};
use tokio::time::Instant;

use super::transactions::{Dialect, admit_write};
use super::{Call, Handler, code_of};
use crate::groups::Claim;
use crate::net::topic_ids::key_of;
use crate::request::Subject;
use crate::state::State;
use crate::state::offsets::Commit;
use crate::state::transaction_coordinator::{Identity, Participant};
use crate::{Api, codes};

const ABORTABLE_SINCE: i16 = 4;
const ADDS_GROUP_SINCE: i16 = 5;
const TELLS_REFUSALS_APART_SINCE: i16 = 6;

impl Handler for TxnOffsetCommitRequest {
    fn subject(&self, call: &Call<'_>) -> Subject {
        let mut subject = Subject::of_group(&self.group_id);
        for topic in &self.topics {
            let key = key_of(&topic.name, Api::TxnOffsetCommit, call.version);
            let label = call.shared.state().topics.label(&key);
            for asked in &topic.partitions {
                subject.add_offset(&label, asked.partition_index, asked.committed_offset);
            }
        }
        subject
    }

    async fn handle(self, call: &Call<'_>) -> TxnOffsetCommitResponse {
        let state = &mut *call.shared.state();
        let (id, group) = (&self.transactional_id, &self.group_id);
        let topics = self.topics.iter().map(|topic| {
            let key = key_of(&topic.name, Api::TxnOffsetCommit, call.version);
            let (known, name) = (state.topics.name(&key).map(drop), state.topics.label(&key));
            let partitions = topic.partitions.iter().map(|asked| {
                let index = asked.partition_index;
                let commit = Commit {
                    offset: asked.committed_offset,
                    leader_epoch: asked.committed_leader_epoch,
                    metadata: asked.committed_metadata.as_deref().unwrap_or_default().to_owned(),
                };
                let result = known
                    .and(call.check_partition(&name, index))
                    .and(state.topics.partition(&name, index).map(drop))
                    .and_then(|()| admit(state, call, &self))
                    .map(|()| state.transactions.hold_offset(id, group, &name, index, commit));
                TxnOffsetCommitResponsePartition::default()
                    .with_partition_index(index)
                    .with_error_code(code_of(&result))
            });
            TxnOffsetCommitResponseTopic::default()
                .with_name(topic.name.clone())
                .with_partitions(partitions.collect())
        });
        TxnOffsetCommitResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_topics(topics.collect())
    }
}

fn admit(state: &mut State, call: &Call<'_>, request: &TxnOffsetCommitRequest) -> Result<(), i16> {
    state.check_coordinator(&request.group_id, call.broker)?;
    let sender = Identity { id: request.producer_id.0, epoch: request.producer_epoch };
    let dialect = Dialect {
        knows_abortable: call.version >= ABORTABLE_SINCE,
        adds_implicitly: call.version >= ADDS_GROUP_SINCE,
    };
    let group = Participant::Group(request.group_id.to_string());
    admit_write(state, &request.transactional_id, sender, group, dialect)?;
    check_membership(state, request).map_err(|code| match code {
        codes::GROUP_ID_NOT_FOUND | codes::STALE_MEMBER_EPOCH
            if call.version < TELLS_REFUSALS_APART_SINCE =>
        {
            codes::ILLEGAL_GENERATION
        }
        code => code,
    })
}

fn check_membership(state: &mut State, request: &TxnOffsetCommitRequest) -> Result<(), i16> {
    let claim = Claim {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id,
    };
    // Producers could not name a member before KIP-447, so one that does not is let through.
    if claim.generation < 0 && claim.member_id.is_empty() && claim.instance_id.is_none() {
        return Ok(());
    }
    let now = Instant::now();
    let group = state.groups.get(&request.group_id, now).ok_or(codes::GROUP_ID_NOT_FOUND)?;
    match group.check_commit(claim, i16::MAX, now) {
        Err(codes::REBALANCE_IN_PROGRESS) => Ok(()),
        result => result,
    }
}
