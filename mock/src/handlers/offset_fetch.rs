use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartition, OffsetFetchResponsePartitions,
    OffsetFetchResponseTopic, OffsetFetchResponseTopics,
};
use kafka_protocol::messages::{GroupId, OffsetFetchRequest, OffsetFetchResponse};
use tokio::time::Instant;

use super::{Call, Handler, code_of, text, topic_name};
use crate::net::topic_ids::key_of;
use crate::request::Subject;
use crate::state::topics::TopicKey;
use crate::{Api, codes};

const GROUP_ERROR_SINCE: i16 = 2;
const BATCHED_SINCE: i16 = 8;

struct Query {
    group: GroupId,
    /// The id and epoch by which a member under KIP-848 may name itself.
    member: Option<(String, i32)>,
    /// `None` asks for all that the group has committed.
    topics: Option<Vec<(TopicKey, Vec<i32>)>>,
}

impl Handler for OffsetFetchRequest {
    fn subject(&self, call: &Call<'_>) -> Subject {
        let mut subject = Subject::default();
        for query in queries(self, call.version) {
            subject.group.get_or_insert_with(|| query.group.to_string());
            for (topic, partitions) in query.topics.into_iter().flatten() {
                let label = call.shared.state().topics.label(&topic);
                partitions.into_iter().for_each(|index| subject.add_partition(&label, index));
            }
        }
        subject
    }

    async fn handle(self, call: &Call<'_>) -> OffsetFetchResponse {
        let response = OffsetFetchResponse::default().with_throttle_time_ms(call.throttle_ms());
        let mut groups: Vec<_> = queries(&self, call.version)
            .into_iter()
            .map(|query| answer(call, query, self.require_stable))
            .collect();
        if call.version >= BATCHED_SINCE {
            return response.with_groups(groups);
        }
        let group = groups.remove(0);
        response
            .with_error_code(group.error_code)
            .with_topics(group.topics.into_iter().map(unbatched).collect())
    }
}

fn queries(request: &OffsetFetchRequest, version: i16) -> Vec<Query> {
    if version < BATCHED_SINCE {
        let topics = request.topics.as_ref().map(|topics| {
            topics
                .iter()
                .map(|it| {
                    (key_of(&it.name, Api::OffsetFetch, version), it.partition_indexes.clone())
                })
                .collect()
        });
        return vec![Query { group: request.group_id.clone(), member: None, topics }];
    }
    let queries = request.groups.iter().map(|group| {
        let topics = group.topics.as_ref().map(|topics| {
            topics
                .iter()
                .map(|it| {
                    (key_of(&it.name, Api::OffsetFetch, version), it.partition_indexes.clone())
                })
                .collect()
        });
        let member = (group.member_id.is_some() || group.member_epoch >= 0).then(|| {
            (group.member_id.as_deref().unwrap_or_default().to_owned(), group.member_epoch)
        });
        Query { group: group.group_id.clone(), member, topics }
    });
    queries.collect()
}

fn answer(
    call: &Call<'_>,
    Query { group, member, topics }: Query,
    require_stable: bool,
) -> OffsetFetchResponseGroup {
    let mut state = call.shared.state();
    let response = OffsetFetchResponseGroup::default().with_group_id(group.clone());
    let admitted = call.check_top_level().and(state.check_coordinator(&group, call.broker));
    let admitted =
        admitted.and_then(|()| match (member, state.groups.get(&group, Instant::now())) {
            (Some((id, epoch)), Some(group)) => group.check_offset_fetch(&id, epoch),
            _ => Ok(()),
        });
    if let (Err(code), GROUP_ERROR_SINCE..) = (admitted, call.version) {
        return response.with_error_code(code);
    }
    let topics = topics.unwrap_or_else(|| {
        let all = state.offsets.partitions(&group).into_iter();
        all.map(|(name, partitions)| (TopicKey::Name(name), partitions)).collect()
    });
    let topics = topics.into_iter().map(|(key, partitions)| {
        let (known, topic) = (state.topics.name(&key).map(drop), state.topics.label(&key));
        let partitions = partitions.into_iter().map(|index| {
            let unstable = require_stable && state.transactions.holds_offset(&group, &topic, index);
            let stable = if unstable { Err(codes::UNSTABLE_OFFSET_COMMIT) } else { Ok(()) };
            let allowed = known.and(call.check_partition(&topic, index)).and(admitted).and(stable);
            let commit = allowed.ok().and(state.offsets.get(&group, &topic, index));
            OffsetFetchResponsePartitions::default()
                .with_partition_index(index)
                .with_error_code(code_of(&allowed))
                .with_committed_offset(commit.map_or(-1, |commit| commit.offset))
                .with_committed_leader_epoch(commit.map_or(-1, |commit| commit.leader_epoch))
                .with_metadata(Some(text(commit.map_or("", |commit| &commit.metadata))))
        });
        let id = match key {
            TopicKey::Id(id) => id,
            TopicKey::Name(_) => state.topics.get(&topic).map(|it| it.id).unwrap_or_default(),
        };
        OffsetFetchResponseTopics::default()
            .with_name(topic_name(&topic))
            .with_topic_id(id)
            .with_partitions(partitions.collect())
    });
    response.with_topics(topics.collect())
}

fn unbatched(topic: OffsetFetchResponseTopics) -> OffsetFetchResponseTopic {
    let partitions = topic.partitions.into_iter().map(|partition| {
        OffsetFetchResponsePartition::default()
            .with_partition_index(partition.partition_index)
            .with_error_code(partition.error_code)
            .with_committed_offset(partition.committed_offset)
            .with_committed_leader_epoch(partition.committed_leader_epoch)
            .with_metadata(partition.metadata)
    });
    OffsetFetchResponseTopic::default().with_name(topic.name).with_partitions(partitions.collect())
}
