//! A client that is made without reaching its cluster.

use std::sync::{Arc, Mutex};

use gracchus::observe::{ConnectionFailed, Hooks};
use gracchus::{Client, Error, ProducerRecord, Sasl};
use gracchus_mock::MetricsSubscription;
use test_support::embedded::*;

#[test]
fn records_and_telemetry_flow_once_the_cluster_appears() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.subscribe_to_metrics(MetricsSubscription::to(["*"]).interval(seconds(1)));
        world.stop_broker(1);
        let client = world.client().connect_lazily().await.unwrap();
        assert_eq!(client.ping().await.unwrap_err().kind(), ErrorKind::Unreachable);
        let producer = client.producer().build().unwrap();
        let consumer = client.consumer().start(Start::Earliest).assign_topics([TOPIC]);
        let mut consumer = consumer.unwrap();
        let write = async { producer.send(ProducerRecord::to(TOPIC).value("a")).await?.await };
        let (written, ()) = tokio::join!(write, async {
            sleep(seconds(30)).await;
            world.start_broker(1);
        });

        assert_eq!(written.unwrap().offset(), Some(0));
        assert_eq!(consumer.next_batch().await.unwrap().unwrap().len(), 1);
        client.ping().await.unwrap();
        sleep(seconds(600)).await;
        assert!(!world.metrics_pushes().is_empty());
    });
}

#[test]
fn nothing_is_sent_until_the_first_use_whose_cluster_is_then_kept_to() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = world.client().connect_lazily().await.unwrap();
        sleep(seconds(600)).await;
        assert_eq!(world.requests().len(), 0);
        world.replace();
        client.ping().await.unwrap();
        world.replace();
        assert_eq!(client.list_topics().await.unwrap_err().kind(), ErrorKind::ClusterReplaced);
    });
}

#[tokio::test]
async fn the_settings_are_still_checked() {
    let builder = || Client::builder("localhost");
    for builder in [Client::builder(""), builder().sasl(Sasl::plain("alice", ""))] {
        assert_eq!(builder.connect_lazily().await.unwrap_err().kind(), ErrorKind::Config);
    }
}

#[tokio::test]
async fn a_login_is_replaced_only_by_a_valid_one_of_its_mechanism() {
    let builder = Client::builder("localhost");
    let without = builder.clone().connect_lazily().await.unwrap();
    let with = builder.sasl(Sasl::plain("alice", "old")).connect_lazily().await.unwrap();
    with.replace_sasl(Sasl::plain("bob", "new")).unwrap();
    for (client, sasl, cause) in [
        (&without, Sasl::plain("alice", "new"), "without SASL"),
        (&with, Sasl::scram_sha_256("alice", "new"), "SCRAM-SHA-256 cannot replace PLAIN"),
        (&with, Sasl::plain("alice", ""), "password is empty"),
    ] {
        let error = client.replace_sasl(sasl).unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.to_string().contains(cause), "{error}");
    }
}

#[derive(Default)]
struct Failures(Mutex<Vec<Error>>);

impl Hooks for Failures {
    fn on_connection_failed(&self, event: &ConnectionFailed) {
        self.0.lock().unwrap().push(event.error().clone());
    }
}

#[test]
fn a_failed_handshake_is_an_outage_if_asked_and_hooks_see_it_as_it_is() {
    simulate(async || {
        for (retries, kind) in [(false, ErrorKind::NotKafka), (true, ErrorKind::Unreachable)] {
            let failures = Arc::new(Failures::default());
            let web_server =
                |_, _| async { Ok(tokio::io::join(&b"HTTP/1.1 400"[..], tokio::io::sink())) };
            let builder =
                Client::builder("localhost").connector(web_server).hooks(failures.clone());
            let client = builder.retry_failed_handshakes(retries).connect_lazily().await.unwrap();
            let error = client.ping().await.unwrap_err();
            assert_eq!((error.kind(), error.is_retriable()), (kind, retries), "{error}");
            assert!(error.to_string().contains("it answered in HTTP"), "{error}");
            assert_eq!(failures.0.lock().unwrap()[0].kind(), ErrorKind::NotKafka);
        }
    });
}
