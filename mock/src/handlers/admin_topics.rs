//! Growing topics, trimming their logs, and the settings of topics and brokers.

use std::collections::BTreeMap;

use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::delete_records_response::{
    DeleteRecordsPartitionResult, DeleteRecordsTopicResult,
};
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult,
};
use kafka_protocol::messages::incremental_alter_configs_response::AlterConfigsResourceResponse;
use kafka_protocol::messages::*;

use super::{Call, Handler, code_of, text};
use crate::codes;
use crate::state::State;
use crate::state::topics::MAX_PARTITIONS;

const TOPIC: i8 = 2;
const BROKER: i8 = 4;
const SET_ON_TOPIC: i8 = 1;
const SET_ON_BROKER: i8 = 2;
const SET: i8 = 0;
const DELETE: i8 = 1;
const HIGH_WATERMARK: i64 = -1;

impl Handler for CreatePartitionsRequest {
    async fn handle(self, call: &Call<'_>) -> CreatePartitionsResponse {
        let results = self.topics.into_iter().map(|topic| {
            let result = call.shared.change(|state| {
                call.check_topic(&topic.name)?;
                let present = state.topics.get(&topic.name)?.partitions.len() as i32;
                if !(present + 1..=MAX_PARTITIONS).contains(&topic.count) {
                    return Err(codes::INVALID_PARTITIONS);
                }
                if !self.validate_only {
                    state.topics.grow(&topic.name, topic.count, &state.brokers);
                }
                Ok(())
            });
            CreatePartitionsTopicResult::default()
                .with_name(topic.name)
                .with_error_code(code_of(&result))
        });
        CreatePartitionsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_results(results.collect())
    }
}

impl Handler for DeleteRecordsRequest {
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

/// Only the settings that were given are known, and none is validated.
fn configs<'a>(
    state: &'a mut State,
    call: &Call<'_>,
    kind: i8,
    name: &str,
) -> Result<&'a mut BTreeMap<String, String>, i16> {
    call.check_topic(name)?;
    match kind {
        TOPIC => state.topics.configs_mut(name),
        BROKER if name.parse() == Ok(call.broker) => {
            Ok(state.broker_configs.entry(call.broker).or_default())
        }
        _ => Err(codes::INVALID_REQUEST),
    }
}

impl Handler for DescribeConfigsRequest {
    async fn handle(self, call: &Call<'_>) -> DescribeConfigsResponse {
        let state = &mut *call.shared.state();
        let results = self.resources.into_iter().map(|asked| {
            let found = configs(state, call, asked.resource_type, &asked.resource_name);
            let source = if asked.resource_type == TOPIC { SET_ON_TOPIC } else { SET_ON_BROKER };
            let keys = asked.configuration_keys.unwrap_or_default();
            let entries = found.iter().flat_map(|configs| configs.iter());
            let entries = entries.filter(|(key, _)| keys.is_empty() || keys.contains(&text(key)));
            let entries = entries.map(|(key, value)| {
                DescribeConfigsResourceResult::default()
                    .with_name(text(key))
                    .with_value(Some(text(value)))
                    .with_config_source(source)
            });
            DescribeConfigsResult::default()
                .with_error_code(code_of(&found))
                .with_resource_type(asked.resource_type)
                .with_resource_name(asked.resource_name)
                .with_configs(entries.collect())
        });
        DescribeConfigsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_results(results.collect())
    }
}

impl Handler for IncrementalAlterConfigsRequest {
    async fn handle(self, call: &Call<'_>) -> IncrementalAlterConfigsResponse {
        let state = &mut *call.shared.state();
        let responses = self.resources.into_iter().map(|asked| {
            let found = configs(state, call, asked.resource_type, &asked.resource_name);
            let result = found.and_then(|configs| {
                let mut altered = configs.clone();
                for change in &asked.configs {
                    match (change.config_operation, &change.value) {
                        (SET, Some(value)) => {
                            altered.insert(change.name.to_string(), value.to_string())
                        }
                        (DELETE, _) => altered.remove(change.name.as_str()),
                        _ => return Err(codes::INVALID_REQUEST),
                    };
                }
                if !self.validate_only {
                    *configs = altered;
                }
                Ok(())
            });
            AlterConfigsResourceResponse::default()
                .with_error_code(code_of(&result))
                .with_resource_type(asked.resource_type)
                .with_resource_name(asked.resource_name)
        });
        IncrementalAlterConfigsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_responses(responses.collect())
    }
}

impl Handler for AlterConfigsRequest {
    async fn handle(self, call: &Call<'_>) -> AlterConfigsResponse {
        let state = &mut *call.shared.state();
        let responses = self.resources.into_iter().map(|asked| {
            let found = configs(state, call, asked.resource_type, &asked.resource_name);
            let result = found.and_then(|configs| {
                let given = asked.configs.iter().map(|config| {
                    let value = config.value.as_ref().ok_or(codes::INVALID_REQUEST)?;
                    Ok((config.name.to_string(), value.to_string()))
                });
                let given = given.collect::<Result<_, i16>>()?;
                if !self.validate_only {
                    *configs = given;
                }
                Ok(())
            });
            alter_configs_response::AlterConfigsResourceResponse::default()
                .with_error_code(code_of(&result))
                .with_resource_type(asked.resource_type)
                .with_resource_name(asked.resource_name)
        });
        AlterConfigsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_responses(responses.collect())
    }
}
