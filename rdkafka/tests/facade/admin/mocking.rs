//! Each control of the mock cluster, as a client sees it.

use std::net::TcpStream;
use std::time::Instant;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaError::{self, MessageProduction, MetadataFetch};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::message::Message;
use rdkafka::mocking::{MockCluster, MockCoordinator};
use rdkafka::producer::{DefaultProducerContext, FutureProducer, FutureRecord, Producer};
use rdkafka::types::RDKafkaApiKey;
use rdkafka::types::RDKafkaRespErr::*;

use super::*;
use crate::support::{block_on, config_for, wait_until};

type Mock = MockCluster<'static, DefaultProducerContext>;

fn config(mock: &Mock) -> ClientConfig {
    let mut config = config_for(mock.bootstrap_servers());
    config.set("retry.backoff.ms", "10").set("reconnect.backoff.ms", "10");
    config
}

fn send(producer: &FutureProducer, payload: &str) -> Result<i64, KafkaError> {
    let record = FutureRecord::<(), _>::to("t").partition(0).payload(payload);
    block_on(producer.send(record, PATIENCE)).map(|it| it.offset).map_err(|(error, _)| error)
}

fn reader(mock: &Mock) -> BaseConsumer {
    let mut config = config(mock);
    config.set("group.id", "g").set("enable.auto.commit", "false").set("fetch.wait.max.ms", "20");
    config.create().unwrap()
}

/// The leader and the number of replicas of each partition.
fn layout(mock: &Mock, topic: &str) -> Vec<(i32, usize)> {
    let metadata = admin(&config(mock)).inner().fetch_metadata(Some(topic), PATIENCE).unwrap();
    metadata.topics()[0].partitions().iter().map(|it| (it.leader(), it.replicas().len())).collect()
}

#[test]
fn topics_are_created_by_hand_on_first_use_or_by_naming_a_partition() {
    let mock = MockCluster::new(4).unwrap();
    let replicas = |topic| Vec::from_iter(layout(&mock, topic).into_iter().map(|it| it.1));
    mock.create_topic("two", 2, 2).unwrap();
    mock.create_topic("wide", 1, 9).unwrap();
    assert_eq!(
        [replicas("two"), replicas("wide"), replicas("used")],
        [vec![2; 2], vec![4], vec![3; 4]]
    );
    mock.partition_leader("named", 1, Some(4)).unwrap();
    mock.partition_leader("named", 0, None).unwrap();
    assert_eq!(Vec::from_iter(layout(&mock, "named").into_iter().map(|it| it.0)), [-1, 4]);

    let failures = [
        (mock.create_topic("two", 1, 1), Code::TopicAlreadyExists),
        (mock.partition_leader("two", 2, Some(1)), Code::UnknownTopicOrPartition),
        (mock.partition_follower("two", 2, 1), Code::UnknownTopicOrPartition),
        (mock.follower_watermarks("two", 2, None, None), Code::UnknownTopicOrPartition),
        (mock.partition_leader("two", 0, Some(5)), Code::BrokerNotAvailable),
        (mock.broker_down(0), Code::BrokerNotAvailable),
        (mock.broker_up(5), Code::BrokerNotAvailable),
        (mock.broker_rack(5, "a"), Code::BrokerNotAvailable),
        (mock.broker_round_trip_time(5, BRIEFLY), Code::BrokerNotAvailable),
    ];
    for (outcome, code) in failures {
        assert_eq!(outcome, Err(KafkaError::MockCluster(code)));
    }
    assert_eq!(mock.broker_rack(-1, "a"), Ok(()));
}

