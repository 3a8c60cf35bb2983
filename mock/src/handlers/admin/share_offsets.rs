//! Reading, moving and deleting the start offsets of share groups.

use std::collections::BTreeSet;

use kafka_protocol::messages::{
    alter_share_group_offsets_response as altered, delete_share_group_offsets_response as deleted,
    describe_share_group_offsets_response as offsets, *,
};
use tokio::time::Instant;

use super::by_topic;
use crate::codes;
use crate::groups::share::ShareGroup;
use crate::handlers::{Call, Handler, outcome};
use crate::request::Subject;
use crate::state::share::SharePartition;
use crate::state::topics::{TopicKey, Topics};
use crate::state::{Refusal, State, refuse};

const UNKNOWN: i64 = -1;

impl Handler for DescribeShareGroupOffsetsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        self.groups.first().map(|it| Subject::of_group(&it.group_id)).unwrap_or_default()
    }

    async fn handle(self, call: &Call<'_>) -> DescribeShareGroupOffsetsResponse {
        let state = &mut *call.shared.state();
        let groups = self.groups.iter().map(|asked| {
            let result = describe_offsets(state, call, asked);
            let (code, message) = outcome(&result);
            offsets::DescribeShareGroupOffsetsResponseGroup::default()
                .with_group_id(asked.group_id.clone())
                .with_topics(result.unwrap_or_default())
                .with_error_code(code)
                .with_error_message(message)
        });
        DescribeShareGroupOffsetsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_groups(groups.collect())
    }
}

fn describe_offsets(
    state: &mut State,
    call: &Call<'_>,
    asked: &describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup,
) -> Result<Vec<offsets::DescribeShareGroupOffsetsResponseTopic>, Refusal> {
    let group = asked.group_id.as_str();
    call.check_group()?;
    state.features.check_share_groups()?;
    let wanted: Vec<_> = match &asked.topics {
        Some(topics) => {
            topics.iter().map(|it| (it.topic_name.clone(), it.partitions.clone())).collect()
        }
        None => {
            state.check_coordinator(group, call.broker)?;
            let known = state.share_partitions_of(group);
            by_topic(known.iter().map(|(topic, index)| (&**topic, *index))).collect()
        }
    };
    let topics = wanted.into_iter().map(|(name, indexes)| {
        let topic_id = state.topics.get(&name).map(|it| it.id).unwrap_or_default();
        let partitions = indexes.into_iter().map(|index| {
            let checked = call.check_partition(&name, index);
            let shared = state
                .shares
                .get(group, (topic_id, index))
                .filter(|it| it.is_stored() && checked.is_ok());
            let found = shared.zip(state.topics.partition(&name, index).ok());
            let lag = found.map_or(UNKNOWN, |(shared, partition)| shared.lag(partition.log.end()));
            call.newer_fields.answer(&lag.to_be_bytes());
            offsets::DescribeShareGroupOffsetsResponsePartition::default()
                .with_partition_index(index)
                .with_start_offset(shared.map_or(UNKNOWN, SharePartition::start))
                .with_leader_epoch(found.map_or(0, |(_, partition)| partition.epoch()))
                .with_error_code(checked.err().unwrap_or(codes::NONE))
        });
        offsets::DescribeShareGroupOffsetsResponseTopic::default()
            .with_partitions(partitions.collect())
            .with_topic_name(name)
            .with_topic_id(topic_id)
    });
    Ok(topics.collect())
}

impl State {
    /// The partitions for which a group has state, whether or not it has fetched from them.
    fn share_partitions_of(&mut self, group: &str) -> BTreeSet<(String, i32)> {
        let found = self.groups.get(group, Instant::now()).and_then(|it| it.share.as_ref());
        let counts = found.into_iter().flat_map(|it| &it.initialized);
        let ids = counts.flat_map(|(&topic, &count)| (0..count).map(move |index| (topic, index)));
        let name = |topic| self.topics.name(&TopicKey::Id(topic)).ok().map(str::to_owned);
        ids.filter_map(|(topic, index)| Some((name(topic)?, index))).collect()
    }

