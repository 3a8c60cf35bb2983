use bytes::Bytes;
use gracchus_mock::{Cluster, Record, Versions, codes};
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::{
    OffsetFetchRequestGroup, OffsetFetchRequestTopic,
};
use kafka_protocol::messages::offset_for_leader_epoch_request::{
    OffsetForLeaderPartition, OffsetForLeaderTopic,
};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Request;

use crate::support::*;

pub fn commit_of(partition: i32, offset: i64, metadata: &str) -> OffsetCommitRequest {
    let partition = OffsetCommitRequestPartition::default()
        .with_partition_index(partition)
        .with_committed_offset(offset)
        .with_committed_metadata(Some(metadata.to_owned().into()));
    let topic =
        OffsetCommitRequestTopic::default().with_name(topic()).with_partitions(vec![partition]);
    OffsetCommitRequest::default().with_group_id(GroupId("g".into())).with_topics(vec![topic])
}

fn lookup_of(timestamp: i64) -> ListOffsetsRequest {
    let partition = ListOffsetsPartition::default().with_timestamp(timestamp);
    let topic = ListOffsetsTopic::default().with_name(topic()).with_partitions(vec![partition]);
    ListOffsetsRequest::default().with_topics(vec![topic])
}

fn produce_of(batch: Vec<u8>) -> ProduceRequest {
    let data = PartitionProduceData::default().with_records(Some(Bytes::from(batch)));
    let topic = TopicProduceData::default().with_name(topic()).with_partition_data(vec![data]);
    ProduceRequest::default().with_acks(-1).with_topic_data(vec![topic])
}

/// A batch of one empty record from producer 1.
fn batch(epoch: u8, sequence: u8) -> Vec<u8> {
    let mut checked = [&[0; 40][..], &[12, 0, 0, 0, 1, 0, 0]].concat();
    (checked[29], checked[31], checked[35], checked[39]) = (1, epoch, sequence, 1);
    let (len, crc) = (checked.len() as u32 + 9, crc32c::crc32c(&checked));
    [&[0; 8][..], &len.to_be_bytes(), &[0, 0, 0, 0, 2], &crc.to_be_bytes(), &checked].concat()
}

pub async fn valid_versions<R: Request>(peer: &mut Peer) -> std::ops::RangeInclusive<i16> {
    let advertised = peer.call(&ApiVersionsRequest::default(), 0).await.api_keys;
    let api = advertised.iter().find(|api| api.api_key == R::KEY).unwrap();
    api.min_version.max(R::VERSIONS.min)..=api.max_version
}

