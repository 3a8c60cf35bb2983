//! ElectLeaders, AlterPartitionReassignments and ListPartitionReassignments.

use std::sync::Arc;
use std::time::Duration;

use crate::{ErrorCode, Throttle};

structures! {
    pub struct ElectLeadersRequest {
        /// Zero elects the preferred replica, and one any replica that is alive.
        election_type: i8 [1..],
        /// `None` asks for every partition.
        topic_partitions: Option<Vec<ElectableTopic>>,
        timeout: Duration,
    }
    pub struct ElectableTopic { topic: Arc<str>, partitions: Vec<i32> }

    pub struct ElectLeadersResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode> [1..],
        results: Vec<TopicElections>,
    }
    pub struct TopicElections { topic: Arc<str>, partition_result: Vec<PartitionAnswer> }
    pub struct PartitionAnswer { partition: i32, error: Option<ErrorCode>, message: Option<String> }
}
request!(ElectLeaders: ElectLeadersRequest => ElectLeadersResponse, 0..=2,
    needs version 1 if |request| request.election_type != 0,
    held for |request| request.timeout);

structures! {
    pub struct AlterPartitionReassignmentsRequest {
        timeout: Duration,
        /// Version 0 always allows it.
        allow_replication_factor_change: bool [1..],
        topics: Vec<ReassignableTopic>,
    }
    pub struct ReassignableTopic { name: Arc<str>, partitions: Vec<ReassignablePartition> }
    /// `None` cancels a reassignment.
    pub struct ReassignablePartition { partition: i32, replicas: Option<Vec<i32>> }

    pub struct AlterPartitionReassignmentsResponse {
        throttle: Throttle<0>,
        allow_replication_factor_change: bool [1..],
        error: Option<ErrorCode>,
        message: Option<String>,
        responses: Vec<ReassignedTopic>,
    }
    pub struct ReassignedTopic { name: Arc<str>, partitions: Vec<PartitionAnswer> }
}
request!(AlterPartitionReassignments:
    AlterPartitionReassignmentsRequest => AlterPartitionReassignmentsResponse, 0..=1,
    needs version 1 if |request| !request.allow_replication_factor_change && !request.topics.is_empty(),
    held for |request| request.timeout);

structures! {
    /// `None` asks for every reassignment.
    pub struct ListPartitionReassignmentsRequest {
        timeout: Duration,
        topics: Option<Vec<NumberedPartitions>>,
    }
    pub struct NumberedPartitions { name: Arc<str>, partition_indexes: Vec<i32> }

    pub struct ListPartitionReassignmentsResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        message: Option<String>,
        topics: Vec<MovingTopic>,
    }
    pub struct MovingTopic { name: Arc<str>, partitions: Vec<MovingPartition> }
    pub struct MovingPartition {
        partition: i32,
        replicas: Vec<i32>,
        adding_replicas: Vec<i32>,
        removing_replicas: Vec<i32>,
    }
}
request!(ListPartitionReassignments:
    ListPartitionReassignmentsRequest => ListPartitionReassignmentsResponse, 0..=0);
