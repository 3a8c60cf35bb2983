use std::time::Duration;

use gracchus_mock::{Api, Corruption, Fault, codes};
use kafka_protocol::messages::MetadataRequest;
use kafka_protocol::records::RecordBatchDecoder;
use tokio::time::{Instant, sleep};

use crate::requests::commit_of;
use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test(start_paused = true)]
async fn the_first_rule_that_matches_applies() {
    let cluster = cluster(2, 1);
    let fetch = || Fault::on(Api::Fetch);
    let misses = [
        Fault::on(Api::Metadata),
        fetch().broker(2),
        fetch().partition(TOPIC, 1),
        fetch().topic("other"),
        fetch().when(|request| request.version() == 4),
    ]
    .map(|fault| cluster.inject(fault.disconnect()));
    let limited = cluster.inject(fetch().skip(1).times(2).error(5));
    let standing = cluster.inject(Fault::on_any().error(6));

    let mut peer = Peer::of(&cluster, 1).await;
    for expected in [6, 5, 5, 6] {
        assert_eq!(peer.fetch(&fetch_of(&[(0, 0)])).await[0].error_code, expected);
    }
    standing.remove();
    assert_eq!(peer.fetch(&fetch_of(&[(0, 0)])).await[0].error_code, codes::NONE);
    assert_eq!((limited.hits(), standing.hits()), (2, 2));
    assert!(misses.iter().all(|fault| fault.hits() == 0));
}

#[tokio::test(start_paused = true)]
async fn a_partition_rule_fails_only_its_partition_and_sees_into_sessions() {
    let cluster = cluster(1, 2);
    let mut peer = Peer::of(&cluster, 1).await;
    let opening = fetch_of(&[(0, 0), (1, 0)]).with_session_epoch(0);
    let session = peer.call(&opening, FETCH_BY_NAME).await.session_id;
    cluster.append(TOPIC, 0, ["a"]);
    cluster.inject(Fault::on(Api::Fetch).partition(TOPIC, 1).error(56));
    let data = peer.fetch(&fetch_of(&[]).with_session_id(session).with_session_epoch(1)).await;
    assert_eq!((batches(&data[0]), data[1].error_code), (vec![vec![0]], 56));
}

#[tokio::test(start_paused = true)]
async fn only_some_reactions_apply_the_request() {
    let commits = || Fault::on(Api::OffsetCommit);
    for (fault, applied) in [
        (commits().error(16), false),
        (commits().top_level_error(16), false),
        (commits().disconnect(), false),
        (commits().hang(), false),
        (commits().delay(3 * SECOND), false),
        (commits().delay(SECOND), true),
        (commits().stall(3 * SECOND), true),
        (commits().delay_reply(3 * SECOND), true),
        (commits().lose_reply(), true),
        (commits().corrupt(Corruption::HugeSize), true),
    ] {
        let cluster = cluster(1, 1);
        cluster.inject(fault.clone());
        let mut peer = Peer::of(&cluster, 1).await;
        peer.send(&frame(&commit_of(0, 7, ""), 9)).await;
        sleep(2 * SECOND).await;
        drop(peer);
        sleep(2 * SECOND).await;
        assert_eq!(cluster.committed("g", TOPIC, 0).is_some(), applied, "{fault:?}");
        assert_eq!(cluster.open_connections(), 0, "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_throttled_connection_is_answered_and_then_muted() {
    let cluster = cluster(1, 1);
    cluster.inject(Fault::on_any().times(1).throttle(SECOND));
    let mut peer = Peer::of(&cluster, 1).await;
    let began = Instant::now();
    assert_eq!(peer.call(&MetadataRequest::default(), 12).await.throttle_time_ms, 1000);
    peer.call(&MetadataRequest::default(), 12).await;
    assert_eq!((cluster.requests()[1].received_at(), began.elapsed()), (began.into_std(), SECOND));
}

#[tokio::test(start_paused = true)]
async fn damage_in_transit_passes_and_damage_in_the_log_stays() {
    let cluster = cluster(1, 1);
    cluster.append(TOPIC, 0, ["a"]);
    let mut peer = Peer::of(&cluster, 1).await;
    let mut is_readable = async || {
        let mut records = peer.fetch(&fetch_of(&[(0, 0)])).await.remove(0).records.unwrap();
        RecordBatchDecoder::decode(&mut records).is_ok()
    };
    cluster.inject(Fault::on(Api::Fetch).times(1).corrupt(Corruption::RecordByte));
    assert_eq!([is_readable().await, is_readable().await], [false, true]);
    cluster.corrupt_batch(TOPIC, 0, 0);
    assert_eq!([is_readable().await, is_readable().await], [false, false]);
}
