//! Metadata, watermarks, the cluster's id and the list of groups.

use gracchus_mock::{Api, Fault, codes};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError::{GroupListFetch, MetadataFetch};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::types::RDKafkaRespErr::*;

use super::*;

#[test]
fn metadata_shows_brokers_leaders_and_errors() {
    let cluster = Embedded::start(2);
    cluster.create_topic("t", 2);
    cluster.remove_leader("t", 1);
    let metadata = admin(&cluster.config()).inner().fetch_metadata(None, PATIENCE).unwrap();
    let addresses =
        Vec::from_iter(metadata.brokers().iter().map(|it| format!("{}:{}", it.host(), it.port())));
    assert_eq!(addresses.join(","), cluster.bootstrap());
    assert_eq!(Vec::from_iter(metadata.brokers().iter().map(|it| it.id())), [1, 2]);
    let (address, id) = metadata.orig_broker_name().split_once('/').unwrap();
    assert!(addresses.iter().any(|it| it == address), "{metadata:?}");
    assert_eq!(id.parse().unwrap_or(-1), metadata.orig_broker_id());
    assert_eq!(
        format!("{:?}", metadata.topics()),
        "[MetadataTopic { name: \"t\", partitions: [\
         MetadataPartition { id: 0, leader: 1, replicas: [1, 2], isr: [1, 2] }, \
         MetadataPartition { id: 1, error: RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, leader: -1, \
         replicas: [2, 1], isr: [2, 1] }] }]"
    );
}

#[test]
fn asking_about_a_topic_creates_it_for_a_producer_but_not_for_a_consumer() {
    let cluster = Embedded::start(1);
    let allowing = |value| cluster.config().set("allow.auto.create.topics", value).clone();
    let as_consumer = |config: ClientConfig, name| {
        let consumer: BaseConsumer = config.create().unwrap();
        consumer.fetch_metadata(Some(name), PATIENCE).unwrap().topics()[0].error()
    };
    let as_producer = |config: ClientConfig, name| {
        admin(&config).inner().fetch_metadata(Some(name), PATIENCE).unwrap().topics()[0].error()
    };
    let unknown = Some(RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
    assert_eq!(as_consumer(cluster.config(), "a"), unknown);
    assert_eq!(as_consumer(allowing("true"), "b"), None);
    assert_eq!(as_producer(cluster.config(), "c"), None);
    assert_eq!(as_producer(allowing("false"), "d"), unknown);
    assert_eq!(as_producer(cluster.config(), "not legal"), Some(RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION));
    assert_eq!(cluster.topics(), ["b", "c"]);
}

#[test]
fn watermarks_follow_the_isolation_level() {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 1);
    cluster.append("t", 0, ["a", "b", "c"]);
    cluster.delete_records("t", 0, 1);
    let open = cluster.begin_transaction();
    open.append("t", 0, ["d", "e"]);
    let watermarks = |config: &ClientConfig| {
        config.create::<BaseConsumer>().unwrap().fetch_watermarks("t", 0, PATIENCE).unwrap()
    };
    assert_eq!(watermarks(&cluster.config()), (1, 3));
    assert_eq!(watermarks(cluster.config().set("isolation.level", "read_uncommitted")), (1, 5));
    assert_eq!(admin(&cluster.config()).inner().fetch_watermarks("t", 0, PATIENCE), Ok((1, 3)));
}

