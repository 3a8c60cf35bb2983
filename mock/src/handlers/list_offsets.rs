use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{
    ListOffsetsPartitionResponse, ListOffsetsTopicResponse,
};
use kafka_protocol::messages::{ListOffsetsRequest, ListOffsetsResponse};

use super::{Call, Handler};
use crate::codes;
use crate::request::Subject;
use crate::state::log::{Isolation, TimedOffset};
use crate::state::partition::NO_EPOCH;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const MAX_TIMESTAMP: i64 = -3;
const EARLIEST_LOCAL: i64 = -4;
const LATEST_TIERED: i64 = -5;
const EPOCHS_SINCE: i16 = 4;

impl Handler for ListOffsetsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let mut subject = Subject::default();
        for topic in &self.topics {
            for partition in &topic.partitions {
                subject.add_partition(&topic.name, partition.partition_index);
            }
        }
        subject
    }

    async fn handle(self, call: &Call<'_>) -> ListOffsetsResponse {
        let isolation = Isolation::from_level(self.isolation_level);
        let mut named = self.subject(call).partitions;
        named.sort();
        let repeated: Vec<_> =
            named.windows(2).filter(|it| it[0] == it[1]).map(|it| &it[0]).collect();

        let topics = self.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let index = asked.partition_index;
                let result = if repeated.contains(&&(topic.name.to_string(), index)) {
                    Err(codes::INVALID_REQUEST)
                } else {
                    look_up(call, &topic.name, asked, isolation)
                };
                answer(call, result).with_partition_index(index)
            });
            ListOffsetsTopicResponse::default()
                .with_name(topic.name.clone())
                .with_partitions(partitions.collect())
        });
        ListOffsetsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_topics(topics.collect())
    }
}

fn look_up(
    call: &Call<'_>,
    topic: &str,
    asked: &ListOffsetsPartition,
    isolation: Isolation,
) -> Result<Option<TimedOffset>, i16> {
    call.check_partition(topic, asked.partition_index)?;
    let state = call.shared.state();
    let partition = state.topics.partition(topic, asked.partition_index)?;
    partition.check_leader(call.broker, asked.current_leader_epoch)?;
    let log = &partition.log;
    let end = log.visible_end(isolation);
    let untimed = |offset, leader_epoch| Some(TimedOffset { offset, timestamp: -1, leader_epoch });
    let visible = |found: &TimedOffset| found.offset < end;
    Ok(match (asked.timestamp, call.version) {
        (LATEST, _) => untimed(end, partition.epoch()),
        (EARLIEST, _) | (EARLIEST_LOCAL, 8..) => {
            untimed(log.start(), log.epochs.earliest().unwrap_or(NO_EPOCH))
        }
        (MAX_TIMESTAMP, 7..) => log.with_max_timestamp().filter(visible),
        (LATEST_TIERED, 9..) => None,
        (timestamp @ 0.., _) => log.first_at_or_after(timestamp).filter(visible),
        _ => return Err(codes::UNSUPPORTED_VERSION),
    })
}

fn answer(
    call: &Call<'_>,
    result: Result<Option<TimedOffset>, i16>,
) -> ListOffsetsPartitionResponse {
    let response = ListOffsetsPartitionResponse::default();
    match result {
        Ok(Some(found)) => {
            response.with_offset(found.offset).with_timestamp(found.timestamp).with_leader_epoch(
                if call.version >= EPOCHS_SINCE { found.leader_epoch } else { NO_EPOCH },
            )
        }
        Ok(None) => response,
        Err(code) => response.with_error_code(code),
    }
}
