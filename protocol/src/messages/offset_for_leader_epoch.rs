//! OffsetForLeaderEpoch: where an epoch ends in the leader's log (KIP-320).

use std::ops::RangeInclusive;

use kafka_protocol::messages as theirs;
use theirs::offset_for_leader_epoch_request::{OffsetForLeaderPartition, OffsetForLeaderTopic};

use super::{CLIENT_REPLICA_ID, text};
use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, Topic, Writer};

#[derive(Debug, Clone)]
pub struct OffsetForLeaderEpochRequest {
    pub topics: Vec<Topic<EpochQuery>>,
}

#[derive(Debug, Clone)]
pub struct EpochQuery {
    pub partition: i32,
    pub current_leader_epoch: Option<i32>,
    pub epoch: i32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EpochEnd {
    pub error: Option<ErrorCode>,
    pub partition: i32,
    /// The newest epoch in the log that is not newer than the one asked about.
    pub epoch: Option<i32>,
    pub end_offset: Option<i64>,
}

impl Request for OffsetForLeaderEpochRequest {
    const KEY: ApiKey = ApiKey::OffsetForLeaderEpoch;
    type Response = Vec<Topic<EpochEnd>>;

    /// Before version 3 it needs a broker's permissions.
    fn versions(&self) -> RangeInclusive<i16> {
        3..=4
    }

    fn encode(&self, w: &mut Writer) {
        let partition = |query: &EpochQuery| {
            OffsetForLeaderPartition::default()
                .with_partition(query.partition)
                .with_current_leader_epoch(query.current_leader_epoch.unwrap_or(-1))
                .with_leader_epoch(query.epoch)
        };
        let topic = |topic: &Topic<EpochQuery>| {
            OffsetForLeaderTopic::default()
                .with_topic(text(&topic.name).into())
                .with_partitions(topic.partitions.iter().map(partition).collect())
        };
        let request = theirs::OffsetForLeaderEpochRequest::default()
            .with_replica_id(CLIENT_REPLICA_ID.into())
            .with_topics(self.topics.iter().map(topic).collect());
        w.message(&request);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(2, 2)?;
        r.topics(|r| {
            Ok(EpochEnd {
                error: r.error()?,
                partition: r.i32()?,
                epoch: r.optional_i32()?,
                end_offset: r.optional_i64()?,
            })
        })
    }
}
