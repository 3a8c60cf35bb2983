//! Which message each API is decoded as.
//!
//! Requests and responses leave this file as trait objects. A connection that was generic over them
//! would be compiled once for each API, which takes minutes in an optimized build.

use std::pin::Pin;

use bytes::Bytes;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Encodable, HeaderVersion};

use super::{Call, Handler};
use crate::Api;
use crate::net::{Closed, wire};
use crate::request::Subject;

type Handling<'a> = Pin<Box<dyn Future<Output = Box<dyn Reply>> + Send + 'a>>;

/// A [`Handler`] of any type.
pub(crate) trait Body: Send {
    fn subject(&self, call: &Call<'_>) -> Subject;
    fn wants_response(&self) -> bool;
    fn handle<'a>(self: Box<Self>, call: &'a Call<'a>) -> Handling<'a>;
}

pub(crate) trait Reply: Send {
    fn header_version(&self, version: i16) -> i16;
    fn write_to(&self, frame: &mut Vec<u8>, version: i16) -> Result<(), String>;
    fn has_failed(&self) -> bool;
}

impl<H: Handler> Body for H {
    fn subject(&self, call: &Call<'_>) -> Subject {
        Handler::subject(self, call)
    }

    fn wants_response(&self) -> bool {
        Handler::wants_response(self)
    }

    fn handle<'a>(self: Box<Self>, call: &'a Call<'a>) -> Handling<'a> {
        Box::pin(async move { Box::new(ResponseTo::<H>(Handler::handle(*self, call).await)) as _ })
    }
}

pub(crate) struct ResponseTo<H: Handler>(pub H::Response);

impl<H: Handler> Reply for ResponseTo<H> {
    fn header_version(&self, version: i16) -> i16 {
        H::Response::header_version(version)
    }

    fn write_to(&self, frame: &mut Vec<u8>, version: i16) -> Result<(), String> {
        self.0.encode(frame, version).map_err(|error| error.to_string())
    }

    fn has_failed(&self) -> bool {
        H::has_failed(&self.0)
    }
}

type Decoded = Result<Box<dyn Body>, Closed>;

/// Each function takes the request's version.
pub(crate) struct Decoder {
    pub header_version: fn(i16) -> i16,
    pub body: fn(&mut Bytes, i16) -> Decoded,
}

impl Decoder {
    fn of<H: Handler>() -> Self {
        Self {
            header_version: H::header_version,
            body: |bytes, version| Ok(Box::new(wire::decode::<H>(bytes, version)?)),
        }
    }
}

macro_rules! dispatch {
    ($($api:ident => $request:ident,)*) => {
        pub(crate) fn decoder(api: Api) -> Decoder {
            match api {
                $(Api::$api => Decoder::of::<$request>(),)*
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
    AlterShareGroupOffsets => AlterShareGroupOffsetsRequest,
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
    DeleteShareGroupOffsets => DeleteShareGroupOffsetsRequest,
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
    DescribeShareGroupOffsets => DescribeShareGroupOffsetsRequest,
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
    ShareAcknowledge => ShareAcknowledgeRequest,
    ShareFetch => ShareFetchRequest,
    ShareGroupDescribe => ShareGroupDescribeRequest,
    ShareGroupHeartbeat => ShareGroupHeartbeatRequest,
    SyncGroup => SyncGroupRequest,
    TxnOffsetCommit => TxnOffsetCommitRequest,
    UpdateFeatures => UpdateFeaturesRequest,
    WriteTxnMarkers => WriteTxnMarkersRequest,
}
