//! The classic group protocol: JoinGroup, SyncGroup, Heartbeat and LeaveGroup.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::Member;
use crate::{ErrorCode, Throttle};

/// The protocol type of a group of consumers.
pub const CONSUMER_PROTOCOL: &str = "consumer";

structures! {
    pub struct JoinGroupRequest {
        group: Arc<str>,
        session_timeout: Duration,
        rebalance_timeout: Duration,
        /// Empty until the coordinator has given one.
        member_id: String,
        instance_id: Option<String> [5..],
        protocol_type: String,
        /// The assignors, the most wanted first.
        protocols: Vec<OfferedProtocol>,
        reason: Option<String> [8..],
    }
    pub struct OfferedProtocol { name: String, metadata: Bytes }

    pub struct JoinGroupResponse {
        throttle: Throttle<3> [2..],
        error: Option<ErrorCode>,
        generation: i32,
        protocol_type: Option<String> [7..],
        protocol_name: String,
        leader: String,
        /// A static leader that has come back keeps the group's assignment as it is (KIP-814).
        skip_assignment: bool [9..],
        member_id: String,
        /// Empty for all but the leader.
        members: Vec<JoinedMember>,
    }
    pub struct JoinedMember {
        member_id: String,
        instance_id: Option<String> [5..],
        /// A consumer's subscription.
        metadata: Bytes,
    }
}
request!(JoinGroup: JoinGroupRequest => JoinGroupResponse, 1..=9,
    needs version 5 if |request| request.instance_id.is_some(),
    held for |request| request.rebalance_timeout);

impl JoinGroupRequest {
    /// Before KIP-394, each join without an id adds a member to the group.
    pub fn is_repeatable_in(&self, version: i16) -> bool {
        version >= 4 || !self.member_id.is_empty()
    }
}

structures! {
    pub struct SyncGroupRequest {
        group: Arc<str>,
        generation: i32,
        member_id: String,
        instance_id: Option<String> [3..],
        protocol_type: Option<String> [5..],
        protocol_name: Option<String> [5..],
        /// Empty from all but the leader.
        assignments: Vec<GivenAssignment>,
    }
    pub struct GivenAssignment { member_id: String, assignment: Bytes }

    pub struct SyncGroupResponse {
        throttle: Throttle<2> [1..],
        error: Option<ErrorCode>,
        protocol_type: Option<String> [5..],
        protocol_name: Option<String> [5..],
        assignment: Bytes,
    }
}
request!(SyncGroup: SyncGroupRequest => SyncGroupResponse, 0..=5,
    needs version 3 if |request| request.instance_id.is_some());

structures! {
    pub struct HeartbeatRequest {
        group: Arc<str>,
        generation: i32,
        member_id: String,
        instance_id: Option<String> [3..],
    }

    pub struct HeartbeatResponse { throttle: Throttle<2> [1..], error: Option<ErrorCode> }
}
request!(Heartbeat: HeartbeatRequest => HeartbeatResponse, 0..=4,
    needs version 3 if |request| request.instance_id.is_some());

impl HeartbeatRequest {
    pub fn of(group: &Arc<str>, Member { id, instance_id, generation }: Member<'_>) -> Self {
        let (member_id, instance_id) = (id.to_owned(), instance_id.map(str::to_owned));
        Self { group: group.clone(), generation, member_id, instance_id }
    }
}

structures! {
    pub struct LeaveGroupRequest {
        group: Arc<str>,
        member_id: String [0..=2],
        members: Vec<LeavingMember> [3..],
    }
    pub struct LeavingMember {
        member_id: String,
        instance_id: Option<String>,
        reason: Option<String> [5..],
    }

    pub struct LeaveGroupResponse {
        throttle: Throttle<2> [1..],
        error: Option<ErrorCode>,
        members: Vec<DepartedMember> [3..],
    }
    pub struct DepartedMember {
        member_id: String,
        instance_id: Option<String>,
        error: Option<ErrorCode>,
    }
}
request!(LeaveGroup: LeaveGroupRequest => LeaveGroupResponse, 0..=5);