#[tokio::test(start_paused = true)]
async fn every_advertised_version_is_answered() {
    async fn call_all<R: Request>(peer: &mut Peer, request: impl Fn(i16) -> R) {
        for version in valid_versions::<R>(peer).await {
            let response = peer.try_call(&request(version), version).await;
            assert!(response.is_some(), "API {} at version {version}", R::KEY);
        }
    }
    let cluster = cluster(1, 1);
    let peer = &mut Peer::of(&cluster, 1).await;
    call_all(peer, |_| ApiVersionsRequest::default()).await;
    call_all(peer, |_| InitProducerIdRequest::default().with_transactional_id(None)).await;
    call_all(peer, |_| AddPartitionsToTxnRequest::default()).await;
    call_all(peer, |_| AddOffsetsToTxnRequest::default()).await;
    call_all(peer, |_| TxnOffsetCommitRequest::default()).await;
    call_all(peer, |_| DescribeClusterRequest::default()).await;
    call_all(peer, |_| EndTxnRequest::default()).await;
    call_all(peer, |version| produce_of(batch(version as u8, 0))).await;
    call_all(peer, |_| fetch_of(&[(0, 0), (1, 0)])).await;
    call_all(peer, |_| lookup_of(-1)).await;
    call_all(peer, |_| commit_of(0, 1, "")).await;
    let named = MetadataRequestTopic::default().with_name(Some(topic()));
    call_all(peer, |_| MetadataRequest::default().with_topics(Some(vec![named.clone()]))).await;
    call_all(peer, |version| {
        let keys = if version < 4 { Vec::new() } else { vec!["g".into()] };
        FindCoordinatorRequest::default().with_coordinator_keys(keys)
    })
    .await;
    call_all(peer, |version| {
        let (request, group) = (OffsetFetchRequest::default(), GroupId("g".into()));
        let named =
            OffsetFetchRequestTopic::default().with_name(topic()).with_partition_indexes(vec![0]);
        let all = OffsetFetchRequestGroup::default().with_group_id(group.clone()).with_topics(None);
        match version {
            ..8 => request.with_group_id(group).with_topics(Some(vec![named])),
            _ => request.with_groups(vec![all]),
        }
    })
    .await;
    let epochs = vec![OffsetForLeaderPartition::default()];
    let epochs = OffsetForLeaderTopic::default().with_topic(topic()).with_partitions(epochs);
    call_all(peer, |_| OffsetForLeaderEpochRequest::default().with_topics(vec![epochs.clone()]))
        .await;

    let name = |version| TopicName(format!("v{version}").into());
    call_all(peer, |version| {
        let topic = CreatableTopic::default().with_num_partitions(2).with_replication_factor(1);
        CreateTopicsRequest::default().with_topics(vec![topic.with_name(name(version))])
    })
    .await;
    call_all(peer, |version| match (DeleteTopicsRequest::default(), name(version + 1)) {
        (request, name) if version < 6 => request.with_topic_names(vec![name]),
        (request, name) => {
            request.with_topics(vec![DeleteTopicState::default().with_name(Some(name))])
        }
    })
    .await;
    assert_eq!(peer.call(&MetadataRequest::default().with_topics(None), 12).await.topics.len(), 1);
}

#[tokio::test]
async fn a_commit_by_id_is_refused_once_the_topic_has_been_created_again() {
    let cluster = cluster(1, 1);
    let peer = &mut Peer::of(&cluster, 1).await;
    let mut commit = async |offset| {
        peer.call(&commit_of(0, offset, ""), 10).await.topics[0].partitions[0].error_code
    };
    assert_eq!((commit(5).await, cluster.committed("g", TOPIC, 0)), (codes::NONE, Some(5)));
    cluster.delete_topic(TOPIC);
    cluster.create_topic(TOPIC, 1);
    assert_eq!(
        (commit(6).await, cluster.committed("g", TOPIC, 0)),
        (codes::UNKNOWN_TOPIC_ID, None)
    );
}

#[tokio::test]
async fn an_old_broker_refuses_newer_versions() {
    let cluster = Cluster::builder().versions(Versions::Kafka21).in_memory();
    let mut peer = Peer::of(&cluster, 1).await;
    peer.send(&frame(&ApiVersionsRequest::default(), 3)).await;
    let refusal = peer.receive::<ApiVersionsRequest>(0).await.unwrap();
    assert_eq!(refusal.error_code, codes::UNSUPPORTED_VERSION);
    assert_eq!(valid_versions::<FetchRequest>(&mut peer).await, 4..=10);
    assert!(peer.try_call(&fetch_of(&[]), 11).await.is_none());
}

#[tokio::test]
async fn a_timestamp_finds_the_first_record_at_or_after_it() {
    let cluster = cluster(1, 1);
    cluster.append(TOPIC, 0, [10, 40, 20].map(|time| Record::new("a").timestamp(time)));
    cluster.append(TOPIC, 0, [50, 30].map(|time| Record::new("a").timestamp(time)));
    let mut peer = Peer::of(&cluster, 1).await;
    for (timestamp, offset) in [(-2, 0), (-1, 5), (-3, 3), (10, 0), (20, 1), (41, 3), (51, -1)] {
        let response = peer.call(&lookup_of(timestamp), 10).await;
        assert_eq!(response.topics[0].partitions[0].offset, offset, "{timestamp}");
    }
}

