use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::{BrokerId, CreateTopicsRequest, CreateTopicsResponse};

use crate::codes;
use crate::handlers::{Call, Handler, text};
use crate::request::Subject;
use crate::state::replicas::check_replicas;
use crate::state::{Refusal, State, refuse};

const BROKER_DEFAULT: i32 = -1;

impl Handler for CreateTopicsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let topics = self.topics.iter().map(|topic| topic.name.to_string()).collect();
        Subject { topics, ..Subject::default() }
    }

    async fn handle(self, call: &Call<'_>) -> CreateTopicsResponse {
        let results = self.topics.into_iter().map(|topic| {
            call.shared
                .change(|state| create(state, call, &topic, self.validate_only))
                .unwrap_or_else(|Refusal { code, reason }| {
                    let result = CreatableTopicResult::default().with_error_code(code);
                    result.with_error_message(Some(text(&reason)))
                })
                .with_name(topic.name)
        });
        CreateTopicsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_topics(results.collect())
    }
}

fn create(
    state: &mut State,
    call: &Call<'_>,
    topic: &CreatableTopic,
    validate_only: bool,
) -> Result<CreatableTopicResult, Refusal> {
    call.check_topic(&topic.name).or_else(|code| refuse(code, "an injected fault"))?;
    let partitions = match topic.num_partitions {
        BROKER_DEFAULT if topic.assignments.is_empty() => state.default_partitions,
        BROKER_DEFAULT => topic.assignments.len() as i32,
        count => count,
    };
    state.topics.check_new(&topic.name, partitions)?;
    let replicas = i32::from(topic.replication_factor);
    if replicas != BROKER_DEFAULT && !(1..=state.brokers.count()).contains(&replicas) {
        let reason = "the replication factor must be between 1 and the number of brokers";
        return refuse(codes::INVALID_REPLICATION_FACTOR, reason);
    }
    let placement = manual_placement(state, topic)?;
    let factor = placement.first().map(Vec::len).or(usize::try_from(replicas).ok());
    let factor = factor.or(state.topics.default_replication);
    if !validate_only {
        state.create_topic(&topic.name, partitions)?;
        let created = state.topics.expect_topic_mut(&topic.name);
        created.replication = factor;
        for (partition, replicas) in created.partitions.iter_mut().zip(placement) {
            partition.place_on(replicas, &state.brokers);
        }
        let configs = &mut created.configs;
        for config in &topic.configs {
            configs
                .extend(config.value.as_ref().map(|it| (config.name.to_string(), it.to_string())));
        }
    }
    Ok(CreatableTopicResult::default()
        .with_topic_id(state.topics.get(&topic.name).map(|topic| topic.id).unwrap_or_default())
        .with_error_message(None)
        .with_num_partitions(partitions)
        .with_replication_factor(
            factor.unwrap_or(usize::MAX).min(state.brokers.count() as usize) as i16
        ))
}

/// The replicas of each partition, or none if the request leaves them to the broker.
fn manual_placement(state: &State, topic: &CreatableTopic) -> Result<Vec<Vec<i32>>, Refusal> {
    let mut assigned = Vec::from_iter(&topic.assignments);
    assigned.sort_by_key(|it| it.partition_index);
    let Some(first) = assigned.first() else { return Ok(Vec::new()) };
    if [topic.num_partitions, topic.replication_factor.into()] != [BROKER_DEFAULT; 2] {
        let reason = "a topic has either counts of partitions and replicas, or their assignment";
        return refuse(codes::INVALID_REQUEST, reason);
    }
    if !(0..).zip(&assigned).all(|(index, it)| it.partition_index == index) {
        return refuse(
            codes::INVALID_REPLICA_ASSIGNMENT,
            "partitions count up from 0, without gaps",
        );
    }
    placement(state, assigned.iter().map(|it| &it.broker_ids[..]), first.broker_ids.len())
}

/// Checks the replicas of new partitions, each of which must have `factor` of them.
pub(super) fn placement<'a>(
    state: &State,
    partitions: impl Iterator<Item = &'a [BrokerId]>,
    factor: usize,
) -> Result<Vec<Vec<i32>>, Refusal> {
    let checked = partitions.map(|replicas| {
        let replicas = Vec::from_iter(replicas.iter().map(|id| id.0));
        check_replicas(&replicas, &state.brokers)?;
        if replicas.len() != factor {
            let reason = "all partitions of a topic start with the same number of replicas";
            return refuse(codes::INVALID_REPLICA_ASSIGNMENT, reason);
        }
        Ok(replicas)
    });
    checked.collect()
}
