//! ShareGroupDescribe, and the requests about a share group's offsets.

use std::sync::Arc;

use super::MemberAssignment;
use crate::{ErrorCode, Throttle, TopicId};

structures! {
    pub struct ShareGroupDescribeRequest {
        group_ids: Vec<String>,
        include_authorized_operations: bool,
    }

    pub struct ShareGroupDescribeResponse { throttle: Throttle<0>, groups: Vec<ShareGroup> }
    pub struct ShareGroup {
        error: Option<ErrorCode>,
        message: Option<String>,
        group_id: String,
        state: String,
        group_epoch: i32,
        assignment_epoch: i32,
        assignor: String,
        members: Vec<ShareMember>,
        authorized_operations: i32,
    }
    pub struct ShareMember {
        member_id: String,
        rack: Option<String>,
        member_epoch: i32,
        client_id: String,
        host: String,
        subscribed_topic_names: Vec<String>,
        assignment: MemberAssignment,
    }
}
request!(ShareGroupDescribe: ShareGroupDescribeRequest => ShareGroupDescribeResponse, 1..=1);

structures! {
    pub struct DescribeShareGroupOffsetsRequest { groups: Vec<ShareOffsetsQuery> }
    pub struct ShareOffsetsQuery {
        group_id: String,
        /// `None` asks for every partition that the group has been assigned or given an offset in.
        topics: Option<Vec<ShareOffsetsQueryTopic>>,
    }
    pub struct ShareOffsetsQueryTopic { name: Arc<str>, partitions: Vec<i32> }

    pub struct DescribeShareGroupOffsetsResponse {
        throttle: Throttle<0>,
        groups: Vec<ShareOffsetsGroup>,
    }
    pub struct ShareOffsetsGroup {
        group_id: String,
        topics: Vec<ShareOffsetsTopic>,
        error: Option<ErrorCode>,
        message: Option<String>,
    }
    pub struct ShareOffsetsTopic {
        name: Arc<str>,
        id: Option<TopicId>,
        partitions: Vec<ShareOffsetsPartition>,
    }
    pub struct ShareOffsetsPartition {
        partition: i32,
        start_offset: Option<i64>,
        leader_epoch: Option<i32>,
        lag: Option<i64> [1..],
        error: Option<ErrorCode>,
        message: Option<String>,
    }
}
request!(DescribeShareGroupOffsets:
    DescribeShareGroupOffsetsRequest => DescribeShareGroupOffsetsResponse, 0..=1);

structures! {
    pub struct AlterShareGroupOffsetsRequest { group_id: String, topics: Vec<NewShareOffsets> }
    pub struct NewShareOffsets { name: Arc<str>, partitions: Vec<NewShareOffset> }
    pub struct NewShareOffset { partition: i32, start_offset: i64 }

    pub struct AlterShareGroupOffsetsResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        message: Option<String>,
        responses: Vec<AlteredShareOffsets>,
    }
    pub struct AlteredShareOffsets {
        name: Arc<str>,
        id: Option<TopicId>,
        partitions: Vec<AlteredShareOffset>,
    }
    pub struct AlteredShareOffset {
        partition: i32,
        error: Option<ErrorCode>,
        message: Option<String>,
    }
}
request!(AlterShareGroupOffsets:
    AlterShareGroupOffsetsRequest => AlterShareGroupOffsetsResponse, 0..=0);

structures! {
    pub struct DeleteShareGroupOffsetsRequest {
        group_id: String,
        topics: Vec<DeletableShareOffsets>,
    }
    pub struct DeletableShareOffsets { name: String }

    pub struct DeleteShareGroupOffsetsResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        message: Option<String>,
        responses: Vec<DeletedShareOffsets>,
    }
    pub struct DeletedShareOffsets {
        name: String,
        id: Option<TopicId>,
        error: Option<ErrorCode>,
        message: Option<String>,
    }
}
request!(DeleteShareGroupOffsets:
    DeleteShareGroupOffsetsRequest => DeleteShareGroupOffsetsResponse, 0..=0);
