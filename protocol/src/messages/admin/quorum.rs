//! UpdateFeatures, DescribeQuorum and UnregisterBroker.

use std::time::Duration;

use crate::{ErrorCode, Throttle, TopicId};

structures! {
    pub struct UpdateFeaturesRequest {
        timeout: Duration,
        feature_updates: Vec<FeatureUpdate>,
        validate_only: bool [1..],
    }
    pub struct FeatureUpdate {
        feature: String,
        max_version_level: i16,
        allow_downgrade: bool [0..=0],
        /// One upgrades, two downgrades safely, and three even if metadata is lost.
        upgrade_type: i8 [1..],
    }

    pub struct UpdateFeaturesResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        message: Option<String>,
        results: Vec<UpdatedFeature> [0..=1],
    }
    pub struct UpdatedFeature { feature: String, error: Option<ErrorCode>, message: Option<String> }
}
request!(UpdateFeatures: UpdateFeaturesRequest => UpdateFeaturesResponse, 0..=2,
    needs version 1 if |request|
        request.validate_only || request.feature_updates.iter().any(|it| it.upgrade_type == 3),
    held for |request| request.timeout);

structures! {
    pub struct DescribeQuorumRequest { topics: Vec<WantedQuorum> }
    pub struct WantedQuorum { topic_name: String, partitions: Vec<QuorumPartition> }
    pub struct QuorumPartition { partition: i32 }

    pub struct DescribeQuorumResponse {
        error: Option<ErrorCode>,
        message: Option<String> [2..],
        topics: Vec<QuorumTopic>,
        nodes: Vec<QuorumNode> [2..],
    }
    pub struct QuorumTopic { topic_name: String, partitions: Vec<DescribedQuorum> }
    pub struct DescribedQuorum {
        partition: i32,
        error: Option<ErrorCode>,
        message: Option<String> [2..],
        leader: Option<i32>,
        leader_epoch: i32,
        high_watermark: i64,
        current_voters: Vec<QuorumReplica>,
        observers: Vec<QuorumReplica>,
    }
    pub struct QuorumReplica {
        replica_id: i32,
        /// A directory's id has the form of a topic's.
        directory_id: Option<TopicId> [2..],
        log_end_offset: Option<i64>,
        last_fetch_timestamp: Option<i64> [1..],
        last_caught_up_timestamp: Option<i64> [1..],
    }
    pub struct QuorumNode { node_id: i32, listeners: Vec<QuorumListener> }
    pub struct QuorumListener { name: String, host: String, port: u16 }
}
request!(DescribeQuorum: DescribeQuorumRequest => DescribeQuorumResponse, 0..=2);

structures! {
    pub struct UnregisterBrokerRequest { broker_id: i32 }

    pub struct UnregisterBrokerResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        message: Option<String>,
    }
}
request!(UnregisterBroker: UnregisterBrokerRequest => UnregisterBrokerResponse, 0..=0);
