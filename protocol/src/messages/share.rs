//! What a member of a share group sends (KIP-932): heartbeats, fetches and acknowledgements.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::Endpoint;
use super::consumer_group_heartbeat::{Assignment, TopicPartitions};
use crate::{ErrorCode, Throttle, TopicId};

/// The session epochs that have a meaning of their own.
pub const OPEN_SESSION: i32 = 0;
pub const CLOSE_SESSION: i32 = -1;

/// The first version that can limit a fetch exactly (KIP-1206) and renew locks (KIP-1222).
pub const FIRST_VERSION_WITH_RENEWAL: i16 = 2;

/// What an acknowledgement says of an offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AcknowledgeType {
    /// The offset holds no record for the application.
    Gap = 0,
    Accept = 1,
    Release = 2,
    Reject = 3,
    Renew = 4,
}

structures! {
    pub struct ShareGroupHeartbeatRequest {
        group: Arc<str>,
        member_id: String,
        epoch: i32,
        rack: Option<String>,
        /// `None` if they are as in the last heartbeat.
        topic_names: Option<Vec<Arc<str>>>,
    }
    pub struct ShareGroupHeartbeatResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        error_message: Option<String>,
        member_id: Option<String>,
        epoch: i32,
        interval: Duration,
        /// `None` if it has not changed.
        assignment: Option<Assignment>,
    }
}
request!(ShareGroupHeartbeat: ShareGroupHeartbeatRequest => ShareGroupHeartbeatResponse, 1..=1);

structures! {
    pub struct ShareFetchRequest {
        group: Arc<str>,
        member_id: Arc<str>,
        session_epoch: i32,
        max_wait: Duration,
        min_bytes: i32,
        max_bytes: i32,
        max_records: i32,
        batch_size: i32,
        /// 0 rounds `max_records` up to whole batches, and 1 does not. Version 1 always rounds.
        acquire_mode: i8 [2..],
        is_renew_ack: bool [2..],
        /// Each partition that is named here joins the session.
        topics: Vec<AcknowledgedTopic>,
        forgotten: Vec<TopicPartitions>,
    }
    pub struct AcknowledgedTopic {
        topic_id: Option<TopicId>,
        partitions: Vec<AcknowledgedPartition>,
    }
    /// The batches ascend, and do not overlap.
    pub struct AcknowledgedPartition { partition: i32, batches: Vec<AcknowledgementBatch> }
    /// It has one [`AcknowledgeType`] for all its offsets, or one for each.
    pub struct AcknowledgementBatch { first_offset: i64, last_offset: i64, types: Vec<i8> }

    pub struct ShareFetchResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        error_message: Option<String>,
        lock_timeout: Duration,
        responses: Vec<ShareFetchedTopic>,
        endpoints: Vec<Endpoint>,
    }
    pub struct ShareFetchedTopic {
        topic_id: Option<TopicId>,
        partitions: Vec<ShareFetchedPartition>,
    }
    pub struct ShareFetchedPartition {
        partition: i32,
        error: Option<ErrorCode>,
        error_message: Option<String>,
        acknowledge_error: Option<ErrorCode>,
        acknowledge_error_message: Option<String>,
        current_leader: CurrentLeader,
        /// Whole batches, which may hold more records than were acquired.
        records: Bytes,
        acquired: Vec<AcquiredRecords>,
    }
    /// It means something only beside an error that says that the leader has moved.
    pub struct CurrentLeader { leader_id: Option<i32>, leader_epoch: Option<i32> }
    pub struct AcquiredRecords { first_offset: i64, last_offset: i64, delivery_count: i16 }
}
request!(ShareFetch: ShareFetchRequest => ShareFetchResponse, 1..=2,
    held for |request| request.max_wait);

structures! {
    pub struct ShareAcknowledgeRequest {
        group: Arc<str>,
        member_id: Arc<str>,
        session_epoch: i32,
        is_renew_ack: bool [2..],
        topics: Vec<AcknowledgedTopic>,
    }
    pub struct ShareAcknowledgeResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        error_message: Option<String>,
        lock_timeout: Duration [2..],
        responses: Vec<ShareAcknowledgedTopic>,
        endpoints: Vec<Endpoint>,
    }
    pub struct ShareAcknowledgedTopic {
        topic_id: Option<TopicId>,
        partitions: Vec<ShareAcknowledgedPartition>,
    }
    pub struct ShareAcknowledgedPartition {
        partition: i32,
        error: Option<ErrorCode>,
        error_message: Option<String>,
        current_leader: CurrentLeader,
    }
}
request!(ShareAcknowledge: ShareAcknowledgeRequest => ShareAcknowledgeResponse, 1..=2,
    needs version 2 if |request| request.is_renew_ack);
