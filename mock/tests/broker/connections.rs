use std::time::Duration;

use gracchus_mock::{Api, Cluster, Fault};
use kafka_protocol::messages::{ApiVersionsRequest, FetchRequest, MetadataRequest};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep, timeout};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn bytes_that_are_no_request_close_only_their_connection() {
    let cluster = cluster(1, 1);
    let mut bystander = Peer::of(&cluster, 1).await;
    let garbage: [&[u8]; 7] = [
        b"GET / HTTP/1.1\r\n\r\n",
        b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03",
        b"\xff\xff\xff\xff",
        b"\0\0\0\0",
        // An unknown API.
        b"\0\0\0\x0a\x7f\0\0\0\0\0\0\0\xff\xff",
        // Metadata for billions of topics, in the plain and in the flexible encoding.
        b"\0\0\0\x0e\0\x03\0\x01\0\0\0\0\xff\xff\x7f\xff\xff\xff",
        b"\0\0\0\x10\0\x03\0\x0c\0\0\0\0\xff\xff\0\xff\xff\xff\xff\x0f",
    ];
    for bytes in garbage {
        let mut peer = Peer::of(&cluster, 1).await;
        peer.send(bytes).await;
        assert_eq!(peer.0.read(&mut [0]).await.unwrap(), 0, "{bytes:?}");
    }
    assert_eq!(bystander.call(&MetadataRequest::default(), 12).await.brokers.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn damaged_requests_leave_the_broker_serving() {
    let cluster = cluster(1, 2);
    cluster.append(TOPIC, 0, ["a"]);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut bytes = frame(&fetch_of(&[(0, 0), (1, 0)]), random.i16(4..=18));
        // The low byte of the API key, so that every decoder gets its share.
        bytes[5] = if random.bool() { bytes[5] } else { random.u8(..24) };
        for _ in 0..3 {
            let index = random.usize(14..bytes.len());
            bytes[index] = random.u8(..);
        }
        let mut peer = Peer::of(&cluster, 1).await;
        peer.send(&bytes).await;
        peer.0.shutdown().await.unwrap();
        peer.0.read_to_end(&mut Vec::new()).await.unwrap();
    }
    let mut peer = Peer::of(&cluster, 1).await;
    assert_eq!(batches(&peer.fetch(&fetch_of(&[(0, 0)])).await[0]), [[0]]);
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_behind_a_long_poll() {
    let cluster = cluster(1, 1);
    let mut peer = Peer::of(&cluster, 1).await;
    let began = Instant::now();
    peer.send(&frame(&fetch_of(&[(0, 0)]), FETCH_BY_NAME)).await;
    peer.send(&frame(&MetadataRequest::default(), 12)).await;
    peer.receive::<FetchRequest>(FETCH_BY_NAME).await.unwrap();
    peer.receive::<MetadataRequest>(12).await.unwrap();
    assert_eq!(cluster.requests()[1].received_at() - began.into_std(), Duration::from_millis(500));
}

#[tokio::test]
async fn dropping_the_cluster_ends_its_tasks_and_connections() {
    for cluster in [Cluster::start(2).await.unwrap(), Cluster::in_memory(2)] {
        let hang = cluster.inject(Fault::on(Api::ApiVersions).hang());
        let mut peer = Peer::of(&cluster, 2).await;
        peer.send(&frame(&ApiVersionsRequest::default(), 0)).await;
        while hang.hits() == 0 {
            sleep(Duration::from_millis(1)).await;
        }
        assert_eq!(cluster.open_connections(), 1);
        let (connect, (host, port)) = (cluster.connector(), address(&cluster, 1));
        drop(cluster);
        assert!(peer.receive::<ApiVersionsRequest>(0).await.is_none());
        assert!(connect(host, port).await.is_err());
        assert_eq!(Handle::current().metrics().num_alive_tasks(), 0);
    }
}

#[tokio::test]
async fn a_broker_leaves_and_returns_to_its_port_at_once() {
    let cluster = Cluster::start(2).await.unwrap();
    cluster.create_topic(TOPIC, 1);
    let first = address(&cluster, 1);
    let mut peer = Peer::of(&cluster, 1).await;
    peer.call(&MetadataRequest::default(), 12).await;

    cluster.stop_broker(1);
    assert!(TcpStream::connect(first.clone()).await.is_err());
    assert!(peer.receive::<MetadataRequest>(12).await.is_none());
    assert_eq!((cluster.leader(TOPIC, 0), cluster.coordinator("g")), (Some(2), 2));
    cluster.start_broker(1);
    assert_eq!(address(&cluster, 1), first);
    Peer::of(&cluster, 1).await.call(&MetadataRequest::default(), 12).await;

    cluster.relocate_broker(1);
    assert!(TcpStream::connect(first).await.is_err());
    Peer::of(&cluster, 1).await.call(&MetadataRequest::default(), 12).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_broker_answers_however_quickly_it_has_left_and_returned() {
    let cluster = Cluster::start(1).await.unwrap();
    for round in 0..1000 {
        for _ in 0..5 {
            cluster.isolate_broker(1);
            cluster.reconnect_broker(1);
        }
        let mut peer = Peer::of(&cluster, 1).await;
        let request = ApiVersionsRequest::default();
        let answer = timeout(Duration::from_secs(30), peer.call(&request, 0)).await;
        assert!(answer.is_ok(), "nothing accepts the connection in round {round}");
    }
}

/// Only Linux lets a port be held while another socket listens on it.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_port_of_a_broker_that_leaves_and_returns_is_never_free() {
    let cluster = Cluster::start(1).await.unwrap();
    let address = cluster.bootstrap().parse().unwrap();
    std::thread::scope(|scope| {
        let restarts = scope.spawn(|| {
            for _ in 0..5000 {
                cluster.stop_broker(1);
                cluster.start_broker(1);
            }
        });
        let other = tokio::net::TcpSocket::new_v4().unwrap();
        while !restarts.is_finished() {
            assert!(other.bind(address).is_err(), "another socket has taken the port");
        }
    });
}

/// A new process has copies of all sockets until its program has been loaded.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_broker_leaves_and_returns_while_processes_are_started() {
    let cluster = Cluster::start(1).await.unwrap();
    std::thread::scope(|scope| {
        let processes = scope.spawn(|| {
            for _ in 0..200 {
                assert!(std::process::Command::new("true").status().unwrap().success());
            }
        });
        while !processes.is_finished() {
            cluster.stop_broker(1);
            assert!(std::net::TcpStream::connect(cluster.bootstrap()).is_err());
            cluster.start_broker(1);
        }
    });
}

#[test]
fn handles_can_be_shared_between_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Cluster, Fault, gracchus_mock::FaultHandle, gracchus_mock::Transaction)>();
}
