use std::time::Duration;

use gracchus_mock::{Api, Cluster, codes};
use kafka_protocol::messages::{ApiVersionsRequest, MetadataRequest, MetadataResponse};
use tokio::time::{Instant, sleep};

use crate::support::*;

async fn metadata(cluster: &Cluster) -> MetadataResponse {
    Peer::of(cluster, 1).await.call(&MetadataRequest::default().with_topics(None), 12).await
}

#[tokio::test(start_paused = true)]
async fn the_leader_sends_readers_to_a_follower_that_has_bounds_of_its_own() {
    let cluster = cluster(2, 1);
    for value in ["a", "b", "c"] {
        cluster.append(TOPIC, 0, [value]);
    }
    cluster.set_follower(TOPIC, 0, Some(2));
    cluster.set_follower_bounds(TOPIC, 0, Some(1), Some(2));
    let redirected = Peer::of(&cluster, 1).await.fetch(&fetch_of(&[(0, 0)])).await.remove(0);
    assert_eq!((redirected.preferred_read_replica.0, redirected.high_watermark), (2, 3));

    let mut follower = Peer::of(&cluster, 2).await;
    let mut read = async |offset| follower.fetch(&fetch_of(&[(0, offset)])).await.remove(0);
    assert_eq!(
        [read(0).await.error_code, read(3).await.error_code],
        [codes::OFFSET_OUT_OF_RANGE; 2]
    );
    let data = read(1).await;
    assert_eq!((batches(&data), data.log_start_offset, data.high_watermark), (vec![vec![1]], 1, 2));
    cluster.set_follower_bounds(TOPIC, 0, None, None);
    assert_eq!(batches(&read(0).await).len(), 3);
}

#[tokio::test(start_paused = true)]
async fn requests_in_flight_share_a_round_trip_that_can_be_cut_short() {
    let (cluster, request) = (cluster(1, 1), frame(&ApiVersionsRequest::default(), 0));
    cluster.set_round_trip_time(1, Duration::from_secs(5));
    let (mut peer, began) = (Peer::of(&cluster, 1).await, Instant::now());
    peer.send(&request.repeat(3)).await;
    for _ in 0..3 {
        peer.receive::<ApiVersionsRequest>(0).await.unwrap();
        assert_eq!(began.elapsed().as_secs(), 5);
    }
    peer.send(&request).await;
    sleep(Duration::from_secs(1)).await;
    cluster.set_round_trip_time(1, Duration::ZERO);
    peer.receive::<ApiVersionsRequest>(0).await.unwrap();
    assert_eq!(began.elapsed().as_secs(), 6);
}

#[tokio::test(start_paused = true)]
async fn an_isolated_broker_is_not_listed_but_still_leads() {
    let cluster = cluster(2, 2);
    cluster.set_rack(1, "north");
    cluster.isolate_broker(2);
    let answer = metadata(&cluster).await;
    assert_eq!(Vec::from_iter(answer.brokers.iter().map(|it| it.rack.as_deref())), [Some("north")]);
    assert_eq!(answer.topics[0].partitions[1].leader_id.0, 2);

    // Starting it does not end its isolation.
    cluster.stop_broker(2);
    cluster.start_broker(2);
    let (host, port) = address(&cluster, 2);
    assert!(cluster.connector()(host, port).await.is_err());
    cluster.reconnect_broker(2);
    Peer::of(&cluster, 2).await.call(&ApiVersionsRequest::default(), 0).await;
}

#[tokio::test(start_paused = true)]
async fn only_the_versions_that_are_left_are_advertised_and_served() {
    let cluster = cluster(1, 1);
    cluster.limit_versions(Api::Metadata, 4..=7);
    cluster.limit_versions(Api::Produce, 0..=2);
    let mut peer = Peer::of(&cluster, 1).await;
    let served = peer.call(&ApiVersionsRequest::default(), 0).await.api_keys;
    let of = |api| served.iter().find(|it| Api::from_key(it.api_key) == Some(api));
    let versions = |api| of(api).map(|it| (it.min_version, it.max_version));
    assert_eq!((versions(Api::Metadata), versions(Api::Produce)), (Some((4, 7)), None));
    assert!(peer.try_call(&MetadataRequest::default(), 8).await.is_none());
}
