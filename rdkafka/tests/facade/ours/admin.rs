//! Where the real crate hangs, panics or crashes, or where its mock cluster can do less.

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::mocking::{MockCluster, MockCoordinator};

use crate::support::{Embedded, block_on, config_for};

#[test]
fn a_call_outlives_its_client() {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 1);
    cluster.stop_broker(1);
    let admin: AdminClient<_> = cluster.config().create().unwrap();
    let deleting = admin.delete_topics(&["t"], &AdminOptions::new());
    drop(admin);
    cluster.start_broker(1);
    assert_eq!(block_on(deleting), Ok(vec![Ok("t".to_owned())]));
}

#[test]
fn a_mock_cluster_can_be_administered() {
    let mock = MockCluster::new(2).unwrap();
    let admin: AdminClient<_> = config_for(mock.bootstrap_servers()).create().unwrap();
    let topics = ["a", "a", "b"].map(|name| NewTopic::new(name, 1, TopicReplication::Fixed(1)));
    let created = block_on(admin.create_topics(&topics, &AdminOptions::new())).unwrap();
    assert_eq!(created, [Err(("a".to_owned(), Code::InvalidRequest)), Ok("b".to_owned())]);
    let nameless = admin.describe_configs(&[ResourceSpecifier::Topic("")], &AdminOptions::new());
    assert!(matches!(block_on(nameless), Err(KafkaError::AdminOpCreation(_))));
}

#[test]
fn a_mock_cluster_refuses_what_kafka_could_not_have() {
    for brokers in [i32::MIN, 0, i32::MAX] {
        assert_eq!(MockCluster::new(brokers).err(), Some(KafkaError::MockCluster(Code::Fail)));
    }
    let mock = MockCluster::new(1).unwrap();
    let failures = [
        (mock.create_topic("not legal", 1, 1), Code::InvalidTopic),
        (mock.create_topic("t", -1, 1), Code::InvalidPartitions),
        (mock.partition_leader("t", -1, None), Code::UnknownTopicOrPartition),
        (mock.partition_leader("t", i32::MAX, None), Code::InvalidPartitions),
        (mock.coordinator(MockCoordinator::Group("g".to_owned()), 2), Code::BrokerNotAvailable),
    ];
    for (outcome, code) in failures {
        assert_eq!(outcome, Err(KafkaError::MockCluster(code)));
    }
}
