//! Transactions, changes of leader, deleted topics and fault rules.

use std::time::Duration;

use gracchus_mock::ShareState::*;
use gracchus_mock::{Api, Fault, Request, codes};
use tokio::io::AsyncReadExt;
use tokio::time::sleep;

use super::member::*;
use super::queue::*;
use crate::support::TOPIC;

#[tokio::test(start_paused = true)]
async fn read_committed_acquires_markers_but_nothing_aborted_or_open() {
    let cluster = embedded(1);
    cluster.set_group_config(GROUP, "share.isolation.level", "read_committed");
    cluster.append(TOPIC, 0, ["plain"]);
    let (aborted, open) = (cluster.begin_transaction(), cluster.begin_transaction());
    aborted.append(TOPIC, 0, ["aborted"]);
    aborted.abort();
    open.append(TOPIC, 0, ["committed"]);
    let mut a = member(&cluster, 1, "a").await;
    assert_eq!(a.fetch(9).await, "0-0#1 2-2#1");
    assert_eq!(a.glance(&[(0, 0, &[ACCEPT]), (2, 2, &[GAP])]).await, "");
    assert_eq!(states(&cluster), [(Accepted, 1), (Skipped, 0), (Skipped, 1), (Available, 0)]);
    open.commit();
    assert_eq!(a.fetch(9).await, "3-4#1");
}

#[tokio::test(start_paused = true)]
async fn locks_vanish_with_their_leader_and_their_deliveries_do_not_count() {
    let cluster = embedded(2);
    cluster.append(TOPIC, 0, ["accepted", "held"]);
    let mut old = member(&cluster, 1, "a").await;
    old.fetch(9).await;
    assert_eq!(old.glance(&[(0, 1, &[ACCEPT, RELEASE])]).await, "1-1#2");
    cluster.move_leader(TOPIC, 0, 2);
    assert_eq!(states(&cluster), [(Accepted, 1), (Available, 1)]);

    old.send(old.fetch_of(9, &[])).await;
    let response = old.receive().await;
    let leader = &response.responses[0].partitions[0].current_leader;
    assert_eq!((&*summary(&response), leader.leader_id, leader.leader_epoch), ("fetch:6", 2, 1));
    assert_eq!(&*response.node_endpoints[0].host, "broker-2.invalid");
    assert_eq!(old.acknowledge(&[(1, 1, &[ACCEPT])]).await, codes::UNKNOWN_TOPIC_OR_PARTITION);
    cluster.inject(Fault::on(Api::ShareAcknowledge).error(codes::NOT_LEADER_OR_FOLLOWER));
    let response = old.acknowledge_in_full(&[(1, 1, &[ACCEPT])]).await;
    assert_eq!(response.responses[0].partitions[0].current_leader.leader_id, 2);

    let mut new = member(&cluster, 2, "a").await;
    assert_eq!(new.fetch(9).await, "1-1#2");
    // The session on the old leader has no say over the locks on the new one.
    drop(old);
    sleep(Duration::from_secs(1)).await;
    assert_eq!((cluster.share_sessions(), states(&cluster)[1]), (1, (Acquired, 2)));
    cluster.restart_broker(2);
    sleep(Duration::from_secs(1)).await;
    assert_eq!((cluster.share_sessions(), states(&cluster)[1]), (0, (Available, 1)));
}

#[tokio::test(start_paused = true)]
async fn a_topic_that_is_created_again_is_another_topic() {
    let cluster = embedded(1);
    cluster.append(TOPIC, 0, ["job"]);
    let mut a = member(&cluster, 1, "a").await;
    a.fetch(9).await;
    cluster.delete_topic(TOPIC);
    cluster.create_topic(TOPIC, 1);
    cluster.append(TOPIC, 0, ["job"]);
    assert_eq!(a.glance(&[(0, 0, &[ACCEPT])]).await, "fetch:3 acknowledge:100");
    a.epoch = 0;
    assert_eq!(a.glance(&[]).await, "fetch:100");
    assert_eq!(states(&cluster), [(Available, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_rule_fails_a_fetch_its_acknowledgements_or_both() {
    let rule =
        || Fault::on(Api::ShareFetch).partition(TOPIC, 0).when(Request::has_acknowledgements);
    let cases = [
        (rule().top_level_error(7), "request:7", [Acquired, Available]),
        (rule().error(7), "fetch:7 acknowledge:7", [Acquired, Available]),
        (rule().fetch_error(7), "fetch:7", [Accepted, Available]),
        (rule().acknowledge_error(7), "acknowledge:7 1-1#1", [Acquired, Acquired]),
    ];
    for (rule, answer, expected) in cases {
        let cluster = embedded(1);
        cluster.inject(rule);
        cluster.append(TOPIC, 0, ["first"]);
        let mut a = member(&cluster, 1, "a").await;
        assert_eq!(a.fetch(9).await, "0-0#1");
        cluster.append(TOPIC, 0, ["second"]);
        assert_eq!(a.glance(&[(0, 0, &[ACCEPT])]).await, answer);
        assert_eq!(Vec::from_iter(states(&cluster).iter().map(|it| it.0)), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_applies_the_acknowledgements_and_spends_a_delivery() {
    let cluster = embedded(1);
    cluster.append(TOPIC, 0, ["first"]);
    let mut a = member(&cluster, 1, "a").await;
    a.fetch(9).await;
    cluster.append(TOPIC, 0, ["second"]);
    cluster.inject(Fault::on(Api::ShareFetch).lose_reply());
    a.send(a.fetch_of(9, &[(0, 0, &[ACCEPT])])).await;
    sleep(Duration::from_secs(1)).await;
    assert_eq!(states(&cluster), [(Accepted, 1), (Available, 1)]);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_request_is_answered_if_it_decodes_and_otherwise_ends_its_connection() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..500 {
        let cluster = embedded(1);
        cluster.append(TOPIC, 0, ["job"; 4]);
        let mut a = member(&cluster, 1, "a").await;
        a.fetch(9).await;
        let ranges: Ranges<'_> = &[(0, 1, &[RELEASE, REJECT]), (2, 3, &[ACCEPT])];
        let mut damaged = match round % 2 {
            0 => a.fetch_frame(a.fetch_of(9, ranges)),
            _ => a.acknowledge_frame(ranges),
        };
        for _ in 0..random.usize(1..3) {
            let at = random.usize(12..damaged.len());
            damaged[at] = [0, 1, 0x7f, 0x80, 0xff, random.u8(..)][random.usize(..6)];
        }
        cluster.clear_requests();
        a.peer.send(&damaged).await;
        let is_answered = a.peer.0.read_u32().await.is_ok();
        assert_eq!(is_answered, cluster.requests().len() == 1, "{damaged:?}");
    }
}
