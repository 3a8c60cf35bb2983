//! ConsumerGroupHeartbeat: the whole of the group protocol of KIP-848.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::{ErrorCode, Throttle, TopicId};

/// Partitions by topic id and number.
pub type PartitionIds = BTreeSet<(TopicId, i32)>;

/// The member epochs that have a meaning of their own.
pub const JOIN: i32 = 0;
pub const LEAVE: i32 = -1;
/// A static member's partitions wait for it until its session ends.
pub const LEAVE_FOR_NOW: i32 = -2;

structures! {
    /// A field that is `None` is as it was in the last heartbeat.
    pub struct ConsumerGroupHeartbeatRequest {
        group: Arc<str>,
        member_id: String,
        epoch: i32,
        instance_id: Option<String>,
        rack: Option<String>,
        rebalance_timeout: Option<Duration>,
        topic_names: Option<Vec<Arc<str>>>,
        topic_regex: Option<String> [1..],
        assignor: Option<String>,
        /// What the member owns.
        topic_partitions: Option<Vec<TopicPartitions>>,
    }
    pub struct TopicPartitions { topic_id: Option<TopicId>, partitions: Vec<i32> }

    pub struct ConsumerGroupHeartbeatResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        error_message: Option<String>,
        member_id: Option<String>,
        epoch: i32,
        interval: Duration,
        /// All that the member should own, or `None` if that has not changed.
        assignment: Option<Assignment>,
    }
    pub struct Assignment { topic_partitions: Vec<TopicPartitions> }
}
request!(ConsumerGroupHeartbeat:
    ConsumerGroupHeartbeatRequest => ConsumerGroupHeartbeatResponse, 0..=1,
    needs version 1 if |request| request.topic_regex.is_some());

impl TopicPartitions {
    pub fn group(partitions: &PartitionIds) -> Vec<Self> {
        let of_one_topic = |all: &[&(TopicId, i32)]| Self {
            topic_id: Some(all[0].0),
            partitions: all.iter().map(|(_, partition)| *partition).collect(),
        };
        Vec::from_iter(partitions).chunk_by(|a, b| a.0 == b.0).map(of_one_topic).collect()
    }
}

impl Assignment {
    /// It is `None` if a topic has no id, which no sound coordinator sends.
    pub fn partition_ids(self) -> Option<PartitionIds> {
        let mut ids = PartitionIds::new();
        for TopicPartitions { topic_id, partitions } in self.topic_partitions {
            let topic_id = topic_id?;
            ids.extend(partitions.into_iter().map(|partition| (topic_id, partition)));
        }
        Some(ids)
    }
}
