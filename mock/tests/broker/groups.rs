//! What the coordinators do with connections, the clock and other clients.

use std::time::Duration;

use gracchus_mock::{Api, Cluster, Versions, codes};
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::{
    ConsumerGroupHeartbeatRequest, GroupId, JoinGroupRequest, SyncGroupRequest,
};
use test_support::programs::kafka_script;
use tokio::time::{Instant, sleep};

use crate::other_clients::run;
use crate::support::*;

const GROUP: &str = "g";
const SESSION: Duration = Duration::from_secs(10);
const MOMENT: Duration = Duration::from_millis(1);
/// The last version of JoinGroup that admits a member in one step.
const ONE_STEP_JOIN: i16 = 3;

pub fn join() -> JoinGroupRequest {
    JoinGroupRequest::default()
        .with_group_id(GroupId(GROUP.into()))
        .with_session_timeout_ms(SESSION.as_millis() as i32)
        .with_rebalance_timeout_ms(60_000)
        .with_protocol_type("consumer".into())
        .with_protocols(vec![JoinGroupRequestProtocol::default().with_name("range".into())])
}

pub fn first_heartbeat() -> ConsumerGroupHeartbeatRequest {
    ConsumerGroupHeartbeatRequest::default()
        .with_group_id(GroupId(GROUP.into()))
        .with_member_id("m".into())
        .with_rebalance_timeout_ms(60_000)
        .with_subscribed_topic_names(Some(vec![topic()]))
        .with_topic_partitions(Some(Vec::new()))
}

/// A group on broker 1 with one classic member, which says no more.
pub async fn stable_group() -> (Cluster, Peer) {
    let cluster = cluster(2, 1);
    cluster.move_coordinator(GROUP, 1);
    let mut peer = Peer::of(&cluster, 1).await;
    let joined = peer.call(&join(), ONE_STEP_JOIN).await;
    let sync = SyncGroupRequest::default()
        .with_group_id(GroupId(GROUP.into()))
        .with_generation_id(joined.generation_id)
        .with_member_id(joined.member_id);
    assert_eq!(peer.call(&sync, 5).await.error_code, codes::NONE);
    (cluster, peer)
}

#[tokio::test(start_paused = true)]
async fn a_held_join_is_answered_when_a_silent_member_expires() {
    let (cluster, mut peer) = stable_group().await;
    let began = Instant::now();
    assert_eq!(peer.call(&join(), ONE_STEP_JOIN).await.members.len(), 1);
    assert_eq!(began.elapsed(), SESSION);
    assert!(cluster.members(GROUP)[0].is_leader());
}

#[tokio::test(start_paused = true)]
async fn a_new_coordinator_ends_held_joins_and_renews_sessions() {
    let (cluster, mut peer) = stable_group().await;
    peer.send(&frame(&join(), ONE_STEP_JOIN)).await;
    sleep(SESSION - MOMENT).await;
    cluster.move_coordinator(GROUP, 2);
    let refused = peer.receive::<JoinGroupRequest>(ONE_STEP_JOIN).await.unwrap();
    assert_eq!(refused.error_code, codes::NOT_COORDINATOR);
    sleep(SESSION - MOMENT).await;
    assert_eq!(cluster.members(GROUP).len(), 1);
    sleep(MOMENT).await;
    assert_eq!(cluster.members(GROUP), []);
}

#[tokio::test(start_paused = true)]
async fn a_group_changes_protocol_only_while_it_is_empty() {
    let (cluster, mut peer) = stable_group().await;
    assert_eq!(peer.call(&first_heartbeat(), 1).await.error_code, codes::GROUP_ID_NOT_FOUND);
    cluster.expel_member(GROUP, cluster.members(GROUP)[0].id());
    assert_eq!(peer.call(&first_heartbeat(), 1).await.error_code, codes::NONE);
    assert_eq!(cluster.members(GROUP)[0].assignment(), [(TOPIC.to_owned(), 0)]);
    for version in 0..=9 {
        let refused = peer.call(&join(), version).await;
        assert_eq!(refused.error_code, codes::INCONSISTENT_GROUP_PROTOCOL);
    }
}

#[tokio::test(start_paused = true)]
async fn a_flawed_first_heartbeat_is_refused() {
    let cluster = cluster(1, 1);
    let mut peer = Peer::of(&cluster, 1).await;
    let good = first_heartbeat;
    for (request, code) in [
        (good().with_member_id("".into()), codes::INVALID_REQUEST),
        (good().with_topic_partitions(None), codes::INVALID_REQUEST),
        (good().with_subscribed_topic_names(None), codes::INVALID_REQUEST),
        (good().with_rebalance_timeout_ms(-1), codes::INVALID_REQUEST),
        (good().with_server_assignor(Some("other".into())), codes::UNSUPPORTED_ASSIGNOR),
        (good().with_subscribed_topic_regex(Some("(".into())), codes::INVALID_REGULAR_EXPRESSION),
    ] {
        assert_eq!(peer.call(&request, 1).await.error_code, code);
    }
    assert_eq!(cluster.members(GROUP), []);
    let named = peer.call(&good().with_member_id("".into()), 0).await;
    assert_eq!(named.member_id.as_deref(), Some(cluster.members(GROUP)[0].id()));
}

async fn filled_cluster(versions: Versions) -> Cluster {
    let cluster = Cluster::builder().brokers(3).versions(versions).start().await.unwrap();
    cluster.create_topic(TOPIC, 2);
    cluster.append(TOPIC, 0, ["a", "b"]);
    cluster.append(TOPIC, 1, ["c"]);
    cluster
}

#[track_caller]
fn assert_read_committed_and_left(cluster: &Cluster, output: &str) {
    let mut lines: Vec<_> = output.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["a", "b", "c"]);
    assert_eq!([0, 1].map(|index| cluster.committed(GROUP, TOPIC, index)), [Some(2), Some(1)]);
    assert_eq!(cluster.members(GROUP), []);
}

#[tokio::test]
#[ignore = "needs Kafka's tools: run tests/run"]
async fn javas_console_consumer_reads_in_a_group_under_both_protocols() {
    for (protocol, api) in [("classic", Api::SyncGroup), ("consumer", Api::ConsumerGroupHeartbeat)]
    {
        let cluster = filled_cluster(Versions::Latest).await;
        let arguments = format!(
            "tool consumer.ConsoleConsumer --bootstrap-server {} --topic {TOPIC} --group {GROUP} \
             --consumer-property group.protocol={protocol} --from-beginning --max-messages 3 \
             --timeout-ms 60000",
            cluster.bootstrap()
        );
        let output = run(kafka_script(), &arguments, "").await;
        // Newer releases print a deprecation notice among the records.
        let records: Vec<_> = output.lines().filter(|line| !line.contains("deprecated")).collect();
        assert_read_committed_and_left(&cluster, &records.join("\n"));
        assert!(cluster.requests().iter().any(|request| request.api() == api));
    }
}

#[tokio::test]
#[ignore = "needs Kafka's tools: run tests/run"]
async fn kcat_reads_in_a_group() {
    for versions in [Versions::Latest, Versions::Kafka21, Versions::EventHubs] {
        let cluster = filled_cluster(versions).await;
        let arguments = format!(
            "-b {} -X auto.offset.reset=earliest -e -G {GROUP} {TOPIC}",
            cluster.bootstrap()
        );
        assert_read_committed_and_left(
            &cluster,
            &run(tokio::process::Command::new("kcat"), &arguments, "").await,
        );
    }
}
