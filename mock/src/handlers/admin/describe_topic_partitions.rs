//! Describing topics a page at a time.

use std::collections::BTreeSet;

use kafka_protocol::messages::describe_topic_partitions_response::{
    Cursor, DescribeTopicPartitionsResponsePartition as PartitionAnswer,
    DescribeTopicPartitionsResponseTopic as TopicAnswer,
};
use kafka_protocol::messages::{DescribeTopicPartitionsRequest, DescribeTopicPartitionsResponse};

use super::operations;
use crate::codes;
use crate::handlers::metadata::describe_partition;
use crate::handlers::{Call, Handler, topic_name};
use crate::request::Subject;
use crate::state::State;
use crate::state::topics::{Topic, is_legal_name};

/// Kafka's default for `max.request.partition.size.limit`.
const MAX_PAGE: i32 = 2000;

impl Handler for DescribeTopicPartitionsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        Subject::of_topics(self.topics.iter().map(|topic| topic.name.as_str()))
    }

    async fn handle(self, call: &Call<'_>) -> DescribeTopicPartitionsResponse {
        let mut response =
            DescribeTopicPartitionsResponse::default().with_throttle_time_ms(call.throttle_ms());
        let state = call.shared.state();
        let mut names: BTreeSet<_> = self.topics.iter().map(|topic| topic.name.as_str()).collect();
        let cursor = self.cursor.as_ref().map(|it| (it.topic_name.as_str(), it.partition_index));
        let is_stray = |name| !names.is_empty() && !names.contains(name);
        if cursor.is_some_and(|(name, index)| index < 0 || is_stray(name)) {
            let refused = names.into_iter().map(|name| answer(name, codes::INVALID_REQUEST));
            return response.with_topics(refused.collect());
        }
        if names.is_empty() {
            names.extend(state.topics.names().map(String::as_str));
        }
        let (first_name, first_index) = cursor.unwrap_or_default();
        let mut room = self.response_partition_limit.clamp(1, MAX_PAGE);
        for &name in names.range(first_name..) {
            let next = Cursor::default().with_topic_name(topic_name(name));
            if room == 0 {
                return response.with_next_cursor(Some(next));
            }
            let topic = match find(&state, call, name) {
                Ok(topic) => topic,
                Err(code) => {
                    response.topics.push(answer(name, code));
                    continue;
                }
            };
            let count = topic.partitions.len() as i32;
            let start = if name == first_name { first_index.min(count) } else { 0 };
            let end = count.min(start + room);
            room -= end - start;
            let partitions = (start..end).map(|index| partition(&state, call, name, topic, index));
            let described = answer(name, topic.error.unwrap_or(codes::NONE));
            response
                .topics
                .push(described.with_topic_id(topic.id).with_partitions(partitions.collect()));
            if end < count {
                return response.with_next_cursor(Some(next.with_partition_index(end)));
            }
        }
        response
    }
}

fn find<'a>(state: &'a State, call: &Call<'_>, name: &str) -> Result<&'a Topic, i16> {
    call.check_topic(name)?;
    if !is_legal_name(name) {
        return Err(codes::INVALID_TOPIC_EXCEPTION);
    }
    let topic = state.topics.get(name)?;
    topic.check_visible().map(|()| topic)
}

fn answer(name: &str, code: i16) -> TopicAnswer {
    TopicAnswer::default()
        .with_name(Some(topic_name(name)))
        .with_error_code(code)
        .with_topic_authorized_operations(operations::TOPIC)
}

/// Unlike metadata, this has no error for a partition that lacks a leader.
fn partition(
    state: &State,
    call: &Call<'_>,
    name: &str,
    topic: &Topic,
    index: i32,
) -> PartitionAnswer {
    let injected = call.check_partition(name, index).err();
    let described = describe_partition(&state.brokers, topic, index, injected);
    PartitionAnswer::default()
        .with_partition_index(index)
        .with_error_code(injected.unwrap_or(codes::NONE))
        .with_leader_id(described.leader_id)
        .with_leader_epoch(topic.partitions[index as usize].epoch())
        .with_replica_nodes(described.replica_nodes)
        .with_isr_nodes(described.isr_nodes)
        .with_offline_replicas(described.offline_replicas)
        .with_eligible_leader_replicas(Some(Vec::new()))
        .with_last_known_elr(Some(Vec::new()))
}
