//! What holds for every request: its versions, the log, injected errors and damaged bodies.

use gracchus_mock::{Api, Cluster, Fault, Versions};
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Request;

use super::site::text;
use super::{acls, cluster as features, quotas, replicas, transactions, users};
use crate::requests::valid_versions;
use crate::share;
use crate::support::*;

/// No response has this number in it by chance.
const INJECTED: i16 = 12345;

async fn exercise<R: Request<Response: std::fmt::Debug>>(cluster: &Cluster, request: R) {
    let (api, peer) = (Api::from_key(R::KEY).unwrap(), &mut Peer::of(cluster, 1).await);
    let mut random = fastrand::Rng::with_seed(R::KEY as u64);
    for version in valid_versions::<R>(peer).await {
        for rule in [Fault::on(api).error(INJECTED), Fault::on(api).top_level_error(INJECTED)] {
            cluster.inject(rule.times(1));
            let response = format!("{:?}", peer.try_call(&request, version).await);
            assert!(response.contains("error_code: 12345"), "{api:?} {version}: {response}");
        }
        assert!(peer.try_call(&request, version).await.is_some(), "{api:?} {version}");
        let logged = cluster.requests().pop().unwrap();
        assert_eq!((logged.api(), logged.version()), (api, version));

        // A request that was decoded is logged, and must then be answered.
        for _ in 0..40 {
            let mut damaged = frame(&request, version);
            let at = random.usize(12..damaged.len());
            damaged[at] = [0, 1, 0x7f, 0x80, 0xff, random.u8(..)][random.usize(..6)];
            cluster.clear_requests();
            let mut peer = Peer::of(cluster, 1).await;
            peer.send(&damaged).await;
            let is_answered = peer.receive::<R>(version).await.is_some();
            assert_eq!(is_answered, cluster.requests().len() == 1, "{api:?}: {damaged:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn every_version_is_answered_logged_and_open_to_faults() {
    let cluster = &cluster(2, 2);
    let acl = acls::acl(text("User:a"), text(TOPIC), 3);
    exercise(cluster, CreateAclsRequest::default().with_creations(vec![acl])).await;
    exercise(cluster, acls::every_acl()).await;
    let filters = vec![acls::deletion(text("User:a"), None)];
    exercise(cluster, DeleteAclsRequest::default().with_filters(filters)).await;
    let entries = vec![quotas::entry(&[("user", None)], &[("producer_byte_rate", Some(1.0))])];
    exercise(cluster, AlterClientQuotasRequest::default().with_entries(entries)).await;
    exercise(cluster, DescribeClientQuotasRequest::default()).await;
    exercise(cluster, users::alteration("a", &[(1, Some(4096))])).await;
    exercise(cluster, DescribeUserScramCredentialsRequest::default()).await;
    exercise(cluster, CreateDelegationTokenRequest::default()).await;
    exercise(cluster, RenewDelegationTokenRequest::default()).await;
    exercise(cluster, ExpireDelegationTokenRequest::default()).await;
    exercise(cluster, DescribeDelegationTokenRequest::default().with_owners(None)).await;
    exercise(cluster, replicas::election(topic(), 0, 0)).await;
    exercise(cluster, replicas::moving(topic(), 0, Some(&[2, 1]))).await;
    exercise(cluster, ListPartitionReassignmentsRequest::default()).await;
    exercise(cluster, DescribeLogDirsRequest::default().with_topics(None)).await;
    exercise(cluster, ListTransactionsRequest::default()).await;
    let ids = vec![TransactionalId(text("id"))];
    exercise(cluster, DescribeTransactionsRequest::default().with_transactional_ids(ids)).await;
    exercise(cluster, transactions::producers_of(topic(), 0)).await;
    exercise(cluster, transactions::abort(topic(), ProducerId(1), (0, 0))).await;
    exercise(cluster, features::update(&[("transaction.version", 2, 1)])).await;
    exercise(cluster, features::quorum("__cluster_metadata")).await;
    exercise(cluster, ListConfigResourcesRequest::default()).await;
    exercise(cluster, DescribeTopicPartitionsRequest::default()).await;
    exercise(cluster, DescribeClusterRequest::default()).await;
}

#[tokio::test(start_paused = true)]
async fn groups_are_listed_and_described_in_every_version() {
    let (cluster, _member) = crate::groups::stable_group().await;
    let groups = vec![GroupId(text("g"))];
    exercise(&cluster, ListGroupsRequest::default()).await;
    exercise(&cluster, DescribeGroupsRequest::default().with_groups(groups.clone())).await;
    cluster.replace();
    Peer::of(&cluster, 1).await.call(&crate::groups::first_heartbeat(), 1).await;
    exercise(&cluster, ConsumerGroupDescribeRequest::default().with_group_ids(groups)).await;
}

#[tokio::test(start_paused = true)]
async fn share_groups_are_served_in_the_versions_of_kafka_4_1() {
    let cluster = &Cluster::builder().versions(Versions::Kafka41).in_memory();
    cluster.create_topic(TOPIC, 1);
    cluster.append(TOPIC, 0, ["job"]);
    let group = || GroupId(text("g"));
    exercise(cluster, share::groups::alteration(group(), topic(), 0, 0)).await;
    let asked = DescribeShareGroupOffsetsRequestGroup::default().with_group_id(group());
    let groups = vec![asked.with_topics(None)];
    exercise(cluster, DescribeShareGroupOffsetsRequest::default().with_groups(groups)).await;
    let member = share::queue::member(cluster, 1, "a").await;
    exercise(cluster, member.fetch_of(9, &[])).await;
    exercise(cluster, share::groups::deletion(group(), topic())).await;
    exercise(cluster, share::groups::join("a", &[TOPIC])).await;
    exercise(cluster, ShareGroupDescribeRequest::default().with_group_ids(vec![group()])).await;
}

#[tokio::test]
async fn kafka_2_1_has_acls_tokens_and_log_directories_and_nothing_later() {
    let cluster = Cluster::builder().versions(Versions::Kafka21).in_memory();
    let served = Peer::of(&cluster, 1).await.call(&ApiVersionsRequest::default(), 0).await.api_keys;
    let newest = |key| served.iter().find(|it| it.api_key == key).map(|it| it.max_version);
    assert_eq!([29, 30, 31, 35, 38, 39, 40, 41].map(newest), [Some(1); 8]);
    assert_eq!(served.iter().map(|it| it.api_key).max(), Some(Api::DeleteGroups as i16));
}