#[test]
fn queued_errors_hit_requests_in_order_until_they_are_cleared() {
    let mock = MockCluster::new(1).unwrap();
    let producer = config(&mock).create().unwrap();
    let denied = RD_KAFKA_RESP_ERR_INVALID_REQUIRED_ACKS;
    let passing = [RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS, RD_KAFKA_RESP_ERR_NO_ERROR];
    mock.request_errors(RDKafkaApiKey::Produce, &passing);
    mock.request_errors(RDKafkaApiKey::Produce, &[denied, denied]);
    assert_eq!(send(&producer, "retried"), Ok(0));
    assert_eq!(send(&producer, "denied"), Err(MessageProduction(Code::InvalidRequiredAcks)));
    mock.clear_request_errors(RDKafkaApiKey::Produce);
    mock.request_errors(RDKafkaApiKey::Produce, &[RD_KAFKA_RESP_ERR__TRANSPORT]);
    assert_eq!(send(&producer, "sent again"), Ok(1));
}

#[test]
fn queued_errors_reach_a_transaction_and_a_consumer() {
    let mock = MockCluster::new(2).unwrap();
    mock.coordinator(MockCoordinator::Transaction("x".to_owned()), 2).unwrap();
    let producer: FutureProducer = config(&mock).set("transactional.id", "x").create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    mock.request_errors(
        RDKafkaApiKey::AddPartitionsToTxn,
        &[RD_KAFKA_RESP_ERR_CONCURRENT_TRANSACTIONS],
    );
    mock.request_errors(RDKafkaApiKey::EndTxn, &[RD_KAFKA_RESP_ERR_NOT_COORDINATOR]);
    assert_eq!(send(&producer, "committed"), Ok(0));
    producer.commit_transaction(PATIENCE).unwrap();

    let (consumer, start) = (reader(&mock), list(&[("t", 0, Offset::Offset(0))]));
    mock.request_errors(RDKafkaApiKey::Fetch, &[RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION]);
    consumer.assign(&start).unwrap();
    assert_eq!(consumer.poll(PATIENCE).unwrap().unwrap().payload(), Some(&b"committed"[..]));
    mock.request_errors(
        RDKafkaApiKey::OffsetCommit,
        &[RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE],
    );
    let refused = consumer.commit(&start, CommitMode::Sync);
    assert_eq!(refused, Err(KafkaError::ConsumerCommit(Code::OffsetMetadataTooLarge)));
    assert_eq!(consumer.commit(&start, CommitMode::Sync), Ok(()));
}

