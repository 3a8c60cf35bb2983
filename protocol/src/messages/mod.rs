//! Requests and their responses.
//!
//! Fetch, ListOffsets, OffsetCommit, OffsetFetch and Produce are written by hand, for speed. All
//! others are [declared](crate::declare).

pub mod admin;
pub mod api_versions;
pub mod classic_group;
pub mod consumer_group_heartbeat;
pub mod fetch;
pub mod find_coordinator;
pub mod list_offsets;
pub mod metadata;
pub mod offset_commit;
pub mod offset_fetch;
pub mod offset_for_leader_epoch;
pub mod produce;
pub mod sasl;
pub mod share;
pub mod telemetry;
pub mod transactions;

use std::sync::Arc;

use crate::ErrorCode;

/// The replica id by which a broker knows a request to come from a client.
const CLIENT_REPLICA_ID: i32 = -1;

/// Who a request to a group is from.
#[derive(Debug, Clone, Copy)]
pub struct Member<'a> {
    pub id: &'a str,
    pub instance_id: Option<&'a str>,
    /// The classic generation, or the member epoch of KIP-848.
    pub generation: i32,
}

structures! {
    /// A broker and where it listens.
    pub struct Endpoint { id: i32, host: String, port: i32, rack: Option<String> }

    /// The answer to a change, for each partition of one topic.
    pub struct TopicOutcomes { name: Arc<str>, partitions: Vec<PartitionOutcome> }
    pub struct PartitionOutcome { partition: i32, error: Option<ErrorCode> }
}

/// Gives another macro the module and the name of every declared request.
#[macro_export]
macro_rules! with_declared_requests {
    ($apply:ident) => {
        $apply! {
            admin::AlterClientQuotasRequest,
            admin::AlterConfigsRequest,
            admin::AlterPartitionReassignmentsRequest,
            admin::AlterReplicaLogDirsRequest,
            admin::AlterShareGroupOffsetsRequest,
            admin::AlterUserScramCredentialsRequest,
            admin::ConsumerGroupDescribeRequest,
            admin::CreateAclsRequest,
            admin::CreateDelegationTokenRequest,
            admin::CreatePartitionsRequest,
            admin::CreateTopicsRequest,
            admin::DeleteAclsRequest,
            admin::DeleteGroupsRequest,
            admin::DeleteRecordsRequest,
            admin::DeleteShareGroupOffsetsRequest,
            admin::DeleteTopicsRequest,
            admin::DescribeAclsRequest,
            admin::DescribeClientQuotasRequest,
            admin::DescribeConfigsRequest,
            admin::DescribeDelegationTokenRequest,
            admin::DescribeGroupsRequest,
            admin::DescribeLogDirsRequest,
            admin::DescribeProducersRequest,
            admin::DescribeQuorumRequest,
            admin::DescribeShareGroupOffsetsRequest,
            admin::DescribeTopicPartitionsRequest,
            admin::DescribeTransactionsRequest,
            admin::DescribeUserScramCredentialsRequest,
            admin::ElectLeadersRequest,
            admin::ExpireDelegationTokenRequest,
            admin::IncrementalAlterConfigsRequest,
            admin::ListConfigResourcesRequest,
            admin::ListGroupsRequest,
            admin::ListPartitionReassignmentsRequest,
            admin::ListTransactionsRequest,
            admin::OffsetDeleteRequest,
            admin::OffsetFetchRequest,
            admin::RenewDelegationTokenRequest,
            admin::ShareGroupDescribeRequest,
            admin::UnregisterBrokerRequest,
            admin::UpdateFeaturesRequest,
            admin::WriteTxnMarkersRequest,
            api_versions::ApiVersionsRequest,
            classic_group::HeartbeatRequest,
            classic_group::JoinGroupRequest,
            classic_group::LeaveGroupRequest,
            classic_group::SyncGroupRequest,
            consumer_group_heartbeat::ConsumerGroupHeartbeatRequest,
            find_coordinator::FindCoordinatorRequest,
            metadata::DescribeClusterRequest,
            metadata::MetadataRequest,
            offset_for_leader_epoch::OffsetForLeaderEpochRequest,
            sasl::SaslAuthenticateRequest,
            sasl::SaslHandshakeRequest,
            share::ShareAcknowledgeRequest,
            share::ShareFetchRequest,
            share::ShareGroupHeartbeatRequest,
            telemetry::GetTelemetrySubscriptionsRequest,
            telemetry::PushTelemetryRequest,
            transactions::AddOffsetsToTxnRequest,
            transactions::AddPartitionsToTxnRequest,
            transactions::EndTxnRequest,
            transactions::InitProducerIdRequest,
            transactions::TxnOffsetCommitRequest,
        }
    };
}
