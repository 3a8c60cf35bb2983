//! Producer ids and transactions.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use super::PartitionOutcome;
use crate::{DecodeError, ErrorCode, Field, Reader, Throttle, TopicId, Writer};

/// A producer id and its epoch. In Kafka's schemas these are two fields, one after the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    pub producer_id: i64,
    pub epoch: i16,
}

impl Field for Option<Identity> {
    fn write(&self, w: &mut Writer) {
        self.map(|identity| identity.producer_id).write(w);
        self.map(|identity| identity.epoch).write(w);
    }

    fn read(r: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let both = r.optional_i64()?.zip(Field::read(r)?);
        Ok(both.map(|(producer_id, epoch)| Identity { producer_id, epoch }))
    }
}

/// The versions of EndTxn and TxnOffsetCommit, by which a broker knows the producer's protocol.
pub fn versions_of_protocol(kip_890: bool) -> RangeInclusive<i16> {
    if kip_890 { 5..=i16::MAX } else { 0..=4 }
}

structures! {
    pub struct InitProducerIdRequest {
        transactional_id: Option<String>,
        transaction_timeout: Duration,
        /// Asks for the next epoch only if this one is still current (KIP-360).
        producer: Option<Identity> [3..],
    }

    pub struct InitProducerIdResponse {
        throttle: Throttle<1>,
        error: Option<ErrorCode>,
        producer: Option<Identity>,
    }
}
request!(InitProducerId: InitProducerIdRequest => InitProducerIdResponse, 0..=5);

structures! {
    pub struct AddPartitionsToTxnRequest {
        transactional_id: Arc<str>,
        producer: Option<Identity>,
        topics: Vec<AddableTopic>,
    }
    pub struct AddableTopic { name: Arc<str>, partitions: Vec<i32> }

    pub struct AddPartitionsToTxnResponse { throttle: Throttle<1>, results: Vec<AddedTopic> }
    pub struct AddedTopic { name: Arc<str>, results: Vec<PartitionOutcome> }
}
// Later versions are for brokers.
request!(AddPartitionsToTxn: AddPartitionsToTxnRequest => AddPartitionsToTxnResponse, 0..=3);

structures! {
    pub struct AddOffsetsToTxnRequest {
        transactional_id: Arc<str>,
        producer: Option<Identity>,
        group: Arc<str>,
    }

    pub struct AddOffsetsToTxnResponse { throttle: Throttle<1>, error: Option<ErrorCode> }
}
request!(AddOffsetsToTxn: AddOffsetsToTxnRequest => AddOffsetsToTxnResponse, 0..=4);

/// From this version on, TxnOffsetCommit names topics by their ids (KIP-1319).
pub const FIRST_OFFSET_COMMIT_WITH_TOPIC_IDS: i16 = 6;
/// From this version on, InitProducerId is refused if its producer has been fenced (KIP-360).
pub const FIRST_INIT_WITH_PRODUCER: i16 = 3;

structures! {
    pub struct TxnOffsetCommitRequest {
        transactional_id: Arc<str>,
        group: Arc<str>,
        producer: Option<Identity>,
        generation: Option<i32> [3..],
        member_id: String [3..],
        instance_id: Option<String> [3..],
        topics: Vec<TxnTopicOffsets>,
    }
    pub struct TxnTopicOffsets {
        name: Arc<str> [0..=5],
        topic_id: Option<TopicId> [6..],
        partitions: Vec<TxnOffset>,
    }
    pub struct TxnOffset {
        partition: i32,
        offset: i64,
        leader_epoch: Option<i32> [2..],
        metadata: String,
    }

    pub struct TxnOffsetCommitResponse { throttle: Throttle<1>, topics: Vec<TxnTopicOutcomes> }
    pub struct TxnTopicOutcomes {
        name: Arc<str> [0..=5],
        topic_id: Option<TopicId> [6..],
        partitions: Vec<PartitionOutcome>,
    }
}
// Before version 3 a group cannot refuse a member that it has dropped (KIP-447).
request!(TxnOffsetCommit: TxnOffsetCommitRequest => TxnOffsetCommitResponse, 0..=6,
    needs version 3 if |request| request.generation.is_some(),
    stops at version 5 if |request| request.topics.iter().any(|topic| topic.topic_id.is_none()));

structures! {
    pub struct EndTxnRequest {
        transactional_id: Arc<str>,
        producer: Option<Identity>,
        committed: bool,
    }

    pub struct EndTxnResponse {
        throttle: Throttle<1>,
        error: Option<ErrorCode>,
        /// Under KIP-890, the identity for the next transaction.
        producer: Option<Identity> [5..],
    }
}
request!(EndTxn: EndTxnRequest => EndTxnResponse, 0..=5);
