//! Listing, describing and deleting groups and their offsets.
//!
//! A group is described as `Stable` or `Empty`, with no assignor. An empty one counts as classic.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::offset_delete_response::{
    OffsetDeleteResponsePartition, OffsetDeleteResponseTopic,
};
use kafka_protocol::messages::{
    consumer_group_describe_response as modern, describe_groups_response as classic, *,
};
use kafka_protocol::protocol::Encodable;
use tokio::time::Instant;

use super::{Call, Handler, code_of, text, topic_name};
use crate::codes;
use crate::groups::GroupMember;
use crate::state::State;

const NOT_FOUND_SINCE: i16 = 6;

struct Found {
    classic: bool,
    members: Vec<GroupMember>,
}

fn find(state: &mut State, call: &Call<'_>, id: &str) -> Result<Found, i16> {
    call.check()?;
    state.check_coordinator(id, call.broker)?;
    let (classic, members) = match state.groups.get(id, Instant::now()) {
        Some(group) if group.consumer.is_empty() => (true, group.classic.describe()),
        Some(group) => (false, group.consumer.describe(&state.topics)),
        None if state.offsets.has_group(id) => (true, Vec::new()),
        None => return Err(codes::GROUP_ID_NOT_FOUND),
    };
    Ok(Found { classic, members })
}

fn find_members(call: &Call<'_>, id: &str, classic: bool) -> Result<Vec<GroupMember>, i16> {
    let found = find(&mut call.shared.state(), call, id)?;
    if found.classic == classic { Ok(found.members) } else { Err(codes::GROUP_ID_NOT_FOUND) }
}

fn by_topic(member: &GroupMember) -> impl Iterator<Item = (TopicName, Vec<i32>)> {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    for (topic, partition) in member.assignment() {
        topics.entry(topic_name(topic)).or_default().push(*partition);
    }
    topics.into_iter()
}

impl Handler for ListGroupsRequest {
    async fn handle(self, call: &Call<'_>) -> ListGroupsResponse {
        let state = call.shared.state();
        let ids: BTreeSet<_> = state.groups.ids().chain(state.offsets.groups()).collect();
        let own = ids.into_iter().filter(|id| state.coordinators.of(id) == call.broker);
        let groups = own.map(|id| {
            ListedGroup::default()
                .with_group_id(text(id).into())
                .with_protocol_type(text("consumer"))
        });
        ListGroupsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code_of(&call.check()))
            .with_groups(groups.collect())
    }
}

impl Handler for DescribeGroupsRequest {
    async fn handle(self, call: &Call<'_>) -> DescribeGroupsResponse {
        let groups = self.groups.iter().map(|id| {
            let group = classic::DescribedGroup::default().with_group_id(id.clone());
            match find_members(call, id, true) {
                Ok(members) => group
                    .with_group_state(text(if members.is_empty() { "Empty" } else { "Stable" }))
                    .with_protocol_type(text("consumer"))
                    .with_members(members.iter().map(classic_member).collect()),
                Err(codes::GROUP_ID_NOT_FOUND) if call.version < NOT_FOUND_SINCE => {
                    group.with_group_state(text("Dead"))
                }
                Err(code) => group.with_error_code(code),
            }
        });
        DescribeGroupsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_groups(groups.collect())
    }
}

fn classic_member(member: &GroupMember) -> classic::DescribedGroupMember {
    let topics = by_topic(member).map(|(topic, partitions)| {
        consumer_protocol_assignment::TopicPartition::default()
            .with_topic(topic)
            .with_partitions(partitions)
    });
    let assignment =
        ConsumerProtocolAssignment::default().with_assigned_partitions(topics.collect());
    let mut bytes = 0i16.to_be_bytes().to_vec();
    assignment.encode(&mut bytes, 0).expect("it was read from the same format");
    classic::DescribedGroupMember::default()
        .with_member_id(text(member.id()))
        .with_group_instance_id(member.instance_id().map(text))
        .with_client_id(text(member.client_id()))
        .with_member_assignment(bytes.into())
}

impl Handler for ConsumerGroupDescribeRequest {
    async fn handle(self, call: &Call<'_>) -> ConsumerGroupDescribeResponse {
        let groups = self.group_ids.iter().map(|id| {
            let group = modern::DescribedGroup::default().with_group_id(id.clone());
            match find_members(call, id, false) {
                Ok(members) => group
                    .with_group_state(text("Stable"))
                    .with_members(members.iter().map(modern_member).collect()),
                Err(code) => group.with_error_code(code),
            }
        });
        ConsumerGroupDescribeResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_groups(groups.collect())
    }
}

fn modern_member(member: &GroupMember) -> modern::Member {
    let topics = by_topic(member).map(|(topic, partitions)| {
        modern::TopicPartitions::default().with_topic_name(topic).with_partitions(partitions)
    });
    modern::Member::default()
        .with_member_id(text(member.id()))
        .with_instance_id(member.instance_id().map(text))
        .with_member_epoch(member.generation())
        .with_client_id(text(member.client_id()))
        .with_assignment(modern::Assignment::default().with_topic_partitions(topics.collect()))
}

impl Handler for DeleteGroupsRequest {
    async fn handle(self, call: &Call<'_>) -> DeleteGroupsResponse {
        let results = self.groups_names.into_iter().map(|id| {
            let result = call.shared.change(|state| {
                if !find(state, call, &id)?.members.is_empty() {
                    return Err(codes::NON_EMPTY_GROUP);
                }
                state.groups.remove(&id);
                state.offsets.remove_group(&id);
                Ok(())
            });
            DeletableGroupResult::default().with_group_id(id).with_error_code(code_of(&result))
        });
        DeleteGroupsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_results(results.collect())
    }
}

impl Handler for OffsetDeleteRequest {
    async fn handle(self, call: &Call<'_>) -> OffsetDeleteResponse {
        let state = &mut *call.shared.state();
        let response = OffsetDeleteResponse::default().with_throttle_time_ms(call.throttle_ms());
        let members = match find(state, call, &self.group_id) {
            Ok(found) => found.members,
            Err(code) => return response.with_error_code(code),
        };
        let topics = self.topics.iter().map(|topic| {
            let in_use = members.iter().flat_map(by_topic).any(|(name, _)| name == topic.name);
            let partitions = topic.partitions.iter().map(|asked| {
                let index = asked.partition_index;
                let mut code = code_of(&state.topics.partition(&topic.name, index));
                if in_use {
                    code = codes::GROUP_SUBSCRIBED_TO_TOPIC;
                } else {
                    state.offsets.remove(&self.group_id, &topic.name, index);
                }
                OffsetDeleteResponsePartition::default()
                    .with_partition_index(index)
                    .with_error_code(code)
            });
            OffsetDeleteResponseTopic::default()
                .with_name(topic.name.clone())
                .with_partitions(partitions.collect())
        });
        response.with_topics(topics.collect())
    }
}