#[test]
fn watermarks_fail_with_the_codes_of_librdkafka() {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 2);
    cluster.remove_leader("t", 1);
    let consumer: BaseConsumer = cluster.config().create().unwrap();
    for (topic, partition) in [("absent", 0), ("t", 1), ("t", 2), ("t", -1)] {
        let outcome = consumer.fetch_watermarks(topic, partition, PATIENCE);
        assert_eq!(outcome, Err(MetadataFetch(Code::UnknownPartition)), "{topic}-{partition}");
    }
    cluster.inject(Fault::on(Api::ListOffsets).error(codes::OFFSET_NOT_AVAILABLE));
    let early = consumer.fetch_watermarks("t", 0, PATIENCE);
    assert_eq!(early, Err(MetadataFetch(Code::OffsetNotAvailable)));
    cluster.clear_faults();
    cluster.inject(Fault::on(Api::ListOffsets).error(codes::NOT_LEADER_OR_FOLLOWER));
    let refused = consumer.fetch_watermarks("t", 0, PATIENCE);
    assert_eq!(refused, Err(MetadataFetch(Code::NotLeaderForPartition)));

    let fresh = admin(&cluster.config());
    assert_eq!(fresh.inner().fetch_metadata(Some("t"), PATIENCE).unwrap().topics().len(), 1);
    cluster.clear_faults();
    cluster.inject(Fault::on(Api::ListOffsets).hang());
    let unanswered = fresh.inner().fetch_watermarks("t", 0, BRIEFLY);
    assert_eq!(unanswered, Err(MetadataFetch(Code::OperationTimedOut)));
}

#[test]
fn without_a_broker_each_question_fails_in_its_own_way() {
    let cluster = stopped();
    let admin = admin(&cluster.config());
    let client = admin.inner();
    let metadata = client.fetch_metadata(None, BRIEFLY).unwrap_err();
    assert_eq!(metadata, MetadataFetch(Code::BrokerTransportFailure));
    assert_eq!(client.fetch_watermarks("t", 0, BRIEFLY), Err(MetadataFetch(Code::AllBrokersDown)));
    let groups = client.fetch_group_list(None, BRIEFLY).err();
    assert_eq!(groups, Some(GroupListFetch(Code::OperationTimedOut)));
    assert_eq!(client.fetch_cluster_id(BRIEFLY), None);

    cluster.start_broker(1);
    client.fetch_metadata(None, PATIENCE).unwrap();
    cluster.stop_broker(1);
    crate::support::wait_until(|| {
        client.fetch_group_list(None, BRIEFLY).err()
            == Some(GroupListFetch(Code::BrokerTransportFailure))
    });
    assert_eq!(client.fetch_watermarks("u", 0, BRIEFLY), Err(MetadataFetch(Code::AllBrokersDown)));
}

#[test]
fn a_silent_broker_is_a_timeout_and_the_cluster_id_is_remembered() {
    let cluster = Embedded::start(1);
    let admin = admin(&cluster.config());
    assert_eq!(admin.inner().fetch_cluster_id(PATIENCE), Some(cluster.id()));
    admin.inner().fetch_metadata(None, PATIENCE).unwrap();
    cluster.inject(Fault::on(Api::Metadata).hang());
    let unanswered = admin.inner().fetch_metadata(None, BRIEFLY).unwrap_err();
    assert_eq!(unanswered, MetadataFetch(Code::OperationTimedOut));
    assert_eq!(admin.inner().fetch_cluster_id(Duration::ZERO), Some(cluster.id()));
}

#[test]
fn groups_are_listed_from_all_brokers() {
    let cluster = Embedded::start(2);
    cluster.create_topic("t", 1);
    for (group, broker) in [("a", 1), ("b", 2)] {
        cluster.move_coordinator(group, broker);
        cluster.set_committed(group, "t", 0, 0);
    }
    let admin = admin(&cluster.config());
    let listed = |only| {
        let list = admin.inner().fetch_group_list(only, PATIENCE).unwrap();
        let mut groups =
            Vec::from_iter(list.groups().iter().map(|it| format!("{it:?} {}", it.state())));
        groups.sort();
        groups.join(", ")
    };
    let inside_a_runtime =
        crate::support::block_on(async { [None, Some("b"), Some("c")].map(listed) });
    assert_eq!(inside_a_runtime, ["a Empty, b Empty", "b Empty", ""]);
}
