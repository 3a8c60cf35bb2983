//! Keys that depend on each other, and what becomes of them in a client.

use std::time::Duration;

use gracchus_mock::{Api, Fault};
use rdkafka::client::{Client, DefaultClientContext};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::types::RDKafkaType::{self, RD_KAFKA_CONSUMER, RD_KAFKA_PRODUCER};
use rdkafka::{ClientConfig, Message};

use super::listener::{Listener, config};
use crate::support::{Embedded, PATIENCE, config_for};

/// The entry is passed over, as it names another protocol.
const NO_USABLE_BROKER: &str = "SSL://127.0.0.1:1";

fn create(kind: RDKafkaType, pairs: &str) -> KafkaResult<()> {
    match kind {
        RD_KAFKA_PRODUCER => config(pairs).create::<BaseProducer>().map(drop),
        RD_KAFKA_CONSUMER => config(pairs).create::<BaseConsumer>().map(drop),
    }
}

#[test]
fn keys_that_contradict_each_other_stop_the_creation() {
    let producers = [
        "enable.idempotence=true acks=1",
        "enable.idempotence=true max.in.flight=6",
        "enable.idempotence=true retries=0",
        "enable.idempotence=true queuing.strategy=lifo",
        "enable.idempotence=true queue.buffering.backpressure.threshold=2",
        "enable.gapless.guarantee=true",
        "transactional.id=t enable.idempotence=false",
        "transactional.id=t acks=0",
        "transactional.id=t socket.timeout.ms=60101",
        "transactional.id=t message.timeout.ms=60001",
        "linger.ms=100 message.timeout.ms=100",
        "reconnect.backoff.ms=10001",
        "partition.assignment.strategy=sticky",
        "ssl.keystore.location=store",
        "security.protocol=ssl ssl.ca.location=/no/such/file",
        "security.protocol=ssl ssl.certificate.pem=garbage",
        "security.protocol=sasl_plaintext sasl.mechanism=PLAIN sasl.username=a",
        "security.protocol=sasl_plaintext sasl.mechanism=plain sasl.username=a sasl.password=b",
    ];
    let consumers = [
        "max.poll.interval.ms=44999",
        "group.protocol=consumer session.timeout.ms=45000",
        "group.protocol=consumer heartbeat.interval.ms=3000",
        "group.protocol=consumer partition.assignment.strategy=range",
        "group.protocol=consumer group.protocol.type=consumer",
        "partition.assignment.strategy=range,cooperative-sticky",
        "partition.assignment.strategy=Range",
        "fetch.min.bytes=0",
        "fetch.max.bytes=999999",
        "receive.message.max.bytes=52429311",
    ];
    for (kind, cases) in [(RD_KAFKA_PRODUCER, &producers[..]), (RD_KAFKA_CONSUMER, &consumers)] {
        for pairs in cases {
            let outcome = create(kind, pairs);
            assert!(matches!(outcome, Err(KafkaError::ClientCreation(_))), "{pairs}: {outcome:?}");
        }
    }
}

#[test]
fn keys_that_librdkafka_lets_pass_do_so() {
    let producers = [
        "",
        "enable.idempotence=true acks=all max.in.flight=5 retries=1",
        "transactional.id=t socket.timeout.ms=60100 message.timeout.ms=0",
        "transactional.id=t transaction.timeout.ms=1000",
        "message.timeout.ms=1",
        "message.timeout.ms=0 linger.ms=900000",
        "max.poll.interval.ms=1 group.protocol=consumer session.timeout.ms=5 offset.store.method=file",
        "retry.backoff.ms=5000 topic.metadata.refresh.interval.ms=-1 batch.size=1",
        "sasl.username=a sasl.password=b sasl.mechanism=x ssl.ca.location=/no/such/file",
        "enable.ssl.certificate.verification=false ssl.cipher.suites=x",
        "security.protocol=sasl_plaintext sasl.mechanism=OAUTHBEARER",
    ];
    let consumers = [
        "",
        "enable.idempotence=true acks=7 linger.ms=10 message.timeout.ms=1 transactional.id=t",
        "group.id=g session.timeout.ms=1000 max.poll.interval.ms=1000 group.remote.assignor=x",
        "group.id=g group.protocol=consumer max.poll.interval.ms=1000 group.remote.assignor=x",
        "group.id=g auto.commit.interval.ms=0 partition.assignment.strategy=roundrobin,,range",
        "group.instance.id=i queued.max.messages.kbytes=1 receive.message.max.bytes=1000512",
    ];
    for (kind, cases) in [(RD_KAFKA_PRODUCER, &producers[..]), (RD_KAFKA_CONSUMER, &consumers)] {
        cases.iter().for_each(|pairs| assert_eq!(create(kind, pairs), Ok(()), "{pairs}"));
    }
}

