//! Features, the quorum and the list of brokers.

use gracchus_mock::codes::*;
use kafka_protocol::messages::describe_quorum_request::{PartitionData, TopicData};
use kafka_protocol::messages::update_features_request::FeatureUpdateKey;
use kafka_protocol::messages::*;

use super::site::{Site, text};
use crate::support::*;

const TRANSACTIONS: &str = "transaction.version";
const UPGRADE: i8 = 1;
const DOWNGRADE: i8 = 2;

as_in_kafka!(flawed_levels_are_refused, the_cluster_and_its_quorum_are_described);

pub fn update(updates: &[(&str, i16, i8)]) -> UpdateFeaturesRequest {
    let updates = updates.iter().map(|(name, level, kind)| {
        let update = FeatureUpdateKey::default().with_feature(text(name));
        update.with_max_version_level(*level).with_upgrade_type(*kind)
    });
    UpdateFeaturesRequest::default().with_feature_updates(updates.collect())
}

pub fn quorum(topic: &str) -> DescribeQuorumRequest {
    let topic = TopicData::default().with_topic_name(TopicName(text(topic)));
    let topics = vec![topic.with_partitions(vec![PartitionData::default()])];
    DescribeQuorumRequest::default().with_topics(topics)
}

async fn flawed_levels_are_refused(site: &Site) {
    for (updates, expected) in [
        (&[(TRANSACTIONS, 2, UPGRADE)][..], NONE),
        (&[(TRANSACTIONS, 1, DOWNGRADE)], NONE),
        (&[(TRANSACTIONS, 0, DOWNGRADE)], NONE),
        (&[(TRANSACTIONS, 1, UPGRADE)], INVALID_UPDATE_VERSION),
        (&[(TRANSACTIONS, 99, UPGRADE)], INVALID_UPDATE_VERSION),
        (&[(TRANSACTIONS, -1, DOWNGRADE)], INVALID_UPDATE_VERSION),
        (&[(TRANSACTIONS, 2, 0)], INVALID_UPDATE_VERSION),
        (&[("metadata.version", 7, DOWNGRADE)], INVALID_UPDATE_VERSION),
        (&[("other.version", 0, DOWNGRADE)], INVALID_UPDATE_VERSION),
        (&[(TRANSACTIONS, 2, UPGRADE), ("other.version", 1, UPGRADE)], INVALID_UPDATE_VERSION),
    ] {
        for version in [1, 2] {
            let response = site.call_in(version, &update(updates).with_validate_only(true)).await;
            let results = usize::from(version == 1 && expected == NONE);
            site.check(
                (version, updates),
                (response.error_code, response.results.len()),
                (expected, results),
            );
        }
    }
}

async fn the_cluster_and_its_quorum_are_described(site: &Site) {
    let request =
        DescribeClusterRequest::default().with_include_cluster_authorized_operations(true);
    site.check(
        "operations",
        site.call(&request).await.cluster_authorized_operations,
        0b1_1111_1010_0000,
    );
    for (kind, expected) in [(2, MISMATCHED_ENDPOINT_TYPE), (3, UNSUPPORTED_ENDPOINT_TYPE)] {
        site.check(
            kind,
            site.call(&request.clone().with_endpoint_type(kind)).await.error_code,
            expected,
        );
    }
    let response = site.call(&quorum("__cluster_metadata")).await;
    let partition = &response.topics[0].partitions[0];
    let found = (partition.leader_id.0, partition.current_voters.len(), response.nodes.len());
    site.check("quorum", found, (1, 1, 1));
    let other = site.call(&quorum("other")).await;
    let codes = Vec::from_iter(other.topics.iter().map(|it| it.partitions[0].error_code));
    site.check(
        "another topic",
        (other.error_code, codes),
        (NONE, vec![UNKNOWN_TOPIC_OR_PARTITION]),
    );
}

#[tokio::test]
async fn the_transaction_version_changes_while_the_cluster_runs() {
    let cluster = cluster(1, 1);
    let look = async || {
        let request = ApiVersionsRequest::default()
            .with_client_software_name(text("test"))
            .with_client_software_version(text("1"));
        let response = Peer::of(&cluster, 1).await.call(&request, 4).await;
        let feature = response.finalized_features.iter().find(|it| &*it.name == TRANSACTIONS);
        (response.finalized_features_epoch, feature.map(|it| it.max_version_level))
    };
    let mut peer = Peer::of(&cluster, 1).await;
    let lower = (TRANSACTIONS, 1, DOWNGRADE);
    peer.call(&update(&[lower]).with_validate_only(true), 2).await;
    peer.call(&update(&[lower, ("other.version", 1, UPGRADE)]), 2).await;
    assert_eq!(look().await, (1, Some(2)));
    peer.call(&update(&[lower]), 2).await;
    assert_eq!(look().await, (2, Some(1)));
    cluster.set_transaction_version(0);
    assert_eq!(look().await, (3, None));
}

#[tokio::test]
async fn a_stopped_broker_is_listed_as_fenced_to_those_who_ask() {
    let cluster = cluster(2, 1);
    cluster.stop_broker(2);
    for (is_asked, expected) in [(false, &[false][..]), (true, &[false, true])] {
        let request = DescribeClusterRequest::default().with_include_fenced_brokers(is_asked);
        let brokers = Peer::of(&cluster, 1).await.call(&request, 2).await.brokers;
        assert_eq!(Vec::from_iter(brokers.iter().map(|it| it.is_fenced)), expected);
    }
}
