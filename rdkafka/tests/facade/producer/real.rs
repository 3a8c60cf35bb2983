//! The producers on real Kafka.

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{Offset, TopicPartitionList};

use super::transactions::{Next, failure};
use super::*;
use crate::support::{block_on, kafka, new_topic, unique};

fn member(topic: &str, group: &str) -> BaseConsumer {
    let settings =
        [("group.id", group), ("auto.offset.reset", "earliest"), ("enable.auto.commit", "false")];
    let consumer: BaseConsumer = with(kafka(), &settings).create().unwrap();
    consumer.subscribe(&[topic]).unwrap();
    consumer
}

fn next(consumer: &BaseConsumer) -> OwnedMessage {
    let mut message = None;
    wait_until(|| {
        message = consumer.poll(Duration::from_millis(100));
        message.is_some()
    });
    message.unwrap().unwrap().detach()
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn what_is_reported_is_what_is_read() {
    let (topic, admin) = (unique("facade"), kafka().create::<AdminClient<_>>().unwrap());
    let new = NewTopic::new(&topic, 3, TopicReplication::Fixed(1));
    let new = new.set("message.timestamp.type", "LogAppendTime");
    block_on(admin.create_topics([&new], &AdminOptions::new())).unwrap().remove(0).unwrap();
    let producer: FutureProducer = with(kafka(), &[("compression.type", "lz4")]).create().unwrap();
    let record = || FutureRecord::to(&topic).key("B").payload("text").headers(headers());
    let written = block_on(producer.send(record(), PATIENCE)).unwrap();
    assert_eq!((written.partition, written.offset), (1, 0));
    assert!(matches!(written.timestamp, Timestamp::LogAppendTime(_)));
    let (error, _) = block_on(producer.send(record().partition(3), PATIENCE)).unwrap_err();
    assert_eq!(code_of(&error), Code::UnknownPartition);

    let read = next(&member(&topic, &unique("group")));
    assert_eq!((read.partition(), read.timestamp()), (1, written.timestamp));
    assert_eq!((read.payload(), read.headers().unwrap().count()), (Some(&b"text"[..]), 2));
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn transactions_hide_what_is_aborted_and_fence_members_and_producers() {
    let (topic, group, id) = (new_topic(1), unique("group"), unique("job"));
    let start = || {
        let producer = producer(kafka(), &[("transactional.id", &id)]);
        producer.init_transactions(PATIENCE).unwrap();
        producer
    };
    let producer = start();
    let write = |payload| {
        producer.begin_transaction().unwrap();
        send(&producer, record(0).topic(&topic).payload(payload)).unwrap();
        assert_eq!(flush(&producer), [(0, None)]);
    };
    write("aborted");
    producer.abort_transaction(PATIENCE).unwrap();
    write("committed");
    producer.commit_transaction(PATIENCE).unwrap();

    let consumer = member(&topic, &group);
    assert_eq!(next(&consumer).payload(), Some(&b"committed"[..]));
    let (reader, mut offsets) = (consumer.group_metadata().unwrap(), TopicPartitionList::new());
    offsets.add_partition_offset(&topic, 0, Offset::Offset(3)).unwrap();
    write("with offsets");
    producer.send_offsets_to_transaction(&offsets, &reader, PATIENCE).unwrap();
    producer.commit_transaction(PATIENCE).unwrap();
    let stored =
        || consumer.committed(PATIENCE).unwrap().find_partition(&topic, 0).unwrap().offset();
    wait_until(|| stored() == Offset::Offset(3));

    drop(consumer);
    write("of a member that has left");
    let refused = producer.send_offsets_to_transaction(&offsets, &reader, PATIENCE);
    assert_eq!(failure(refused), (Code::UnknownMemberId, Next::Abort));
    producer.abort_transaction(PATIENCE).unwrap();

    write("fenced");
    let _successor = start();
    assert_eq!(failure(producer.commit_transaction(PATIENCE)), (Code::Fenced, Next::GiveUp));
}
