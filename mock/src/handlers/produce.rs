use kafka_protocol::messages::produce_request::PartitionProduceData;
use kafka_protocol::messages::produce_response::{PartitionProduceResponse, TopicProduceResponse};
use kafka_protocol::messages::{ProduceRequest, ProduceResponse};

use super::transactions::{Dialect, admit_write};
use super::{Call, Handler};
use crate::batch::{Batch, Producer};
use crate::request::Subject;
use crate::state::partition::NO_EPOCH;
use crate::state::topics::TopicKey;
use crate::state::transaction_coordinator::{Identity, Participant};
use crate::{Versions, codes};

const ABORTABLE_SINCE: i16 = 11;
const ADDS_PARTITION_SINCE: i16 = 12;

impl Handler for ProduceRequest {
    fn subject(&self, call: &Call<'_>) -> Subject {
        let state = call.shared.state();
        let mut subject = Subject::default();
        for topic in &self.topic_data {
            let name = state.topics.label(&TopicKey::new(&topic.name, topic.topic_id));
            topic.partition_data.iter().for_each(|data| subject.add_partition(&name, data.index));
        }
        subject
    }

    async fn handle(self, call: &Call<'_>) -> ProduceResponse {
        let topics = self.topic_data.iter().map(|topic| {
            let key = TopicKey::new(&topic.name, topic.topic_id);
            let partitions = topic.partition_data.iter().map(|data| {
                let result = match self.acks {
                    -1..=1 => write(
                        call,
                        self.transactional_id.as_ref().map(|id| id.as_str()),
                        &key,
                        data,
                    ),
                    _ => Err(codes::INVALID_REQUIRED_ACKS),
                };
                let failure = PartitionProduceResponse::default().with_base_offset(-1);
                result.unwrap_or_else(|code| failure.with_error_code(code)).with_index(data.index)
            });
            TopicProduceResponse::default()
                .with_name(topic.name.clone())
                .with_topic_id(topic.topic_id)
                .with_partition_responses(partitions.collect())
        });
        ProduceResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_responses(topics.collect())
    }

    fn wants_response(&self) -> bool {
        self.acks != 0
    }

    fn has_failed(response: &ProduceResponse) -> bool {
        let mut partitions = response.responses.iter().flat_map(|topic| &topic.partition_responses);
        partitions.any(|partition| partition.error_code != codes::NONE)
    }
}

fn write(
    call: &Call<'_>,
    transactional_id: Option<&str>,
    key: &TopicKey,
    data: &PartitionProduceData,
) -> Result<PartitionProduceResponse, i16> {
    // Outside the lock, since it decompresses.
    let batch = validate(data.records.as_deref().unwrap_or_default());
    call.shared.change(|state| {
        let topic = state.topics.name(key)?.to_owned();
        call.check_partition(&topic, data.index)?;
        let max_len = state.topics.get(&topic)?.max_message_bytes();
        state.topics.partition(&topic, data.index)?.check_leader(call.broker, NO_EPOCH)?;
        let batch = batch?;
        if batch.header.is_transactional() {
            let Producer { id, epoch, .. } = batch.header.producer;
            let name = transactional_id.ok_or(codes::TRANSACTIONAL_ID_AUTHORIZATION_FAILED)?;
            let dialect = Dialect {
                knows_abortable: call.version >= ABORTABLE_SINCE,
                adds_implicitly: call.version >= ADDS_PARTITION_SINCE,
            };
            let partition = Participant::Partition(topic.clone(), data.index);
            admit_write(state, name, Identity { id, epoch }, partition, dialect)?;
        }
        if batch.len() > max_len {
            return Err(codes::MESSAGE_TOO_LARGE);
        }
        let partition = state.topics.partition_mut(&topic, data.index)?;
        let Producer { id, first_sequence, .. } = batch.header.producer;
        // Since Kafka 2.5, a producer that a partition does not know may begin with any sequence.
        let must_begin_at_zero = call.shared.versions == Versions::Kafka21;
        if must_begin_at_zero && first_sequence > 0 && !partition.log.producers.knows(id) {
            return Err(codes::UNKNOWN_PRODUCER_ID);
        }
        let written_before = partition.log.producers.check(&batch.header, call.broker)?;
        let base_offset = written_before.unwrap_or_else(|| partition.append([batch]).start);
        Ok(PartitionProduceResponse::default()
            .with_base_offset(base_offset)
            .with_log_start_offset(partition.log.start()))
    })
}

fn validate(bytes: &[u8]) -> Result<Batch, i16> {
    let batches = Batch::split(bytes).ok_or(codes::CORRUPT_MESSAGE)?;
    let [batch] = <[Batch; 1]>::try_from(batches).map_err(|_| codes::INVALID_RECORD)?;
    if batch.is_legacy() || batch.header.is_control() {
        return Err(codes::INVALID_RECORD);
    }
    if !batch.is_intact() {
        return Err(codes::CORRUPT_MESSAGE);
    }
    let offsets =
        batch.records().ok_or(codes::INVALID_RECORD)?.into_iter().map(|(offset, _)| offset);
    if offsets.eq(0..batch.next_offset()) { Ok(batch) } else { Err(codes::INVALID_RECORD) }
}
