use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::{CreateTopicsRequest, CreateTopicsResponse};

use super::{Call, Handler, text};
use crate::codes;
use crate::request::Subject;
use crate::state::State;
use crate::state::topics::Refusal;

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
                    result.with_error_message(Some(text(reason)))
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
    call.check_topic(&topic.name).map_err(|code| Refusal { code, reason: "an injected fault" })?;
    let partitions = match topic.num_partitions {
        BROKER_DEFAULT if topic.assignments.is_empty() => state.default_partitions,
        BROKER_DEFAULT => topic.assignments.len() as i32,
        count => count,
    };
    state.topics.check_new(&topic.name, partitions)?;
    let replicas = i32::from(topic.replication_factor);
    if replicas != BROKER_DEFAULT && !(1..=state.brokers.count()).contains(&replicas) {
        let reason = "the replication factor must be between 1 and the number of brokers";
        return Err(Refusal { code: codes::INVALID_REPLICATION_FACTOR, reason });
    }
    if !validate_only {
        state.create_topic(&topic.name, partitions)?;
        let configs = state.topics.configs_mut(&topic.name).expect("it was just created");
        for config in &topic.configs {
            configs
                .extend(config.value.as_ref().map(|it| (config.name.to_string(), it.to_string())));
        }
    }
    Ok(CreatableTopicResult::default()
        .with_topic_id(state.topics.get(&topic.name).map(|topic| topic.id).unwrap_or_default())
        .with_error_message(None)
        .with_num_partitions(partitions)
        .with_replication_factor(state.brokers.count() as i16))
}
