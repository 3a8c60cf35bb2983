//! ListGroups, DescribeGroups, ConsumerGroupDescribe, DeleteGroups, OffsetDelete, and OffsetFetch
//! for many groups.

use std::sync::Arc;

use bytes::Bytes;

use crate::messages::TopicOutcomes;
use crate::{DecodeError, ErrorCode, Field, Reader, Throttle, TopicId, Writer};

structures! {
    pub struct ListGroupsRequest {
        states_filter: Vec<String> [4..],
        types_filter: Vec<String> [5..],
    }

    pub struct ListGroupsResponse {
        throttle: Throttle<2> [1..],
        error: Option<ErrorCode>,
        groups: Vec<ListedGroup>,
    }
    pub struct ListedGroup {
        group_id: String,
        protocol_type: String,
        state: String [4..],
        group_type: String [5..],
    }
}
request!(ListGroups: ListGroupsRequest => ListGroupsResponse, 0..=5,
    needs version 5 if |request| !request.types_filter.is_empty(),
    needs version 4 if |request| !request.states_filter.is_empty());

structures! {
    pub struct DescribeGroupsRequest {
        groups: Vec<String>,
        include_authorized_operations: bool [3..],
    }

    pub struct DescribeGroupsResponse { throttle: Throttle<2> [1..], groups: Vec<ClassicGroup> }
    pub struct ClassicGroup {
        error: Option<ErrorCode>,
        message: Option<String> [6..],
        group_id: String,
        state: String,
        protocol_type: String,
        /// For a group of consumers, the name of its assignor.
        protocol_data: String,
        members: Vec<ClassicMember>,
        authorized_operations: i32 [3..],
    }
    pub struct ClassicMember {
        member_id: String,
        instance_id: Option<String> [4..],
        client_id: String,
        host: String,
        metadata: Bytes,
        assignment: Bytes,
    }
}
request!(DescribeGroups: DescribeGroupsRequest => DescribeGroupsResponse, 0..=6);

structures! {
    pub struct ConsumerGroupDescribeRequest {
        group_ids: Vec<String>,
        include_authorized_operations: bool,
    }

    pub struct ConsumerGroupDescribeResponse { throttle: Throttle<0>, groups: Vec<ConsumerGroup> }
    pub struct ConsumerGroup {
        error: Option<ErrorCode>,
        message: Option<String>,
        group_id: String,
        state: String,
        group_epoch: i32,
        assignment_epoch: i32,
        assignor: String,
        members: Vec<ConsumerMember>,
        authorized_operations: i32,
    }
    pub struct ConsumerMember {
        member_id: String,
        instance_id: Option<String>,
        rack: Option<String>,
        member_epoch: i32,
        client_id: String,
        host: String,
        subscribed_topic_names: Vec<String>,
        subscribed_topic_regex: Option<String>,
        assignment: MemberAssignment,
        target_assignment: MemberAssignment,
        member_type: MemberType [1..],
    }
    pub struct MemberAssignment { topic_partitions: Vec<AssignedTopic> }
    pub struct AssignedTopic { id: Option<TopicId>, name: Arc<str>, partitions: Vec<i32> }
}
request!(ConsumerGroupDescribe:
    ConsumerGroupDescribeRequest => ConsumerGroupDescribeResponse, 0..=1);

/// The protocol that one member of a KIP-848 group speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MemberType(pub i8);

impl MemberType {
    pub const CLASSIC: Self = Self(0);
    pub const CONSUMER: Self = Self(1);
}

/// A version without the field does not tell, which is not the same as zero.
impl Default for MemberType {
    fn default() -> Self {
        Self(-1)
    }
}

impl Field for MemberType {
    fn write(&self, w: &mut Writer) {
        w.i8(self.0);
    }

    fn read(r: &mut Reader<'_>) -> Result<Self, DecodeError> {
        r.i8().map(Self)
    }
}

structures! {
    pub struct DeleteGroupsRequest { groups: Vec<String> }

    pub struct DeleteGroupsResponse { throttle: Throttle<1>, results: Vec<DeletedGroup> }
    pub struct DeletedGroup { group_id: String, error: Option<ErrorCode> }
}
request!(DeleteGroups: DeleteGroupsRequest => DeleteGroupsResponse, 0..=2);

structures! {
    pub struct OffsetDeleteRequest { group_id: String, topics: Vec<OffsetDeleteTopic> }
    pub struct OffsetDeleteTopic { name: Arc<str>, partitions: Vec<OffsetDeletePartition> }
    pub struct OffsetDeletePartition { partition: i32 }

    pub struct OffsetDeleteResponse {
        error: Option<ErrorCode>,
        throttle: Throttle<0>,
        topics: Vec<TopicOutcomes>,
    }
}
request!(OffsetDelete: OffsetDeleteRequest => OffsetDeleteResponse, 0..=0);

structures! {
    /// The form for many groups. One group's offsets are read with
    /// [`offset_fetch`](crate::messages::offset_fetch), which has every version.
    pub struct OffsetFetchRequest { groups: Vec<OffsetFetchGroup>, require_stable: bool }
    pub struct OffsetFetchGroup {
        group_id: String,
        member_id: Option<String> [9..],
        member_epoch: Option<i32> [9..],
        /// `None` asks for every partition in which the group has committed.
        topics: Option<Vec<OffsetFetchTopic>>,
    }
    pub struct OffsetFetchTopic { name: Arc<str>, partition_indexes: Vec<i32> }

    pub struct OffsetFetchResponse { throttle: Throttle<4>, groups: Vec<FetchedGroup> }
    pub struct FetchedGroup {
        group_id: String,
        topics: Vec<FetchedGroupTopic>,
        error: Option<ErrorCode>,
    }
    pub struct FetchedGroupTopic { name: Arc<str>, partitions: Vec<FetchedGroupPartition> }
    pub struct FetchedGroupPartition {
        partition: i32,
        offset: Option<i64>,
        leader_epoch: Option<i32>,
        metadata: Option<String>,
        error: Option<ErrorCode>,
    }
}
request!(OffsetFetch: OffsetFetchRequest => OffsetFetchResponse, 8..=9);
