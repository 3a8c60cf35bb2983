//! Electing leaders, and moving replicas between brokers.

use kafka_protocol::messages::alter_partition_reassignments_response::{
    ReassignablePartitionResponse, ReassignableTopicResponse,
};
use kafka_protocol::messages::elect_leaders_response::{PartitionResult, ReplicaElectionResult};
use kafka_protocol::messages::list_partition_reassignments_response::{
    OngoingPartitionReassignment, OngoingTopicReassignment,
};
use kafka_protocol::messages::*;

use super::{by_topic, existing};
use crate::codes;
use crate::handlers::{Call, Handler, broker_ids, code_of, outcome};
use crate::request::Subject;
use crate::state::State;

const PREFERRED: i8 = 0;
const UNCLEAN: i8 = 1;
const ELECTION_ERROR_SINCE: i16 = 1;

impl Handler for ElectLeadersRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let topics = self.topic_partitions.iter().flatten();
        Subject::of_partitions(topics.map(|it| (it.topic.as_str(), it.partitions.clone())))
    }

    async fn handle(self, call: &Call<'_>) -> ElectLeadersResponse {
        let response = ElectLeadersResponse::default().with_throttle_time_ms(call.throttle_ms());
        if let (Err(code), ELECTION_ERROR_SINCE..) = (call.check_top_level(), call.version) {
            return response.with_error_code(code);
        }
        let elect = match self.election_type {
            PREFERRED => State::elect_preferred,
            UNCLEAN => State::elect_unclean,
            _ => return response.with_error_code(codes::INVALID_REQUEST),
        };
        let is_for_all = self.topic_partitions.is_none();
        let results = call.shared.change(|state| {
            let topics: Vec<_> = match self.topic_partitions {
                Some(named) => named.into_iter().map(|it| (it.topic, it.partitions)).collect(),
                None => by_topic(existing(&state.topics, None)).collect(),
            };
            let results = topics.into_iter().map(|(topic, indexes)| {
                let partitions = indexes.into_iter().map(|index| {
                    let result = call.check_partition(&topic, index);
                    PartitionResult::default()
                        .with_partition_id(index)
                        .with_error_code(code_of(
                            &result.and_then(|()| elect(state, &topic, index)),
                        ))
                        .with_error_message(None)
                });
                let news = partitions
                    .filter(|it| !is_for_all || it.error_code != codes::ELECTION_NOT_NEEDED);
                ReplicaElectionResult::default()
                    .with_partition_result(news.collect())
                    .with_topic(topic)
            });
            results.collect()
        });
        response.with_replica_election_results(results)
    }
}

impl Handler for AlterPartitionReassignmentsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        Subject::of_partitions(self.topics.iter().map(|topic| {
            (topic.name.as_str(), topic.partitions.iter().map(|it| it.partition_index))
        }))
    }

    async fn handle(self, call: &Call<'_>) -> AlterPartitionReassignmentsResponse {
        let may_change_factor = self.allow_replication_factor_change;
        let response = AlterPartitionReassignmentsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_allow_replication_factor_change(may_change_factor)
            .with_error_message(None);
        if let Err(code) = call.check_top_level() {
            return response.with_error_code(code);
        }
        let topics = self.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let (name, index) = (topic.name.as_str(), asked.partition_index);
                let (code, message) = outcome(&call.shared.change(|state| {
                    call.check_partition(name, index)?;
                    let Some(wanted) = &asked.replicas else {
                        return state.cancel_reassignment(name, index);
                    };
                    let wanted = wanted.iter().map(|id| id.0).collect();
                    state.reassign((name, index), wanted, may_change_factor)
                }));
                ReassignablePartitionResponse::default()
                    .with_partition_index(index)
                    .with_error_code(code)
                    .with_error_message(message)
            });
            ReassignableTopicResponse::default()
                .with_name(topic.name.clone())
                .with_partitions(partitions.collect())
        });
        response.with_responses(topics.collect())
    }
}

impl Handler for ListPartitionReassignmentsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let topics = self.topics.iter().flatten();
        Subject::of_partitions(topics.map(|it| (it.name.as_str(), it.partition_indexes.clone())))
    }

    async fn handle(self, call: &Call<'_>) -> ListPartitionReassignmentsResponse {
        let response = ListPartitionReassignmentsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_message(None);
        if let Err(code) = call.check() {
            return response.with_error_code(code);
        }
        let named = self.topics.is_some().then(|| self.subject(call).partitions);
        let topics = &call.shared.state().topics;
        let moving = existing(topics, named.as_deref()).into_iter().filter_map(|(topic, index)| {
            let moving =
                topics.expect(topic, index).assignment.clone().filter(|it| it.is_moving())?;
            let partition = OngoingPartitionReassignment::default()
                .with_partition_index(index)
                .with_replicas(broker_ids(moving.replicas))
                .with_adding_replicas(broker_ids(moving.adding))
                .with_removing_replicas(broker_ids(moving.removing));
            Some((topic, partition))
        });
        let topics = by_topic(moving).map(|(name, partitions)| {
            OngoingTopicReassignment::default().with_name(name).with_partitions(partitions)
        });
        response.with_topics(topics.collect())
    }
}
