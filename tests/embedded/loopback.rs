//! Bootstrap addresses that go through the real resolver and real sockets.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use gracchus::Client;
use test_support::embedded::*;
use tokio::net::{TcpListener, TcpStream};

/// Reads through a listener on `ip` alone, which the client knows as `host`.
async fn read_through(ip: IpAddr, host: &str) {
    let listener = TcpListener::bind((ip, 0)).await.expect("this machine listens on loopback");
    let world = World::on(Cluster::start(1).await.unwrap(), 1, BACKLOG);
    let (port, broker) = (listener.local_addr().unwrap().port(), world.bootstrap());
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut far = TcpStream::connect(&broker).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
        }
    });
    let client = Client::builder(format!("{host}:{port}"));
    world.reader_of(client, |c| c).await.catch_up(&world).await;
}

#[test]
#[ignore = "needs IPv6: run tests/run"]
fn a_bracketed_ipv6_address_connects() {
    in_real_time(async || read_through(Ipv6Addr::LOCALHOST.into(), "[::1]").await);
}

#[test]
fn localhost_connects_where_only_ipv4_listens() {
    in_real_time(async || read_through(Ipv4Addr::LOCALHOST.into(), "localhost").await);
}

#[test]
#[ignore = "needs localhost to name ::1: run tests/run"]
fn localhost_connects_where_only_ipv6_listens() {
    in_real_time(async || read_through(Ipv6Addr::LOCALHOST.into(), "localhost").await);
}
