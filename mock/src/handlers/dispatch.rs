//! Which message each API is decoded as.

use kafka_protocol::messages::*;

use crate::Api;
use crate::net::{Closed, Connection, Incoming};

macro_rules! dispatch {
    ($($api:ident => $request:ident,)*) => {
        pub(crate) async fn dispatch(
            connection: &mut Connection,
            request: Incoming,
        ) -> Result<(), Closed> {
            match request.api {
                $(Api::$api => connection.serve::<$request>(request).await,)*
            }
        }
    };
}

dispatch! {
    AddOffsetsToTxn => AddOffsetsToTxnRequest,
    AddPartitionsToTxn => AddPartitionsToTxnRequest,
    AlterClientQuotas => AlterClientQuotasRequest,
    AlterConfigs => AlterConfigsRequest,
    AlterPartitionReassignments => AlterPartitionReassignmentsRequest,
    AlterUserScramCredentials => AlterUserScramCredentialsRequest,
    ApiVersions => ApiVersionsRequest,
    ConsumerGroupDescribe => ConsumerGroupDescribeRequest,
    ConsumerGroupHeartbeat => ConsumerGroupHeartbeatRequest,
    CreateAcls => CreateAclsRequest,
    CreateDelegationToken => CreateDelegationTokenRequest,
    CreatePartitions => CreatePartitionsRequest,
    CreateTopics => CreateTopicsRequest,
    DeleteAcls => DeleteAclsRequest,
    DeleteGroups => DeleteGroupsRequest,
    DeleteRecords => DeleteRecordsRequest,
    DeleteTopics => DeleteTopicsRequest,
    DescribeAcls => DescribeAclsRequest,
    DescribeClientQuotas => DescribeClientQuotasRequest,
    DescribeCluster => DescribeClusterRequest,
    DescribeConfigs => DescribeConfigsRequest,
    DescribeDelegationToken => DescribeDelegationTokenRequest,
    DescribeGroups => DescribeGroupsRequest,
    DescribeLogDirs => DescribeLogDirsRequest,
    DescribeProducers => DescribeProducersRequest,
    DescribeQuorum => DescribeQuorumRequest,
    DescribeTopicPartitions => DescribeTopicPartitionsRequest,
    DescribeTransactions => DescribeTransactionsRequest,
    DescribeUserScramCredentials => DescribeUserScramCredentialsRequest,
    ElectLeaders => ElectLeadersRequest,
    EndTxn => EndTxnRequest,
    ExpireDelegationToken => ExpireDelegationTokenRequest,
    Fetch => FetchRequest,
    FindCoordinator => FindCoordinatorRequest,
    GetTelemetrySubscriptions => GetTelemetrySubscriptionsRequest,
    Heartbeat => HeartbeatRequest,
    IncrementalAlterConfigs => IncrementalAlterConfigsRequest,
    InitProducerId => InitProducerIdRequest,
    JoinGroup => JoinGroupRequest,
    LeaveGroup => LeaveGroupRequest,
    ListConfigResources => ListConfigResourcesRequest,
    ListGroups => ListGroupsRequest,
    ListOffsets => ListOffsetsRequest,
    ListPartitionReassignments => ListPartitionReassignmentsRequest,
    ListTransactions => ListTransactionsRequest,
    Metadata => MetadataRequest,
    OffsetCommit => OffsetCommitRequest,
    OffsetDelete => OffsetDeleteRequest,
    OffsetFetch => OffsetFetchRequest,
    OffsetForLeaderEpoch => OffsetForLeaderEpochRequest,
    Produce => ProduceRequest,
    PushTelemetry => PushTelemetryRequest,
    RenewDelegationToken => RenewDelegationTokenRequest,
    SyncGroup => SyncGroupRequest,
    TxnOffsetCommit => TxnOffsetCommitRequest,
    UpdateFeatures => UpdateFeaturesRequest,
    WriteTxnMarkers => WriteTxnMarkersRequest,
}
