//! Describing groups, with one request for each protocol.

use kafka_protocol::messages::{
    consumer_group_describe_response as modern, describe_groups_response as classic, *,
};

use super::groups::{find, subject};
use super::operations;
use crate::codes;
use crate::groups::consumer::Partitions;
use crate::groups::description::{ClassicMember, ConsumerMember, Description};
use crate::handlers::{Call, Handler, text, topic_name};
use crate::request::Subject;
use crate::state::topics::{TopicKey, Topics};

const NOT_FOUND_SINCE: i16 = 6;
/// Brokers listen on loopback only. Kafka writes an address as Java does.
pub(super) const CLIENT_HOST: &str = "/127.0.0.1";
const CONSUMER_MEMBER: i8 = 1;

impl Handler for DescribeGroupsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        subject(&self.groups)
    }

    async fn handle(self, call: &Call<'_>) -> DescribeGroupsResponse {
        let state = &mut *call.shared.state();
        let allowed = operations::if_asked(self.include_authorized_operations, operations::GROUP);
        let groups = self.groups.iter().map(|id| {
            let group = classic::DescribedGroup::default().with_group_id(id.clone());
            match find(state, call, id) {
                Ok(Description::Classic(found)) => group
                    .with_group_state(text(found.state))
                    .with_protocol_type(text(&found.protocol_type))
                    .with_protocol_data(text(&found.protocol))
                    .with_members(found.members.into_iter().map(classic_member).collect())
                    .with_authorized_operations(allowed),
                Ok(_) | Err(codes::GROUP_ID_NOT_FOUND) if call.version < NOT_FOUND_SINCE => {
                    group.with_group_state(text("Dead")).with_authorized_operations(allowed)
                }
                Ok(_) | Err(codes::GROUP_ID_NOT_FOUND) => {
                    group.with_group_state(text("Dead")).with_error_code(codes::GROUP_ID_NOT_FOUND)
                }
                Err(code) => group.with_error_code(code),
            }
        });
        DescribeGroupsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_groups(groups.collect())
    }
}

fn classic_member(found: ClassicMember) -> classic::DescribedGroupMember {
    classic::DescribedGroupMember::default()
        .with_member_id(text(found.member.id()))
        .with_group_instance_id(found.member.instance_id().map(text))
        .with_client_id(text(found.member.client_id()))
        .with_client_host(text(CLIENT_HOST))
        .with_member_metadata(found.metadata)
        .with_member_assignment(found.assignment)
}

impl Handler for ConsumerGroupDescribeRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        subject(&self.group_ids)
    }

    async fn handle(self, call: &Call<'_>) -> ConsumerGroupDescribeResponse {
        let state = &mut *call.shared.state();
        let allowed = operations::if_asked(self.include_authorized_operations, operations::GROUP);
        let groups = self.group_ids.iter().map(|id| {
            let group = modern::DescribedGroup::default().with_group_id(id.clone());
            match find(state, call, id) {
                Ok(Description::Consumer(found)) => {
                    let members = found.members.iter().map(|it| modern_member(it, &state.topics));
                    group
                        .with_group_state(text(found.state))
                        .with_group_epoch(found.epoch)
                        .with_assignment_epoch(found.target_epoch)
                        .with_assignor_name(text(found.assignor))
                        .with_members(members.collect())
                        .with_authorized_operations(allowed)
                }
                Ok(_) => group.with_error_code(codes::GROUP_ID_NOT_FOUND),
                Err(code) => group.with_error_code(code),
            }
        });
        ConsumerGroupDescribeResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_groups(groups.collect())
    }
}

fn modern_member(found: &ConsumerMember, topics: &Topics) -> modern::Member {
    modern::Member::default()
        .with_member_id(text(found.member.id()))
        .with_instance_id(found.member.instance_id().map(text))
        .with_member_epoch(found.member.generation())
        .with_member_type(CONSUMER_MEMBER)
        .with_client_id(text(found.member.client_id()))
        .with_client_host(text(CLIENT_HOST))
        .with_subscribed_topic_names(found.topics.iter().map(|it| topic_name(it)).collect())
        .with_subscribed_topic_regex(found.pattern.as_deref().map(text))
        .with_assignment(assignment(&found.assigned, topics))
        .with_target_assignment(assignment(&found.target, topics))
}

/// Leaves out the topics that have been deleted.
fn assignment(partitions: &Partitions, topics: &Topics) -> modern::Assignment {
    let partitions = Vec::from_iter(partitions.iter().copied());
    let topics = partitions.chunk_by(|a, b| a.0 == b.0).filter_map(|partitions| {
        let id = partitions[0].0;
        let topic = modern::TopicPartitions::default()
            .with_topic_id(id)
            .with_topic_name(topic_name(topics.name(&TopicKey::Id(id)).ok()?));
        Some(topic.with_partitions(partitions.iter().map(|(_, index)| *index).collect()))
    });
    modern::Assignment::default().with_topic_partitions(topics.collect())
}
