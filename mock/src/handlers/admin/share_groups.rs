//! Describing share groups.

use kafka_protocol::messages::{share_group_describe_response as described, *};
use tokio::time::Instant;

use super::describe_groups::CLIENT_HOST;
use super::groups::subject;
use super::{by_topic, operations};
use crate::groups::description::ShareMember;
use crate::handlers::{Call, Handler, outcome, text, topic_name};
use crate::request::Subject;
use crate::state::topics::Topics;
use crate::state::{Refusal, State};

impl Handler for ShareGroupDescribeRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        subject(&self.group_ids)
    }

    async fn handle(self, call: &Call<'_>) -> ShareGroupDescribeResponse {
        let state = &mut *call.shared.state();
        let allowed = operations::if_asked(self.include_authorized_operations, operations::GROUP);
        let groups = self.group_ids.iter().map(|id| {
            let result = describe(state, call, id).map(|it| it.with_authorized_operations(allowed));
            let (code, message) = outcome(&result);
            let group = result.unwrap_or_default().with_group_id(id.clone());
            group.with_error_code(code).with_error_message(message)
        });
        ShareGroupDescribeResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_groups(groups.collect())
    }
}

fn describe(
    state: &mut State,
    call: &Call<'_>,
    id: &str,
) -> Result<described::DescribedGroup, Refusal> {
    call.check()?;
    state.features.check_share_groups()?;
    let (group, topics) = state.share_group_at(call.broker, id, false, Instant::now())?;
    let found = group.description(topics);
    Ok(described::DescribedGroup::default()
        .with_group_state(text(found.state))
        .with_group_epoch(found.epoch)
        .with_assignment_epoch(found.target_epoch)
        .with_assignor_name(text("simple"))
        .with_members(found.members.iter().map(|it| member(it, topics)).collect()))
}

fn member(found: &ShareMember, topics: &Topics) -> described::Member {
    let assigned = found.member.assignment().iter().map(|(topic, index)| (&**topic, *index));
    let assigned = by_topic(assigned).map(|(name, partitions)| {
        described::TopicPartitions::default()
            .with_topic_id(topics.get(&name).map(|it| it.id).unwrap_or_default())
            .with_topic_name(name)
            .with_partitions(partitions)
    });
    described::Member::default()
        .with_member_id(text(found.member.id()))
        .with_rack_id(found.rack.as_deref().map(text))
        .with_member_epoch(found.member.generation())
        .with_client_id(text(found.member.client_id()))
        .with_client_host(text(CLIENT_HOST))
        .with_subscribed_topic_names(found.topics.iter().map(|it| topic_name(it)).collect())
        .with_assignment(described::Assignment::default().with_topic_partitions(assigned.collect()))
}
