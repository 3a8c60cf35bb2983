//! What a context is told of connections that fail.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;
use rdkafka::error::RDKafkaErrorCode::{AllBrokersDown, BadMessage, BrokerTransportFailure};

use super::listener::{Closed, Listener};
use crate::support::{Embedded, PATIENCE, config_for, wait_until};

/// Long enough for several attempts to connect.
const A_WHILE: Duration = Duration::from_millis(700);

#[test]
fn a_refused_connection_is_told_without_any_call_and_not_again_and_again() {
    let closed = Closed::new();
    let mut listener =
        Listener::new(config_for(closed.address()).set("reconnect.backoff.ms", "20"));
    listener.wait_for(AllBrokersDown);
    listener.poll_until(|listener| listener.codes().len() >= 3);
    listener.poll_for(A_WHILE);

    assert_eq!(listener.codes(), [BrokerTransportFailure, AllBrokersDown, BrokerTransportFailure]);
    let returned = Vec::from_iter(listener.codes().into_iter().map(KafkaError::MessageConsumption));
    assert_eq!(listener.returned, returned);
    assert!(listener.errors()[0].1.contains(&closed.address()), "{:?}", listener.errors());
    assert_eq!(Vec::from_iter(listener.logs("FAIL").iter().map(|log| log.0)), [3, 3]);
    assert_eq!(listener.consumer.client().fatal_error(), None);
}

#[test]
fn one_bad_address_among_good_ones_is_no_outage() {
    let (closed, cluster) = (Closed::new(), Embedded::start(1));
    let mut listener =
        Listener::new(&config_for(format!("{},{}", closed.address(), cluster.bootstrap())));
    listener.consumer.fetch_metadata(None, PATIENCE).unwrap();
    listener.poll_for(A_WHILE);
    assert!(listener.codes().iter().all(|code| *code == BrokerTransportFailure));
}

#[test]
fn an_idle_client_hears_of_each_outage_and_of_nothing_between() {
    let cluster = Embedded::start(1);
    let mut listener = Listener::new(cluster.config().set("reconnect.backoff.max.ms", "200"));
    for _ in 0..2 {
        listener.consumer.fetch_metadata(None, PATIENCE).unwrap();
        listener.poll_for(Duration::from_millis(100));
        let before = listener.codes().len();
        listener.poll_for(Duration::from_millis(200));
        assert_eq!(listener.codes().len(), before);
        cluster.stop_broker(1);
        listener.poll_until(|listener| {
            let codes = listener.codes();
            codes[before..].contains(&AllBrokersDown) && codes.len() > before + 1
        });
        cluster.start_broker(1);
    }
    assert!(
        listener.logs("FAIL").iter().any(|(level, _)| *level == 6),
        "{:?}",
        listener.logs("FAIL")
    );
}

#[test]
fn closing_an_idle_connection_is_no_error() {
    let cluster = Embedded::start(1);
    let mut listener = Listener::new(cluster.config().set("connections.max.idle.ms", "100"));
    listener.consumer.fetch_metadata(None, PATIENCE).unwrap();
    let first = cluster.requests().last().unwrap().connection();
    listener.poll_until(|_| cluster.requests().last().unwrap().connection() > first + 1);
    assert_eq!((listener.errors(), listener.logs("FAIL")), (vec![], vec![]));
}

/// Runs `serve` for the first connection, and keeps the port for as long as the listener lives.
fn impostor(serve: fn(TcpStream)) -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (accepting, address) = (listener.try_clone().unwrap(), listener.local_addr().unwrap());
    std::thread::spawn(move || serve(accepting.accept().unwrap().0));
    (listener, address.to_string())
}

#[test]
fn a_web_server_is_a_bad_message_and_the_log_level_is_obeyed() {
    let (_port, address) = impostor(|mut stream| {
        drop(stream.read(&mut [0; 512]));
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        drop(stream.read(&mut [0; 512]));
    });
    let mut config = config_for(address);
    let mut listener = Listener::at_level(config.set("log_level", "2"), RDKafkaLogLevel::Critical);
    listener.wait_for(AllBrokersDown);
    assert_eq!(
        (listener.codes(), listener.logs("FAIL")),
        (vec![BadMessage, AllBrokersDown], vec![])
    );
}

#[test]
fn a_silent_server_is_only_logged_before_all_brokers_are_down() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut config = config_for(silent.local_addr().unwrap().to_string());
    let mut listener = Listener::new(config.set("socket.connection.setup.timeout.ms", "1000"));
    listener.wait_for(AllBrokersDown);
    assert_eq!((listener.codes(), listener.logs("FAIL")[0].0), (vec![AllBrokersDown], 4));
}

#[test]
fn a_list_without_a_usable_address_means_that_all_brokers_are_down() {
    let mut listener = Listener::new(&config_for("SSL://127.0.0.1:1"));
    listener.wait_for(AllBrokersDown);
    assert_eq!((listener.codes(), listener.logs("BROKER")[0].0), (vec![AllBrokersDown], 4));
}

#[test]
fn a_client_that_was_made_before_its_cluster_works_and_leaves_no_connection() {
    let cluster = Embedded::start(1);
    cluster.stop_broker(1);
    let mut listener = Listener::new(&cluster.config());
    listener.wait_for(AllBrokersDown);
    cluster.start_broker(1);
    wait_until(|| cluster.open_connections() > 0);
    assert_eq!(listener.consumer.client().fetch_cluster_id(PATIENCE), Some(cluster.id()));
    drop(listener);
    wait_until(|| cluster.open_connections() == 0);
}

#[test]
fn a_client_follows_its_addresses_to_another_cluster() {
    let cluster = Embedded::start(1);
    let listener = Listener::new(&cluster.config());
    listener.consumer.fetch_metadata(None, PATIENCE).unwrap();
    cluster.replace();
    cluster.create_topic("new", 1);
    wait_until(|| {
        let metadata = listener.consumer.fetch_metadata(None, Duration::from_secs(1));
        metadata.is_ok_and(|metadata| metadata.topics().len() == 1)
    });
}