#[tokio::test]
async fn commits_are_checked_and_go_with_their_topic() {
    let cluster = cluster(2, 1);
    cluster.move_coordinator("g", 1);
    for (broker, commit, code) in [
        (1, commit_of(0, 1, &"m".repeat(4096)), codes::NONE),
        (1, commit_of(0, 2, &"m".repeat(4097)), codes::OFFSET_METADATA_TOO_LARGE),
        (1, commit_of(1, 3, ""), codes::UNKNOWN_TOPIC_OR_PARTITION),
        (2, commit_of(0, 4, ""), codes::NOT_COORDINATOR),
    ] {
        let response = Peer::of(&cluster, broker).await.call(&commit, 9).await;
        assert_eq!(response.topics[0].partitions[0].error_code, code);
    }
    assert_eq!(cluster.commit_history("g", TOPIC, 0), [1]);
    cluster.delete_topic(TOPIC);
    cluster.create_topic(TOPIC, 1);
    assert_eq!(cluster.committed("g", TOPIC, 0), None);
}

#[tokio::test]
async fn a_producers_retries_are_written_once_and_its_gaps_refused() {
    let cluster = cluster(1, 1);
    let mut peer = Peer::of(&cluster, 1).await;
    let mut damaged = batch(1, 1);
    damaged[30] ^= 1;
    for (batch, code, offset) in [
        (batch(0, 0), codes::NONE, 0),
        (batch(0, 1), codes::NONE, 1),
        (batch(0, 0), codes::NONE, 0),
        (batch(0, 3), codes::OUT_OF_ORDER_SEQUENCE_NUMBER, -1),
        (batch(1, 0), codes::NONE, 2),
        (batch(0, 2), codes::INVALID_PRODUCER_EPOCH, -1),
        (damaged, codes::CORRUPT_MESSAGE, -1),
    ] {
        let response = peer.call(&produce_of(batch), 12).await;
        let partition = &response.responses[0].partition_responses[0];
        assert_eq!((partition.error_code, partition.base_offset), (code, offset));
    }
    assert_eq!(cluster.end_offset(TOPIC, 0), 3);
}

#[tokio::test(start_paused = true)]
async fn a_restarted_broker_remembers_only_the_last_batch_of_a_producer() {
    async fn write(cluster: &Cluster, broker: usize, sequence: u8) -> (i16, i64) {
        let mut peer = Peer::of(cluster, broker).await;
        let response = peer.call(&produce_of(batch(0, sequence)), 9).await;
        let answer = &response.responses[0].partition_responses[0];
        (answer.error_code, answer.base_offset)
    }
    let cluster = cluster(2, 1);
    for sequence in [0, 1, 2, 1] {
        assert_eq!(write(&cluster, 1, sequence).await, (codes::NONE, sequence.into()));
    }
    cluster.restart_broker(1);
    assert_eq!(write(&cluster, 1, 1).await, (codes::OUT_OF_ORDER_SEQUENCE_NUMBER, -1));
    assert_eq!(write(&cluster, 1, 2).await, (codes::NONE, 2));
    // A follower that has kept running still has them all.
    cluster.move_leader(TOPIC, 0, 2);
    assert_eq!(write(&cluster, 2, 1).await, (codes::NONE, 1));
    assert_eq!(cluster.end_offset(TOPIC, 0), 3);
}

#[tokio::test(start_paused = true)]
async fn each_cluster_has_its_own_id_and_a_replacement_is_empty() {
    async fn ids(cluster: &Cluster) -> (String, i64) {
        let mut peer = Peer::of(cluster, 1).await;
        let metadata = peer.call(&MetadataRequest::default(), 12).await;
        let described = peer.call(&DescribeClusterRequest::default(), 0).await;
        assert_eq!(metadata.cluster_id.as_ref(), Some(&described.cluster_id));
        let request = InitProducerIdRequest::default().with_transactional_id(None);
        (described.cluster_id.to_string(), peer.call(&request, 4).await.producer_id.0)
    }
    let cluster = cluster(1, 1);
    let (first, producer_id) = ids(&cluster).await;
    assert_eq!(first, cluster.id());
    assert_ne!(first, Cluster::in_memory(1).id());
    assert_eq!(Cluster::builder().id("chosen").in_memory().id(), "chosen");
    cluster.replace();
    assert_ne!(first, cluster.id());
    assert_eq!(ids(&cluster).await, (cluster.id(), producer_id));
    assert!(cluster.topics().is_empty());
}
