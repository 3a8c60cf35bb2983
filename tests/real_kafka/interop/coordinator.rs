//! A group whose coordinator dies while its members read and commit.

use futures_util::future::join_all;
use serde_json::json;
use test_support::kafka::{OwnCluster, Topic, eventually};

use super::feed::Feed;
use super::group::Group;
use super::members::{Kind, example_binary};
use super::protocol::Protocol;

on_own_cluster!(
    killing_the_coordinator_loses_no_record_and_no_confirmed_commit,
    a_kip_848_group_loses_nothing_with_its_coordinator_either,
);

const ON_ALL_NODES: [&[i32]; 6] =
    [&[1, 2, 3], &[2, 3, 1], &[3, 1, 2], &[1, 3, 2], &[2, 1, 3], &[3, 2, 1]];
/// It gets no records after the first ones, so no later commit can hide the loss of its own.
const QUIET_PARTITION: i32 = 5;
const FIRST_RECORDS: i64 = 1_000;

async fn killing_the_coordinator_loses_no_record_and_no_confirmed_commit(cluster: OwnCluster) {
    kill_the_coordinator_of(&[Protocol::Range, Protocol::CooperativeSticky], cluster).await;
}

async fn a_kip_848_group_loses_nothing_with_its_coordinator_either(cluster: OwnCluster) {
    kill_the_coordinator_of(&[Protocol::Kip848], cluster).await;
}

/// A group for each protocol shares the one death, because bringing a node back is slow.
async fn kill_the_coordinator_of(protocols: &[Protocol], cluster: OwnCluster) {
    example_binary().await;
    let topic = cluster.placed_topic(&ON_ALL_NODES, json!({})).await;
    let mut groups = vec![Group::new(&cluster, &topic, protocols[0])];
    let coordinator = cluster.coordinator_of(groups[0].name()).await;
    for &protocol in &protocols[1..] {
        groups.push(group_at(coordinator, &cluster, &topic, protocol).await);
    }
    for group in &mut groups {
        for _ in 0..2 {
            let member = group.join(Kind::Example);
            group.excuse_repeats(member);
        }
    }
    join_all(groups.iter().map(Group::settled)).await;
    cluster.produce_sequence(&topic, 0..FIRST_RECORDS).await;
    let feed = Feed::start(&cluster, &topic, 0..QUIET_PARTITION).await;
    let quiet_commit = async |group: &Group| {
        cluster.committed_offsets(group.name(), &topic).await[QUIET_PARTITION as usize]
    };
    for group in &groups {
        eventually("a commit", async || quiet_commit(group).await == Some(FIRST_RECORDS)).await;
        group.all_consume_more().await;
        assert_eq!(cluster.coordinator_of(group.name()).await, coordinator);
    }

    cluster.kill(coordinator).await;

    for group in &mut groups {
        assert_eq!(quiet_commit(group).await, Some(FIRST_RECORDS));
        // Its partitions can only come from the new coordinator, and start at that one's commits.
        group.join(Kind::Example);
    }
    for group in &groups {
        group.settled().await;
        group.all_consume_more().await;
    }
    feed.stop().await;
    join_all(groups.into_iter().map(Group::finish)).await;
}

/// A group's name decides on its coordinator.
async fn group_at(node: i32, cluster: &OwnCluster, topic: &Topic, protocol: Protocol) -> Group {
    loop {
        let group = Group::new(cluster, topic, protocol);
        if cluster.coordinator_of(group.name()).await == node {
            return group;
        }
    }
}
