//! Describing the producers of partitions, and ending their transactions there by force.

use std::collections::BTreeSet;

use kafka_protocol::messages::describe_producers_response::{
    PartitionResponse, ProducerState, TopicResponse,
};
use kafka_protocol::messages::write_txn_markers_request::WritableTxnMarker;
use kafka_protocol::messages::write_txn_markers_response::{
    WritableTxnMarkerPartitionResult, WritableTxnMarkerResult, WritableTxnMarkerTopicResult,
};
use kafka_protocol::messages::*;

use super::by_topic;
use crate::batch::{self, Verdict};
use crate::codes;
use crate::handlers::{Call, Handler, code_of};
use crate::request::Subject;
use crate::state::State;

impl Handler for DescribeProducersRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let topics = self.topics.iter();
        Subject::of_partitions(topics.map(|it| (it.name.as_str(), it.partition_indexes.clone())))
    }

    async fn handle(self, call: &Call<'_>) -> DescribeProducersResponse {
        let named = self.topics.iter().flat_map(|topic| {
            topic.partition_indexes.iter().map(|&index| (topic.name.as_str(), index))
        });
        let state = call.shared.state();
        let partitions = BTreeSet::from_iter(named).into_iter().map(|(topic, index)| {
            let producers = producers(&state, call, topic, index);
            let partition = PartitionResponse::default()
                .with_partition_index(index)
                .with_error_code(code_of(&producers))
                .with_active_producers(producers.unwrap_or_default());
            (topic, partition)
        });
        let topics = by_topic(partitions)
            .map(|(name, all)| TopicResponse::default().with_name(name).with_partitions(all));
        DescribeProducersResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_topics(topics.collect())
    }
}

/// Any replica answers, and not only the leader.
fn producers(
    state: &State,
    call: &Call<'_>,
    topic: &str,
    index: i32,
) -> Result<Vec<ProducerState>, i16> {
    call.check_partition(topic, index)?;
    if !state.replicas(topic, index)?.contains(&call.broker) {
        return Err(codes::NOT_LEADER_OR_FOLLOWER);
    }
    let log = &state.topics.partition(topic, index)?.log;
    let writes = log.producers.ids().filter_map(|id| log.producers.last_write(id));
    let producers = writes.map(|last| {
        ProducerState::default()
            .with_producer_id(last.producer_id.into())
            .with_producer_epoch(last.epoch.into())
            .with_last_sequence(last.sequence)
            .with_last_timestamp(last.timestamp)
            .with_coordinator_epoch(last.coordinator_epoch)
            .with_current_txn_start_offset(
                log.transactions.start_of(last.producer_id).unwrap_or(-1),
            )
    });
    Ok(producers.collect())
}

impl Handler for WriteTxnMarkersRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let topics = self.markers.iter().flat_map(|marker| &marker.topics);
        Subject::of_partitions(topics.map(|it| (it.name.as_str(), it.partition_indexes.clone())))
    }

    async fn handle(self, call: &Call<'_>) -> WriteTxnMarkersResponse {
        let markers = self.markers.iter().map(|marker| {
            let topics = marker.topics.iter().map(|topic| {
                let partitions = topic.partition_indexes.iter().map(|&index| {
                    let result =
                        call.shared.change(|state| write(state, call, marker, &topic.name, index));
                    WritableTxnMarkerPartitionResult::default()
                        .with_partition_index(index)
                        .with_error_code(code_of(&result))
                });
                WritableTxnMarkerTopicResult::default()
                    .with_name(topic.name.clone())
                    .with_partitions(partitions.collect())
            });
            WritableTxnMarkerResult::default()
                .with_producer_id(marker.producer_id)
                .with_topics(topics.collect())
        });
        WriteTxnMarkersResponse::default().with_markers(markers.collect())
    }
}

/// As in Kafka, the coordinator does not learn of it, and no transaction need be open.
fn write(
    state: &mut State,
    call: &Call<'_>,
    marker: &WritableTxnMarker,
    topic: &str,
    index: i32,
) -> Result<(), i16> {
    call.check_partition(topic, index)?;
    let partition = state.topics.partition_mut(topic, index)?;
    partition.check_leader(call.broker, -1)?;
    if let Some(last) = partition.log.producers.last_write(marker.producer_id.0) {
        if marker.producer_epoch < last.epoch {
            return Err(codes::INVALID_PRODUCER_EPOCH);
        }
        if marker.coordinator_epoch < last.coordinator_epoch {
            return Err(codes::TRANSACTION_COORDINATOR_FENCED);
        }
    }
    let verdict = if marker.transaction_result { Verdict::Commit } else { Verdict::Abort };
    partition.append([batch::marker(marker.producer_id.0, verdict)]);
    Ok(())
}
