use kafka_protocol::messages::offset_for_leader_epoch_request::OffsetForLeaderPartition;
use kafka_protocol::messages::offset_for_leader_epoch_response::{
    EpochEndOffset, OffsetForLeaderTopicResult,
};
use kafka_protocol::messages::{OffsetForLeaderEpochRequest, OffsetForLeaderEpochResponse};

use super::{Call, Handler, code_of};
use crate::request::Subject;
use crate::state::partition::NO_EPOCH;

impl Handler for OffsetForLeaderEpochRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let mut subject = Subject::default();
        for topic in &self.topics {
            for asked in &topic.partitions {
                subject.add_partition(&topic.topic, asked.partition);
            }
        }
        subject
    }

    async fn handle(self, call: &Call<'_>) -> OffsetForLeaderEpochResponse {
        let topics = self.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let result = look_up(call, &topic.topic, asked);
                let (epoch, end_offset) = result.ok().flatten().unwrap_or((NO_EPOCH, -1));
                EpochEndOffset::default()
                    .with_partition(asked.partition)
                    .with_error_code(code_of(&result))
                    .with_leader_epoch(epoch)
                    .with_end_offset(end_offset)
            });
            OffsetForLeaderTopicResult::default()
                .with_topic(topic.topic.clone())
                .with_partitions(partitions.collect())
        });
        OffsetForLeaderEpochResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_topics(topics.collect())
    }
}

fn look_up(
    call: &Call<'_>,
    topic: &str,
    asked: &OffsetForLeaderPartition,
) -> Result<Option<(i32, i64)>, i16> {
    call.check_partition(topic, asked.partition)?;
    let state = call.shared.state();
    let partition = state.topics.partition(topic, asked.partition)?;
    partition.check_leader(call.broker, asked.current_leader_epoch)?;
    Ok(partition.log.epochs.end_of(asked.leader_epoch, partition.log.end()))
}
