//! Growing topics, and trimming their logs.

use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::delete_records_response::{
    DeleteRecordsPartitionResult, DeleteRecordsTopicResult,
};
use kafka_protocol::messages::*;

use super::create_topics::placement;
use crate::codes;
use crate::handlers::{Call, Handler, code_of, outcome};
use crate::request::Subject;
use crate::state::topics::MAX_PARTITIONS;
use crate::state::{Refusal, State, refuse};

const HIGH_WATERMARK: i64 = -1;

impl Handler for CreatePartitionsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        Subject::of_topics(self.topics.iter().map(|topic| topic.name.as_str()))
    }

    async fn handle(self, call: &Call<'_>) -> CreatePartitionsResponse {
        let results = self.topics.into_iter().map(|topic| {
            let result = call.shared.change(|state| grow(state, call, &topic, self.validate_only));
            let (code, message) = outcome(&result);
            CreatePartitionsTopicResult::default()
                .with_name(topic.name)
                .with_error_code(code)
                .with_error_message(message)
        });
        CreatePartitionsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_results(results.collect())
    }
}

fn grow(
    state: &mut State,
    call: &Call<'_>,
    asked: &CreatePartitionsTopic,
    validate_only: bool,
) -> Result<(), Refusal> {
    call.check_topic(&asked.name)?;
    let present = state.topics.get(&asked.name)?.partitions.len() as i32;
    if !(present + 1..=MAX_PARTITIONS).contains(&asked.count) {
        let reason =
            format!("the topic has {present} partitions, and can only grow, up to 100,000");
        return refuse(codes::INVALID_PARTITIONS, reason);
    }
    // Some clients send an empty list where they mean none.
    let assigned = asked.assignments.as_deref().unwrap_or_default();
    if !assigned.is_empty() && assigned.len() as i32 != asked.count - present {
        let reason = "each new partition needs one list of replicas";
        return refuse(codes::INVALID_REPLICA_ASSIGNMENT, reason);
    }
    let factor = state.replicas(&asked.name, 0)?.len();
    let placement = placement(state, assigned.iter().map(|it| &it.broker_ids[..]), factor)?;
    if !validate_only {
        state.topics.grow(&asked.name, asked.count, &state.brokers);
        for (index, replicas) in (present..).zip(placement) {
            state.topics.expect_mut(&asked.name, index).place_on(replicas, &state.brokers);
        }
    }
    Ok(())
}

impl Handler for DeleteRecordsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        Subject::of_partitions(self.topics.iter().map(|topic| {
            (topic.name.as_str(), topic.partitions.iter().map(|it| it.partition_index))
        }))
    }

    async fn handle(self, call: &Call<'_>) -> DeleteRecordsResponse {
        let topics = self.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let index = asked.partition_index;
                let start = call.shared.change(|state| {
                    call.check_partition(&topic.name, index)?;
                    let partition = state.topics.partition_mut(&topic.name, index)?;
                    partition.check_leader(call.broker, -1)?;
                    let log = &mut partition.log;
                    let before =
                        if asked.offset == HIGH_WATERMARK { log.end() } else { asked.offset };
                    if !(0..=log.end()).contains(&before) {
                        return Err(codes::OFFSET_OUT_OF_RANGE);
                    }
                    log.delete_before(before.max(log.start()));
                    Ok(log.start())
                });
                DeleteRecordsPartitionResult::default()
                    .with_partition_index(index)
                    .with_error_code(code_of(&start))
                    .with_low_watermark(start.unwrap_or(-1))
            });
            DeleteRecordsTopicResult::default()
                .with_name(topic.name.clone())
                .with_partitions(partitions.collect())
        });
        DeleteRecordsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_topics(topics.collect())
    }
}
