use std::time::Duration;

use gracchus_mock::{Cluster, codes};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::{FetchRequest, MetadataRequest};
use tokio::time::{Instant, sleep};

use crate::support::*;

fn size(data: &PartitionData) -> usize {
    data.records.as_ref().unwrap().len()
}

#[tokio::test(start_paused = true)]
async fn a_long_poll_wakes_on_an_append() {
    let cluster = cluster(1, 1);
    let mut peer = Peer::of(&cluster, 1).await;
    let began = Instant::now();
    peer.send(&frame(&fetch_of(&[(0, 0)]), FETCH_BY_NAME)).await;
    sleep(Duration::from_millis(100)).await;
    cluster.append(TOPIC, 0, ["a"]);
    let data = partitions(peer.receive::<FetchRequest>(FETCH_BY_NAME).await.unwrap());
    assert_eq!((batches(&data[0]), began.elapsed().as_millis()), (vec![vec![0]], 100));
}

#[tokio::test(start_paused = true)]
async fn a_long_poll_wakes_on_a_leader_move_and_names_the_new_leader() {
    let cluster = cluster(2, 1);
    let mut peer = Peer::of(&cluster, 1).await;
    let metadata = peer.call(&MetadataRequest::default().with_topics(None), 12).await;
    let mut request = fetch_of(&[(0, 0)]);
    request.topics[0].topic_id = metadata.topics[0].topic_id;
    request.topics[0].partitions[0].current_leader_epoch = 0;
    let began = Instant::now();
    peer.send(&frame(&request, 17)).await;
    sleep(Duration::from_millis(100)).await;
    cluster.move_leader(TOPIC, 0, 2);

    let response = peer.receive::<FetchRequest>(17).await.unwrap();
    assert_eq!((response.node_endpoints[0].node_id.0, began.elapsed().as_millis()), (2, 100));
    let data = &partitions(response)[0];
    assert_eq!(data.error_code, codes::FENCED_LEADER_EPOCH);
    assert_eq!((data.current_leader.leader_id.0, data.current_leader.leader_epoch), (2, 1));

    request.topics[0].partitions[0].current_leader_epoch = 2;
    assert_eq!(
        partitions(peer.call(&request, 17).await)[0].error_code,
        codes::UNKNOWN_LEADER_EPOCH
    );
}

#[tokio::test(start_paused = true)]
async fn only_the_first_batch_may_exceed_a_limit_and_the_last_is_cut_off() {
    let cluster = cluster(1, 2);
    for partition in [0, 0, 1] {
        cluster.append(TOPIC, partition, ["value"]);
    }
    let mut peer = Peer::of(&cluster, 1).await;
    let batch = size(&peer.fetch(&fetch_of(&[(1, 0)])).await[0]);
    for (limit, sizes) in
        [(1, [batch, 0]), (batch + 9, [batch + 9, 0]), (3 * batch - 1, [2 * batch, 0])]
    {
        let data = peer.fetch(&fetch_of(&[(0, 0), (1, 0)]).with_max_bytes(limit as i32)).await;
        assert_eq!([size(&data[0]), size(&data[1])], sizes);
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_omits_idle_partitions_and_rotates_served_ones() {
    let cluster = cluster(1, 3);
    cluster.append(TOPIC, 0, ["a"]);
    cluster.append(TOPIC, 1, ["b"]);
    let mut peer = Peer::of(&cluster, 1).await;
    let opening = fetch_of(&[(0, 0), (1, 0), (2, 0)]).with_session_epoch(0);
    let session = peer.call(&opening, FETCH_BY_NAME).await.session_id;
    let next =
        |epoch| fetch_of(&[]).with_session_id(session).with_session_epoch(epoch).with_max_bytes(1);
    for (epoch, served) in [(1, 0), (2, 1), (3, 0)] {
        let data = peer.fetch(&next(epoch)).await;
        assert_eq!(data.iter().map(|data| data.partition_index).collect::<Vec<_>>(), [served]);
    }
    assert_eq!(peer.call(&next(3), 12).await.error_code, codes::INVALID_FETCH_SESSION_EPOCH);
    assert_eq!(peer.call(&next(4), 13).await.error_code, codes::FETCH_SESSION_TOPIC_ID_ERROR);
    peer.fetch(&next(-1)).await;
    assert_eq!(peer.call(&next(4), 12).await.error_code, codes::FETCH_SESSION_ID_NOT_FOUND);
}

#[tokio::test(start_paused = true)]
async fn a_full_session_cache_evicts_only_stale_sessions() {
    let cluster = Cluster::builder().fetch_session_slots(1).in_memory();
    cluster.create_topic(TOPIC, 1);
    let mut peer = Peer::of(&cluster, 1).await;
    let opening = fetch_of(&[(0, 0)]).with_session_epoch(0);
    for (pause, opens) in [(0, true), (100, false), (30, true)] {
        sleep(Duration::from_secs(pause)).await;
        assert_eq!(peer.call(&opening, FETCH_BY_NAME).await.session_id != 0, opens);
        assert_eq!(cluster.fetch_sessions(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn the_leader_points_to_the_replica_in_the_clients_rack() {
    let cluster = cluster(2, 1);
    cluster.append(TOPIC, 0, ["a"]);
    let request = fetch_of(&[(0, 0)]).with_rack_id("rack-2".into());
    let data = Peer::of(&cluster, 1).await.fetch(&request).await;
    assert_eq!((data[0].preferred_read_replica.0, size(&data[0])), (2, 0));
    let mut follower = Peer::of(&cluster, 2).await;
    assert_eq!(batches(&follower.fetch(&request).await[0]), [[0]]);
    let too_old = partitions(follower.call(&request, 10).await);
    assert_eq!(too_old[0].error_code, codes::NOT_LEADER_OR_FOLLOWER);
}

#[tokio::test(start_paused = true)]
async fn read_committed_stops_at_an_open_transaction_and_lists_aborted_ones() {
    let cluster = cluster(1, 1);
    let (aborted, open) = (cluster.begin_transaction(), cluster.begin_transaction());
    aborted.append(TOPIC, 0, ["a", "b"]);
    aborted.abort();
    open.append(TOPIC, 0, ["c"]);
    let mut peer = Peer::of(&cluster, 1).await;

    let data = &peer.fetch(&fetch_of(&[(0, 1)]).with_isolation_level(1)).await[0];
    assert_eq!(batches(data), [vec![0, 1], vec![2]]);
    assert_eq!((data.last_stable_offset, data.high_watermark), (3, 4));
    assert_eq!(data.aborted_transactions.as_ref().unwrap()[0].first_offset, 0);

    open.commit();
    let data = &peer.fetch(&fetch_of(&[(0, 3)]).with_isolation_level(1)).await[0];
    assert_eq!(batches(data), [[3], [4]]);
    assert_eq!(data.aborted_transactions, Some(Vec::new()));
}
