//! CreateTopics, DeleteTopics, CreatePartitions, DeleteRecords and DescribeTopicPartitions.

use std::sync::Arc;
use std::time::Duration;

use crate::{ErrorCode, Secret, Throttle, TopicId};

structures! {
    pub struct CreateTopicsRequest {
        topics: Vec<CreatableTopic>,
        timeout: Duration,
        validate_only: bool,
    }
    pub struct CreatableTopic {
        name: String,
        num_partitions: Option<i32>,
        replication_factor: Option<i16>,
        assignments: Vec<ReplicaAssignment>,
        configs: Vec<CreatableConfig>,
    }
    pub struct ReplicaAssignment { partition: i32, broker_ids: Vec<i32> }
    pub struct CreatableConfig { name: String, value: Secret<String> }

    pub struct CreateTopicsResponse { throttle: Throttle<3>, topics: Vec<CreatedTopic> }
    pub struct CreatedTopic {
        name: String,
        id: Option<TopicId> [7..],
        error: Option<ErrorCode>,
        message: Option<String>,
        num_partitions: Option<i32> [5..],
        replication_factor: Option<i16> [5..],
        configs: Vec<CreatedConfig> [5..],
    }
    pub struct CreatedConfig {
        name: String,
        value: Secret<Option<String>>,
        read_only: bool,
        source: i8,
        is_sensitive: bool,
    }
}
request!(CreateTopics: CreateTopicsRequest => CreateTopicsResponse, 2..=7,
    needs version 4 if |request| request.topics.iter().any(CreatableTopic::uses_defaults),
    held for |request| request.timeout);

impl CreatableTopic {
    /// Whether it leaves anything to the broker (KIP-464).
    pub fn uses_defaults(&self) -> bool {
        self.assignments.is_empty() && self.num_partitions.and(self.replication_factor).is_none()
    }
}

structures! {
    pub struct DeleteTopicsRequest {
        topics: Vec<DeletableTopic> [6..],
        topic_names: Vec<String> [0..=5],
        timeout: Duration,
    }
    /// It has either a name or an id.
    pub struct DeletableTopic { name: Option<String>, id: Option<TopicId> }

    pub struct DeleteTopicsResponse { throttle: Throttle<2>, responses: Vec<DeletedTopic> }
    pub struct DeletedTopic {
        name: Option<String>,
        id: Option<TopicId> [6..],
        error: Option<ErrorCode>,
        message: Option<String> [5..],
    }
}
request!(DeleteTopics: DeleteTopicsRequest => DeleteTopicsResponse, 1..=6,
    needs version 6 if |request| !request.topics.is_empty(),
    stops at version 5 if |request| !request.topic_names.is_empty(),
    held for |request| request.timeout);

structures! {
    pub struct CreatePartitionsRequest {
        topics: Vec<GrowingTopic>,
        timeout: Duration,
        validate_only: bool,
    }
    pub struct GrowingTopic { name: String, count: i32, assignments: Option<Vec<Replicas>> }
    pub struct Replicas { broker_ids: Vec<i32> }

    pub struct CreatePartitionsResponse { throttle: Throttle<1>, results: Vec<GrownTopic> }
    pub struct GrownTopic { name: String, error: Option<ErrorCode>, message: Option<String> }
}
request!(CreatePartitions: CreatePartitionsRequest => CreatePartitionsResponse, 0..=3,
    held for |request| request.timeout);

structures! {
    pub struct DeleteRecordsRequest { topics: Vec<DeleteRecordsTopic>, timeout: Duration }
    pub struct DeleteRecordsTopic { name: Arc<str>, partitions: Vec<DeleteRecordsPartition> }
    pub struct DeleteRecordsPartition { partition: i32, offset: i64 }

    pub struct DeleteRecordsResponse { throttle: Throttle<1>, topics: Vec<TrimmedTopic> }
    pub struct TrimmedTopic { name: Arc<str>, partitions: Vec<TrimmedPartition> }
    pub struct TrimmedPartition { partition: i32, low_watermark: i64, error: Option<ErrorCode> }
}
request!(DeleteRecords: DeleteRecordsRequest => DeleteRecordsResponse, 0..=2,
    held for |request| request.timeout);

structures! {
    pub struct DescribeTopicPartitionsRequest {
        topics: Vec<TopicName>,
        response_partition_limit: i32,
        cursor: Option<Cursor>,
    }
    pub struct TopicName { name: String }
    /// Where an answer that was cut short goes on.
    pub struct Cursor { topic_name: String, partition: i32 }

    pub struct DescribeTopicPartitionsResponse {
        throttle: Throttle<0>,
        topics: Vec<DescribedTopic>,
        next_cursor: Option<Cursor>,
    }
    pub struct DescribedTopic {
        error: Option<ErrorCode>,
        name: Option<String>,
        id: Option<TopicId>,
        internal: bool,
        partitions: Vec<DescribedPartition>,
        authorized_operations: i32,
    }
    pub struct DescribedPartition {
        error: Option<ErrorCode>,
        partition: i32,
        leader: Option<i32>,
        leader_epoch: Option<i32>,
        replica_nodes: Vec<i32>,
        isr_nodes: Vec<i32>,
        eligible_leader_replicas: Option<Vec<i32>>,
        last_known_elr: Option<Vec<i32>>,
        offline_replicas: Vec<i32>,
    }
}
request!(DescribeTopicPartitions:
    DescribeTopicPartitionsRequest => DescribeTopicPartitionsResponse, 0..=0);
