//! Metadata and DescribeCluster: brokers, topics and partition leaders.

use std::sync::Arc;

use super::Endpoint;
use crate::{DecodeError, ErrorCode, Field, Reader, Throttle, TopicId};

/// Older brokers report epochs that can be stale during a reassignment.
const FIRST_VERSION_WITH_RELIABLE_EPOCHS: i16 = 9;

structures! {
    pub struct MetadataRequest {
        /// `None` asks for every topic.
        topics: Option<Vec<WantedTopic>>,
        allow_auto_topic_creation: bool,
        include_cluster_authorized_operations: bool [8..=10],
        include_topic_authorized_operations: bool [8..],
    }
    pub struct WantedTopic { id: Option<TopicId> [10..], name: Arc<str> }

    pub struct MetadataResponse {
        throttle: Throttle<6>,
        brokers: Vec<Endpoint>,
        cluster_id: Option<String>,
        controller: Option<i32>,
        topics: Vec<TopicMetadata>,
        cluster_authorized_operations: i32 [8..=10],
        error: Option<ErrorCode> [13..],
    }
    pub struct TopicMetadata {
        error: Option<ErrorCode>,
        name: Arc<str>,
        id: Option<TopicId> [10..],
        internal: bool,
        partitions: Vec<PartitionMetadata>,
        authorized_operations: i32 [8..],
    }
    pub struct PartitionMetadata {
        error: Option<ErrorCode>,
        partition: i32,
        leader: Option<i32>,
        leader_epoch: Option<i32> [7..],
        replica_nodes: Vec<i32>,
        isr_nodes: Vec<i32>,
        offline_replicas: Vec<i32> [5..],
    }
}
// Before version 4, asking about a topic could create it.
request!(Metadata: MetadataRequest => MetadataResponse, 4..=13, read by read_reliable_epochs);

fn read_reliable_epochs(r: &mut Reader<'_>) -> Result<MetadataResponse, DecodeError> {
    let mut response = MetadataResponse::read(r)?;
    if r.version() < FIRST_VERSION_WITH_RELIABLE_EPOCHS {
        let partitions = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
        partitions.for_each(|partition| partition.leader_epoch = None);
    }
    Ok(response)
}

impl MetadataRequest {
    /// It creates no topic.
    pub fn of(topics: impl IntoIterator<Item = Arc<str>>) -> Self {
        let topics = topics.into_iter().map(|name| WantedTopic { id: None, name });
        Self { topics: Some(topics.collect()), ..Self::default() }
    }
}

structures! {
    pub struct DescribeClusterRequest {
        include_cluster_authorized_operations: bool,
        /// One asks for brokers. Only a controller's own listener takes another value.
        endpoint_type: i8 [1..],
        include_fenced_brokers: bool [2..],
    }

    pub struct DescribeClusterResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        message: Option<String>,
        endpoint_type: i8 [1..],
        cluster_id: String,
        controller: Option<i32>,
        brokers: Vec<RegisteredBroker>,
        authorized_operations: i32,
    }
    pub struct RegisteredBroker {
        id: i32,
        host: String,
        port: i32,
        rack: Option<String>,
        is_fenced: bool [2..],
    }
}
request!(DescribeCluster: DescribeClusterRequest => DescribeClusterResponse, 0..=2,
    needs version 2 if |request| request.include_fenced_brokers);

impl DescribeClusterRequest {
    pub fn of_brokers() -> Self {
        Self { endpoint_type: 1, ..Self::default() }
    }
}
