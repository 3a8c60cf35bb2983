//! Listing and deleting groups and their offsets.

use std::collections::BTreeSet;

use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::offset_delete_response::{
    OffsetDeleteResponsePartition, OffsetDeleteResponseTopic,
};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::StrBytes;
use tokio::time::Instant;

use crate::codes;
use crate::groups::description::Description;
use crate::handlers::{Call, Handler, code_of, text};
use crate::request::Subject;
use crate::state::State;

pub(super) fn find(state: &mut State, call: &Call<'_>, id: &str) -> Result<Description, i16> {
    call.check()?;
    state.check_coordinator(id, call.broker)?;
    state.describe_group(id, Instant::now()).ok_or(codes::GROUP_ID_NOT_FOUND)
}

pub(super) fn subject(groups: &[GroupId]) -> Subject {
    groups.first().map(|first| Subject::of_group(first)).unwrap_or_default()
}

impl Handler for ListGroupsRequest {
    async fn handle(self, call: &Call<'_>) -> ListGroupsResponse {
        let state = &mut *call.shared.state();
        let ids: BTreeSet<_> = state.groups.ids().chain(state.offsets.groups()).cloned().collect();
        let passes = |filter: &[StrBytes], value: &str| {
            filter.is_empty() || filter.iter().any(|it| it.trim().eq_ignore_ascii_case(value))
        };
        let groups = ids.iter().filter_map(|id| {
            let (kind, phase, protocol_type) = match find(state, call, id).ok()? {
                Description::Classic(group) => ("classic", group.state, group.protocol_type),
                Description::Consumer(group) => ("consumer", group.state, "consumer".to_owned()),
                Description::Share(group) => ("share", group.state, "share".to_owned()),
            };
            (passes(&self.states_filter, phase) && passes(&self.types_filter, kind)).then(|| {
                ListedGroup::default()
                    .with_group_id(text(id).into())
                    .with_protocol_type(protocol_type.into())
                    .with_group_state(text(phase))
                    .with_group_type(text(kind))
            })
        });
        ListGroupsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code_of(&call.check()))
            .with_groups(groups.collect())
    }
}

impl Handler for DeleteGroupsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        subject(&self.groups_names)
    }

    async fn handle(self, call: &Call<'_>) -> DeleteGroupsResponse {
        let results = self.groups_names.into_iter().map(|id| {
            let result = call.shared.change(|state| {
                if !find(state, call, &id)?.members().is_empty() {
                    return Err(codes::NON_EMPTY_GROUP);
                }
                state.groups.remove(&id);
                state.offsets.remove_group(&id);
                state.shares.partitions.remove(id.as_str());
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
    fn subject(&self, _: &Call<'_>) -> Subject {
        Subject::of_group(&self.group_id)
    }

    async fn handle(self, call: &Call<'_>) -> OffsetDeleteResponse {
        let state = &mut *call.shared.state();
        let response = OffsetDeleteResponse::default().with_throttle_time_ms(call.throttle_ms());
        let group = match find(state, call, &self.group_id) {
            Ok(Description::Share(_)) => {
                return response.with_error_code(codes::GROUP_ID_NOT_FOUND);
            }
            Ok(group) => group,
            Err(code) => return response.with_error_code(code),
        };
        let topics = self.topics.iter().map(|topic| {
            let mut assigned = group.members().into_iter().flat_map(|it| it.assignment());
            let in_use = assigned.any(|(name, _)| name == topic.name.as_str());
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