#[test]
fn a_config_keeps_what_it_is_given_and_hides_passwords() {
    let mut config = config("a=1 b=1 c=1 sasl.password=hunter2");
    config.extend([("b".to_owned(), "2".to_owned())]);
    config.remove("c").set("a", "3");
    let shown = [("a", "3"), ("b", "2"), ("sasl.password", "[sanitized for safety]")];
    assert_eq!(config.config_map(), shown.into());
    assert_eq!([config.get("sasl.password"), config.get("c")], [Some("hunter2"), None]);
    let debug = format!("{config:?}");
    assert!(debug.ends_with(r#"conf_map: {"a": "3", "b": "2"} }"#), "{debug}");
}

#[test]
fn a_bare_client_has_no_fatal_error_and_takes_credentials() {
    let config = ClientConfig::new();
    let checked = config.create_native_config().unwrap();
    let client = Client::new(&config, checked, RD_KAFKA_PRODUCER, DefaultClientContext).unwrap();
    assert_eq!(client.fatal_error(), None);
    assert_eq!(client.sasl_set_credentials("a", "b"), Ok(()));
    assert!(matches!(client.sasl_set_credentials("a", "b\0"), Err(KafkaError::Nul(_))));
    assert!(client.fetch_metadata(None, Duration::from_millis(50)).is_err());
}

#[test]
fn doubtful_keys_are_logged() {
    let pairs = "linger.ms=1 api.version.request=true sasl.mechanism=GSSAPI sasl.username=a";
    let mut listener = Listener::new(&config(pairs));
    listener.poll_until(|listener| listener.logs("CONFWARN").len() >= 5);
    let logs = listener.logs("CONFWARN");
    let expected = [
        (4, "api.version.request"),
        (4, "queue.buffering.max.ms"),
        (4, "sasl.mechanism"),
        (4, "sasl.username"),
        (5, "bootstrap.servers"),
    ];
    assert_eq!(logs.len(), expected.len(), "{logs:?}");
    for ((level, message), (expected_level, key)) in logs.iter().zip(expected) {
        assert!(*level == expected_level && message.contains(key), "{logs:?}");
    }
    assert_eq!(listener.codes(), []);

    let mut quiet = Listener::new(config_for(NO_USABLE_BROKER).set("log_level", "3"));
    quiet.wait_for(rdkafka::error::RDKafkaErrorCode::AllBrokersDown);
    assert_eq!([quiet.logs("CONFWARN"), quiet.logs("BROKER")], [[], []]);
}

#[test]
fn brokers_are_told_the_client_id_as_it_is() {
    for (given, told) in [("", "rdkafka"), (" ${env:HOME}\\n ", "${env:HOME}\\n ")] {
        let cluster = Embedded::start(1);
        let mut config = config_for(format!(" plaintext://{}/ ,", cluster.bootstrap()));
        config.set("client.id", given).set("broker.address.family", "v4");
        let consumer: BaseConsumer = config.create().unwrap();
        consumer.fetch_metadata(None, PATIENCE).unwrap();
        assert_eq!(cluster.requests().last().unwrap().client_id(), told);
    }
}

#[test]
fn the_smallest_limits_still_move_records() {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 1);
    let mut config = config(
        "message.max.bytes=1000 queued.max.messages.kbytes=1 fetch.message.max.bytes=1 \
         group.id=g auto.offset.reset=beginning topic.compression.codec=gzip",
    );
    config.set("bootstrap.servers", cluster.bootstrap());
    let producer: BaseProducer = config.create().unwrap();
    (0..20).for_each(|_| producer.send(BaseRecord::<(), _>::to("t").payload(&[7; 800])).unwrap());
    producer.flush(PATIENCE).unwrap();
    let consumer: BaseConsumer = config.create().unwrap();
    let mut list = rdkafka::TopicPartitionList::new();
    list.add_partition("t", 0);
    consumer.assign(&list).unwrap();
    let offsets = Vec::from_iter(consumer.iter().take(3).map(|it| it.unwrap().offset()));
    assert_eq!((offsets, cluster.end_offset("t", 0)), (vec![0, 1, 2], 20));
}

#[test]
fn a_write_that_outlasts_the_socket_timeout_is_repeated() {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 1);
    cluster.inject(Fault::on(Api::Produce).times(1).delay_reply(PATIENCE / 2));
    let producer: BaseProducer =
        cluster.config().set("socket.timeout.ms", "1000").create().unwrap();
    producer.send(BaseRecord::<(), _>::to("t").payload("a")).unwrap();
    producer.flush(PATIENCE).unwrap();
    assert!(cluster.end_offset("t", 0) >= 2);
}

#[test]
fn a_mock_cluster_takes_the_place_of_the_addresses_and_the_protocol() {
    let pairs = "test.mock.num.brokers=2 test.mock.broker.rtt=100 security.protocol=sasl_ssl";
    let mut config = config(pairs);
    let producer: BaseProducer =
        config.set("bootstrap.servers", NO_USABLE_BROKER).create().unwrap();
    let began = std::time::Instant::now();
    assert_eq!(producer.client().fetch_metadata(None, PATIENCE).unwrap().brokers().len(), 2);
    assert!(began.elapsed() >= Duration::from_millis(100));
}
