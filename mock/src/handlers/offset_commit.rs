use kafka_protocol::messages::offset_commit_request::OffsetCommitRequestPartition;
use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};
use tokio::time::Instant;

use super::{Call, Handler, code_of};
use crate::groups::Claim;
use crate::net::topic_ids::key_of;
use crate::request::Subject;
use crate::state::State;
use crate::state::offsets::Commit;
use crate::state::topics::TopicKey;
use crate::{Api, codes};

/// In UTF-16 units, since Kafka takes the length of a Java string.
const MAX_METADATA_LEN: usize = 4096;
const GROUP_ID_NOT_FOUND_SINCE: i16 = 9;

impl Handler for OffsetCommitRequest {
    fn subject(&self, call: &Call<'_>) -> Subject {
        let mut subject = Subject::of_group(&self.group_id);
        for topic in &self.topics {
            let label = call.shared.state().topics.label(&key_of(
                &topic.name,
                Api::OffsetCommit,
                call.version,
            ));
            for asked in &topic.partitions {
                subject.add_offset(&label, asked.partition_index, asked.committed_offset);
            }
        }
        subject
    }

    async fn handle(self, call: &Call<'_>) -> OffsetCommitResponse {
        let state = &mut *call.shared.state();
        let admitted = admit(state, call, &self);
        let topics = self.topics.iter().map(|topic| {
            let key = key_of(&topic.name, Api::OffsetCommit, call.version);
            let (known, name) = (state.topics.name(&key).map(drop), state.topics.label(&key));
            let partitions = topic.partitions.iter().map(|asked| {
                let index = asked.partition_index;
                let result = known
                    .and(call.check_partition(&name, index))
                    .and(state.topics.partition(&name, index))
                    .and(admitted)
                    .and_then(|()| to_commit(asked))
                    .map(|commit| state.offsets.store(&self.group_id, &name, index, commit));
                OffsetCommitResponsePartition::default()
                    .with_partition_index(index)
                    .with_error_code(code_of(&result))
            });
            let answer = OffsetCommitResponseTopic::default().with_partitions(partitions.collect());
            match key {
                TopicKey::Name(_) => answer.with_name(topic.name.clone()),
                TopicKey::Id(id) => answer.with_topic_id(id),
            }
        });
        OffsetCommitResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_topics(topics.collect())
    }
}

fn admit(state: &mut State, call: &Call<'_>, request: &OffsetCommitRequest) -> Result<(), i16> {
    state.check_coordinator(&request.group_id, call.broker)?;
    let claim = Claim {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id_or_member_epoch,
    };
    let now = Instant::now();
    if let Some(group) = state.groups.get(&request.group_id, now) {
        group.check_commit(claim, call.version, now)
    } else if claim.generation < 0 {
        Ok(())
    } else if state.offsets.has_group(&request.group_id) {
        Err(codes::UNKNOWN_MEMBER_ID)
    } else if call.version >= GROUP_ID_NOT_FOUND_SINCE {
        Err(codes::GROUP_ID_NOT_FOUND)
    } else {
        Err(codes::ILLEGAL_GENERATION)
    }
}

fn to_commit(asked: &OffsetCommitRequestPartition) -> Result<Commit, i16> {
    let metadata = asked.committed_metadata.as_deref().unwrap_or_default().to_owned();
    if metadata.encode_utf16().count() > MAX_METADATA_LEN {
        return Err(codes::OFFSET_METADATA_TOO_LARGE);
    }
    Ok(Commit {
        offset: asked.committed_offset,
        leader_epoch: asked.committed_leader_epoch,
        metadata,
    })
}
