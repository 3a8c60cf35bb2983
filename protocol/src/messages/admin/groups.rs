//! ListGroups, DescribeGroups, ConsumerGroupDescribe, DeleteGroups and OffsetDelete.

use std::sync::Arc;

use bytes::Bytes;

use crate::messages::TopicOutcomes;
use crate::{ErrorCode, Throttle, TopicId};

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
request!(ListGroups: ListGroupsRequest => ListGroupsResponse, 0..=5);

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
        member_type: i8 [1..],
    }
    pub struct MemberAssignment { topic_partitions: Vec<AssignedTopic> }
    pub struct AssignedTopic { id: Option<TopicId>, name: Arc<str>, partitions: Vec<i32> }
}
request!(ConsumerGroupDescribe:
    ConsumerGroupDescribeRequest => ConsumerGroupDescribeResponse, 0..=1);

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
