//! Every response, in every version.
#![no_main]

use bytes::Bytes;
use gracchus_protocol::decode_response;
use gracchus_protocol::messages::admin::{configs, groups, topics};
use gracchus_protocol::messages::*;

macro_rules! decoders {
    ($($request:ty: $newest:literal),* $(,)?) => {
        &[$(|frame, version| drop(decode_response::<$request>(frame, i16::from(version % ($newest + 1))))),*]
    };
}

const DECODERS: &[fn(&Bytes, u8)] = decoders![
    api_versions::ApiVersionsRequest: 4,
    classic_group::HeartbeatRequest: 4,
    classic_group::JoinGroupRequest: 9,
    classic_group::LeaveGroupRequest: 5,
    classic_group::SyncGroupRequest: 5,
    configs::AlterConfigs: 1,
    configs::DescribeConfigs: 4,
    consumer_group_heartbeat::ConsumerGroupHeartbeatRequest: 1,
    fetch::FetchRequest: 18,
    find_coordinator::FindCoordinatorRequest: 6,
    groups::DeleteGroup: 2,
    groups::DeleteOffset: 1,
    groups::DescribeClassicGroup: 6,
    groups::DescribeConsumerGroup: 1,
    groups::ListGroups: 5,
    list_offsets::ListOffsetsRequest: 10,
    metadata::MetadataRequest: 13,
    offset_commit::OffsetCommitRequest: 10,
    offset_fetch::OffsetFetchRequest: 10,
    offset_for_leader_epoch::OffsetForLeaderEpochRequest: 4,
    produce::ProduceRequest: 12,
    sasl::SaslAuthenticateRequest: 2,
    sasl::SaslHandshakeRequest: 1,
    topics::CreatePartitions: 3,
    topics::CreateTopic: 7,
    topics::DeleteRecords: 2,
    topics::DeleteTopic: 5,
    transactions::AddOffsetsToTxnRequest: 4,
    transactions::AddPartitionsToTxnRequest: 3,
    transactions::EndTxnRequest: 5,
    transactions::InitProducerIdRequest: 5,
    transactions::TransactionVersionRequest: 4,
    transactions::TxnOffsetCommitRequest: 5,
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [kind, version, frame @ ..] = input else { return };
    let frame = Bytes::copy_from_slice(frame);
    DECODERS[usize::from(*kind) % DECODERS.len()](&frame, *version);
    drop(fetch::FirstBatch::find(&frame, i16::from(version % 19)));
});