#[test]
fn a_topic_has_its_error_until_that_is_taken_back() {
    let mock = MockCluster::new(1).unwrap();
    let admin = admin(&config(&mock));
    let seen = |error| {
        mock.topic_error("t", error).unwrap();
        let metadata = admin.inner().fetch_metadata(None, PATIENCE).unwrap();
        (metadata.topics()[0].error(), metadata.topics()[0].partitions().len())
    };
    let (denied, unknown) =
        (RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
    assert_eq!(seen(denied), (Some(denied), 4));
    assert_eq!(seen(unknown), (Some(unknown), 0));
    assert_eq!(seen(RD_KAFKA_RESP_ERR_NO_ERROR), (None, 4));
}

#[test]
fn a_broker_that_is_down_keeps_its_partitions() {
    let mock = MockCluster::new(2).unwrap();
    mock.partition_leader("t", 0, Some(2)).unwrap();
    let producer: FutureProducer = config(&mock).create().unwrap();
    assert_eq!(send(&producer, "before"), Ok(0));
    mock.broker_down(2).unwrap();
    let metadata = admin(&config(&mock)).inner().fetch_metadata(None, PATIENCE).unwrap();
    assert_eq!((metadata.brokers().len(), metadata.topics()[0].partitions()[0].leader()), (1, 2));

    let record = FutureRecord::<(), _>::to("t").partition(0).payload("during");
    let delivery = producer.send_result(record).unwrap();
    std::thread::sleep(BRIEFLY);
    assert!(producer.in_flight_count() > 0);
    mock.broker_up(-1).unwrap();
    assert_eq!(block_on(delivery).unwrap().unwrap().offset, 1);
}

#[test]
fn a_round_trip_takes_its_time_until_that_is_shortened() {
    let mock = MockCluster::new(1).unwrap();
    let producer: FutureProducer = config(&mock).create().unwrap();
    assert_eq!(send(&producer, "near"), Ok(0));
    mock.broker_round_trip_time(1, BRIEFLY).unwrap();
    let began = Instant::now();
    assert_eq!(send(&producer, "far"), Ok(1));
    assert!(began.elapsed() >= BRIEFLY);

    mock.broker_round_trip_time(-1, 10 * PATIENCE).unwrap();
    let unanswered = producer.client().fetch_metadata(None, BRIEFLY).unwrap_err();
    assert_eq!(unanswered, MetadataFetch(Code::OperationTimedOut));
    mock.broker_round_trip_time(-1, Duration::ZERO).unwrap();
    producer.client().fetch_metadata(None, PATIENCE).unwrap();
}

#[test]
fn a_consumer_reads_from_the_follower_while_the_leader_is_silent() {
    let mock = MockCluster::new(2).unwrap();
    mock.partition_leader("t", 0, Some(1)).unwrap();
    let producer = config(&mock).create().unwrap();
    for payload in ["a", "b", "c"] {
        send(&producer, payload).unwrap();
    }
    mock.partition_follower("t", 0, 2).unwrap();
    let consumer = reader(&mock);
    consumer.assign(&list(&[("t", 0, Offset::Offset(0))])).unwrap();
    let next = || consumer.poll(PATIENCE).unwrap().unwrap().offset();
    assert_eq!([next(), next(), next()], [0, 1, 2]);

    mock.broker_round_trip_time(1, 10 * PATIENCE).unwrap();
    consumer.seek("t", 0, Offset::Offset(1), PATIENCE).unwrap();
    assert_eq!(next(), 1);
    mock.broker_round_trip_time(1, Duration::ZERO).unwrap();
}

#[test]
fn a_group_is_served_by_the_coordinator_that_is_chosen() {
    let mock = MockCluster::new(3).unwrap();
    mock.create_topic("t", 1, 1).unwrap();
    for coordinator in [1, 2] {
        mock.coordinator(MockCoordinator::Group("g".to_owned()), coordinator).unwrap();
        mock.broker_down(-1).unwrap();
        mock.broker_up(coordinator).unwrap();
        let (consumer, offsets) =
            (reader(&mock), list(&[("t", 0, Offset::Offset(coordinator.into()))]));
        wait_until(|| consumer.commit(&offsets, CommitMode::Sync).is_ok());
    }
}

#[test]
fn a_request_can_be_taken_away() {
    let mock = MockCluster::new(1).unwrap();
    mock.apiversion(RDKafkaApiKey::Metadata, Some(0), Some(7)).unwrap();
    assert_eq!(layout(&mock, "t").len(), 4);
    mock.apiversion(RDKafkaApiKey::ListOffsets, None, None).unwrap();
    let watermarks = admin(&config(&mock)).inner().fetch_watermarks("t", 0, PATIENCE);
    assert_eq!(watermarks, Err(MetadataFetch(Code::UnsupportedFeature)));
}

#[test]
fn a_client_can_bring_its_own_cluster() {
    assert!(admin(&ClientConfig::new()).inner().mock_cluster().is_none());
    let admin = admin(ClientConfig::new().set("test.mock.num.brokers", "3"));
    admin.inner().mock_cluster().unwrap().create_topic("t", 5, 1).unwrap();
    let metadata = admin.inner().fetch_metadata(None, PATIENCE).unwrap();
    assert_eq!((metadata.brokers().len(), metadata.topics()[0].partitions().len()), (3, 5));
}

#[test]
fn dropping_a_cluster_closes_its_connections() {
    let mock = MockCluster::new(1).unwrap();
    let mut connection = TcpStream::connect(mock.bootstrap_servers()).unwrap();
    connection.set_read_timeout(Some(PATIENCE)).unwrap();
    drop(mock);
    let end = std::io::Read::read(&mut connection, &mut [0]).map_err(|error| error.kind());
    assert!(matches!(end, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{end:?}");
}
