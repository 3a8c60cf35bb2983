//! Bootstrap addresses that go through the real resolver and real sockets.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use gracchus::Client;
use tokio::net::{TcpListener, TcpStream, lookup_host};

use crate::support::*;

/// Reads through a listener on `ip` alone, which the client knows as `host`.
async fn read_through(ip: IpAddr, host: &str) {
    let Ok(listener) = TcpListener::bind((ip, 0)).await else {
        return eprintln!("skipped: this machine cannot listen on {ip}");
    };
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
fn a_bracketed_ipv6_address_connects() {
    in_real_time(async || read_through(Ipv6Addr::LOCALHOST.into(), "[::1]").await);
}

#[test]
fn localhost_connects_whichever_of_its_families_listens() {
    in_real_time(async || {
        let known: Vec<_> = lookup_host("localhost:0").await.unwrap().map(|a| a.ip()).collect();
        for ip in [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()] {
            if known.contains(&ip) {
                read_through(ip, "localhost").await;
            }
        }
    });
}