    fn empty_share_group(
        &mut self,
        call: &Call<'_>,
        id: &str,
        creates: bool,
    ) -> Result<(&mut ShareGroup, &Topics), Refusal> {
        call.check_group()?;
        self.features.check_share_groups()?;
        let found = self.share_group_at(call.broker, id, creates, Instant::now())?;
        if found.0.is_empty() {
            Ok(found)
        } else {
            refuse(codes::NON_EMPTY_GROUP, "the group has members")
        }
    }
}

impl Handler for AlterShareGroupOffsetsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let topics = self.topics.iter();
        let named =
            topics.map(|it| (&**it.topic_name, it.partitions.iter().map(|it| it.partition_index)));
        Subject { group: Some(self.group_id.to_string()), ..Subject::of_partitions(named) }
    }

    async fn handle(self, call: &Call<'_>) -> AlterShareGroupOffsetsResponse {
        call.shared.change(|state| {
            let (code, message) = outcome(&state.empty_share_group(call, &self.group_id, true));
            let topics = self.topics.iter().filter(|_| code == codes::NONE).map(|topic| {
                let name = &topic.topic_name;
                let partitions = topic.partitions.iter().map(|asked| {
                    let (index, offset) = (asked.partition_index, asked.start_offset);
                    let (code, message) =
                        outcome(&alter(state, call, &self.group_id, (name, index), offset));
                    altered::AlterShareGroupOffsetsResponsePartition::default()
                        .with_partition_index(index)
                        .with_error_code(code)
                        .with_error_message(message)
                });
                altered::AlterShareGroupOffsetsResponseTopic::default()
                    .with_partitions(partitions.collect())
                    .with_topic_name(name.clone())
                    .with_topic_id(state.topics.get(name).map(|it| it.id).unwrap_or_default())
            });
            AlterShareGroupOffsetsResponse::default()
                .with_throttle_time_ms(call.throttle_ms())
                .with_error_code(code)
                .with_error_message(message)
                .with_responses(topics.collect())
        })
    }
}

/// After a negative offset, the next fetch finds its start as the first one did.
fn alter(
    state: &mut State,
    call: &Call<'_>,
    group: &str,
    (topic, index): (&str, i32),
    offset: i64,
) -> Result<(), Refusal> {
    call.check_partition(topic, index)?;
    let (found, topics) = state.empty_share_group(call, group, true)?;
    let (epoch, id) = (topics.partition(topic, index)?.epoch(), (topics.get(topic)?.id, index));
    let initialized = found.initialized.entry(id.0).or_default();
    *initialized = (index + 1).max(*initialized);
    let partitions = state.shares.partitions.entry(group.to_owned()).or_default();
    if offset < 0 {
        partitions.remove(&id);
    } else {
        partitions.entry(id).or_insert_with(|| SharePartition::new(offset, epoch)).reset(offset);
    }
    Ok(())
}

impl Handler for DeleteShareGroupOffsetsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let topics = self.topics.iter().map(|it| it.topic_name.to_string());
        Subject { topics: topics.collect(), ..Subject::of_group(&self.group_id) }
    }

    async fn handle(self, call: &Call<'_>) -> DeleteShareGroupOffsetsResponse {
        let state = &mut *call.shared.state();
        let (code, message) = outcome(&state.empty_share_group(call, &self.group_id, false));
        let topics = self.topics.iter().filter(|_| code == codes::NONE).map(|topic| {
            let result = delete(state, call, &self.group_id, &topic.topic_name);
            let (code, message) = outcome(&result);
            deleted::DeleteShareGroupOffsetsResponseTopic::default()
                .with_topic_name(topic.topic_name.clone())
                .with_topic_id(result.unwrap_or_default())
                .with_error_code(code)
                .with_error_message(message)
        });
        DeleteShareGroupOffsetsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code)
            .with_error_message(message)
            .with_responses(topics.collect())
    }
}

fn delete(
    state: &mut State,
    call: &Call<'_>,
    group: &str,
    topic: &str,
) -> Result<uuid::Uuid, Refusal> {
    call.check_topic(topic)?;
    let (found, topics) = state.empty_share_group(call, group, false)?;
    let topic_id = topics.get(topic)?.id;
    if found.initialized.remove(&topic_id).is_none() {
        return refuse(codes::UNKNOWN_TOPIC_OR_PARTITION, "the group has no offsets in the topic");
    }
    if let Some(partitions) = state.shares.partitions.get_mut(group) {
        partitions.retain(|id, _| id.0 != topic_id);
    }
    Ok(topic_id)
}
