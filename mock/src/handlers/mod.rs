//! One handler for each API.
//!
//! A handler holds its response back by awaiting, as that of Fetch does. It is dropped if its
//! client hangs up meanwhile.

mod admin_groups;
mod admin_topics;
pub(crate) mod api_versions;
mod classic_group;
mod consumer_group_heartbeat;
mod create_topics;
mod delete_topics;
mod describe_cluster;
mod fetch;
mod find_coordinator;
mod init_producer_id;
mod list_offsets;
mod metadata;
mod offset_commit;
mod offset_fetch;
mod offset_for_leader_epoch;
mod produce;
mod telemetry;
mod transactions;
mod txn_offset_commit;

use kafka_protocol::messages::{self, TopicName};
use kafka_protocol::protocol::StrBytes;

use crate::fault::Reaction;
use crate::net::{Closed, Connection, Incoming};
use crate::request::Subject;
use crate::shared::Shared;
use crate::{Api, codes};

pub(crate) trait Handler: kafka_protocol::protocol::Request {
    /// What the request is about, for the log and for fault rules.
    fn subject(&self, _call: &Call<'_>) -> Subject {
        Subject::default()
    }

    async fn handle(self, call: &Call<'_>) -> Self::Response;

    fn wants_response(&self) -> bool {
        true
    }

    /// A client that wants no response learns of a failure by losing its connection.
    fn has_failed(_response: &Self::Response) -> bool {
        false
    }
}

pub(crate) async fn dispatch(connection: &mut Connection, request: Incoming) -> Result<(), Closed> {
    use messages::*;
    match request.api {
        Api::AddOffsetsToTxn => connection.serve::<AddOffsetsToTxnRequest>(request).await,
        Api::AddPartitionsToTxn => connection.serve::<AddPartitionsToTxnRequest>(request).await,
        Api::AlterConfigs => connection.serve::<AlterConfigsRequest>(request).await,
        Api::ApiVersions => connection.serve::<ApiVersionsRequest>(request).await,
        Api::ConsumerGroupHeartbeat => {
            connection.serve::<ConsumerGroupHeartbeatRequest>(request).await
        }
        Api::CreateTopics => connection.serve::<CreateTopicsRequest>(request).await,
        Api::DeleteTopics => connection.serve::<DeleteTopicsRequest>(request).await,
        Api::ConsumerGroupDescribe => {
            connection.serve::<ConsumerGroupDescribeRequest>(request).await
        }
        Api::CreatePartitions => connection.serve::<CreatePartitionsRequest>(request).await,
        Api::DeleteGroups => connection.serve::<DeleteGroupsRequest>(request).await,
        Api::DeleteRecords => connection.serve::<DeleteRecordsRequest>(request).await,
        Api::DescribeCluster => connection.serve::<DescribeClusterRequest>(request).await,
        Api::DescribeConfigs => connection.serve::<DescribeConfigsRequest>(request).await,
        Api::DescribeGroups => connection.serve::<DescribeGroupsRequest>(request).await,
        Api::IncrementalAlterConfigs => {
            connection.serve::<IncrementalAlterConfigsRequest>(request).await
        }
        Api::ListGroups => connection.serve::<ListGroupsRequest>(request).await,
        Api::OffsetDelete => connection.serve::<OffsetDeleteRequest>(request).await,
        Api::EndTxn => connection.serve::<EndTxnRequest>(request).await,
        Api::Fetch => connection.serve::<FetchRequest>(request).await,
        Api::FindCoordinator => connection.serve::<FindCoordinatorRequest>(request).await,
        Api::GetTelemetrySubscriptions => {
            connection.serve::<GetTelemetrySubscriptionsRequest>(request).await
        }
        Api::Heartbeat => connection.serve::<HeartbeatRequest>(request).await,
        Api::InitProducerId => connection.serve::<InitProducerIdRequest>(request).await,
        Api::JoinGroup => connection.serve::<JoinGroupRequest>(request).await,
        Api::LeaveGroup => connection.serve::<LeaveGroupRequest>(request).await,
        Api::ListOffsets => connection.serve::<ListOffsetsRequest>(request).await,
        Api::Metadata => connection.serve::<MetadataRequest>(request).await,
        Api::OffsetCommit => connection.serve::<OffsetCommitRequest>(request).await,
        Api::OffsetFetch => connection.serve::<OffsetFetchRequest>(request).await,
        Api::OffsetForLeaderEpoch => connection.serve::<OffsetForLeaderEpochRequest>(request).await,
        Api::Produce => connection.serve::<ProduceRequest>(request).await,
        Api::PushTelemetry => connection.serve::<PushTelemetryRequest>(request).await,
        Api::SyncGroup => connection.serve::<SyncGroupRequest>(request).await,
        Api::TxnOffsetCommit => connection.serve::<TxnOffsetCommitRequest>(request).await,
    }
}

/// The circumstances of one request. Its `check` methods fail with the error that a rule injects.
pub(crate) struct Call<'a> {
    pub shared: &'a Shared,
    pub broker: i32,
    pub version: i16,
    pub client_id: &'a str,
    pub fault: Reaction,
}

impl Call<'_> {
    /// For responses that have only one place for an error.
    fn check(&self) -> Result<(), i16> {
        self.fault.error.map_or(Ok(()), Err)
    }

    fn check_top_level(&self) -> Result<(), i16> {
        if self.fault.error_is_top_level { self.check() } else { Ok(()) }
    }

    fn check_topic(&self, topic: &str) -> Result<(), i16> {
        if self.fault.scope.covers(topic, None) { self.check() } else { self.check_top_level() }
    }

    fn check_partition(&self, topic: &str, partition: i32) -> Result<(), i16> {
        let covered = self.fault.scope.covers(topic, Some(partition));
        if covered { self.check() } else { self.check_top_level() }
    }

    fn throttle_ms(&self) -> i32 {
        self.fault.throttle.as_millis().try_into().unwrap_or(i32::MAX)
    }
}

fn code_of<T>(result: &Result<T, i16>) -> i16 {
    result.as_ref().err().copied().unwrap_or(codes::NONE)
}

fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.to_owned())
}

fn topic_name(name: &str) -> TopicName {
    TopicName(text(name))
}
