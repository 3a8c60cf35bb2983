//! ConsumerGroupHeartbeat: the whole of the group protocol of KIP-848.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use crate::writer::saturating_millis;
use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, TopicId, Writer};

/// Partitions by topic id and number.
pub type PartitionIds = BTreeSet<(TopicId, i32)>;

/// A field that is `None` is as it was in the last heartbeat.
#[derive(Debug, Clone)]
pub struct ConsumerGroupHeartbeatRequest<'a> {
    pub group: &'a str,
    pub member_id: &'a str,
    pub epoch: Epoch,
    pub instance_id: Option<&'a str>,
    pub rack: Option<&'a str>,
    pub rebalance_timeout: Option<Duration>,
    pub topics: Option<Vec<Arc<str>>>,
    pub pattern: Option<&'a str>,
    pub assignor: Option<&'a str>,
    pub owned: Option<&'a PartitionIds>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Epoch {
    Join,
    Current(i32),
    Leave,
    /// A static member's partitions wait for it until its session ends.
    LeaveForNow,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConsumerGroupHeartbeatResponse {
    pub error: Option<ErrorCode>,
    pub error_message: Option<String>,
    pub member_id: Option<String>,
    pub epoch: i32,
    pub interval: Duration,
    /// All that the member should own, or `None` if that has not changed.
    pub assignment: Option<PartitionIds>,
}

impl Request for ConsumerGroupHeartbeatRequest<'_> {
    const KEY: ApiKey = ApiKey::ConsumerGroupHeartbeat;
    type Response = ConsumerGroupHeartbeatResponse;

    fn versions(&self) -> RangeInclusive<i16> {
        if self.pattern.is_some() { 1..=1 } else { 0..=1 }
    }

    fn encode(&self, w: &mut Writer) {
        w.str(self.group);
        w.str(self.member_id);
        w.i32(match self.epoch {
            Epoch::Join => 0,
            Epoch::Current(epoch) => epoch,
            Epoch::Leave => -1,
            Epoch::LeaveForNow => -2,
        });
        w.nullable_str(self.instance_id);
        w.nullable_str(self.rack);
        w.optional_i32(self.rebalance_timeout.map(saturating_millis));
        match &self.topics {
            Some(topics) => w.array(topics, |w, topic| w.str(topic)),
            None => w.length(None),
        }
        w.since(1, |w| w.nullable_str(self.pattern));
        w.nullable_str(self.assignor);
        match self.owned.map(Vec::from_iter) {
            Some(owned) => {
                w.structs(&Vec::from_iter(owned.chunk_by(|a, b| a.0 == b.0)), |w, topic| {
                    w.topic_id(Some(topic[0].0));
                    w.array(topic, |w, (_, partition)| w.i32(*partition));
                })
            }
            None => w.length(None),
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(0, 0)?;
        Ok(ConsumerGroupHeartbeatResponse {
            error: r.error()?,
            error_message: r.nullable_string()?,
            member_id: r.nullable_string()?,
            epoch: r.i32()?,
            interval: Duration::from_millis(r.i32()?.try_into().unwrap_or(0)),
            assignment: if r.i8()? < 0 { None } else { Some(assignment(r)?) },
        })
    }
}

fn assignment(r: &mut Reader<'_>) -> Result<PartitionIds, DecodeError> {
    let topics = r.structs(|r| {
        let id = r.topic_id()?.ok_or(DecodeError::Invalid("an assigned topic without an id"))?;
        Ok(r.array(Reader::i32)?.into_iter().map(move |partition| (id, partition)))
    })?;
    Ok(topics.into_iter().flatten().collect())
}
