//! `try_send` against brokers that work.

use std::collections::BTreeMap;

use gracchus::{Delivery, ErrorKind, Partitioner, Producer, ProducerRecord, Start};
use test_support::kafka::*;

scenarios!(
    a_thread_without_a_runtime_sends_in_order_from_the_first_record_on,
    a_missing_topic_or_partition_fails_through_its_delivery,
    a_transaction_commits_held_records_and_aborts_them,
);

const COUNT: u32 = 20_000;

fn send_numbers(producer: &Producer, topic: &str) -> Vec<Delivery> {
    let send = |number: u32| loop {
        let (key, value) = ([number as u8], number.to_be_bytes());
        match producer.try_send(ProducerRecord::to(topic).key(&key).value(&value)) {
            Err(error) if error.kind() == ErrorKind::BufferFull => std::thread::yield_now(),
            outcome => break outcome.unwrap(),
        }
    };
    (0..COUNT).map(send).collect()
}

async fn a_thread_without_a_runtime_sends_in_order_from_the_first_record_on(kafka: Backend) {
    let by_key =
        Partitioner::custom(|record, count| i32::from(record.get_key().unwrap()[0]) % count);
    for partitioner in [Partitioner::murmur2(), by_key] {
        let topic = kafka.empty_topic(3).await;
        let builder = kafka.client().await.producer().partitioner(partitioner);
        let producer = builder.memory_budget(100_000).batch_bytes(8000).build().unwrap();
        let (sender, name) = (producer.clone(), topic.name.clone());
        let (done, sent) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || done.send(send_numbers(&sender, &name)));
        let deliveries = sent.await.unwrap();
        producer.flush().await.unwrap();
        assert_eq!(producer.buffered_bytes(), 0);

        let consumer = kafka.consumer().await.start(Start::Earliest);
        let mut consumer = consumer.assign(topic.partitions()).unwrap();
        let (mut places, mut last, mut homes) = (BTreeMap::new(), [None; 3], BTreeMap::new());
        for record in read(&mut consumer, COUNT as usize).await {
            let number = u32::from_be_bytes(record.value().unwrap().try_into().unwrap());
            assert!(last[record.partition() as usize].replace(number) < Some(number));
            assert_eq!(
                *homes.entry(number as u8).or_insert(record.partition()),
                record.partition()
            );
            places.insert(number, (record.partition(), Some(record.offset())));
        }
        for (number, delivery) in (0..).zip(deliveries) {
            let written = delivery.await.unwrap();
            assert_eq!((written.topic_partition().partition(), written.offset()), places[&number]);
        }
    }
}

async fn a_missing_topic_or_partition_fails_through_its_delivery(kafka: Backend) {
    let (topic, absent) = (kafka.empty_topic(1).await, kafka.unique_topic(1));
    let producer = kafka.client().await.producer().auto_create_topics(false).build().unwrap();
    let send = |topic: &Topic, partition| {
        producer.try_send(ProducerRecord::to(&topic.name).partition(partition)).unwrap()
    };
    // The second time, the producer remembers that both are missing.
    for round in 0..2 {
        let (first, beyond, nowhere) = (send(&topic, 0), send(&topic, 4), send(&absent, 0));
        let last = send(&topic, 0);
        let (beyond, nowhere) = (beyond.await.unwrap_err(), nowhere.await.unwrap_err());
        assert_eq!(beyond.kind(), ErrorKind::UnknownPartition);
        assert_eq!(beyond.topic_partition(), Some(&topic.partition(4)));
        assert_eq!((nowhere.kind(), nowhere.may_be_written()), (ErrorKind::UnknownTopic, false));
        assert_mentions(&nowhere, &absent.name);
        let offsets = [first.await.unwrap().offset(), last.await.unwrap().offset()];
        assert_eq!(offsets, [Some(2 * round), Some(2 * round + 1)]);
    }
    assert_eq!(producer.buffered_bytes(), 0);
    producer.close().await.unwrap();
}

async fn a_transaction_commits_held_records_and_aborts_them(kafka: Backend) {
    let (topic, absent) = (kafka.empty_topic(1).await, kafka.unique_topic(1));
    let builder = kafka.client().await.producer().auto_create_topics(false);
    let producer = builder.build_transactional(oracle::unique_name("id")).await.unwrap();
    let record = ProducerRecord::to(&topic.name).value("kept");
    assert_eq!(producer.try_send(record.clone()).unwrap_err().kind(), ErrorKind::Usage);

    producer.begin_transaction().unwrap();
    let held = producer.try_send(ProducerRecord::to(&absent.name)).unwrap();
    producer.abort_transaction().await.unwrap();
    assert_eq!(held.await.unwrap_err().kind(), ErrorKind::Aborted);

    producer.begin_transaction().unwrap();
    producer.try_send(record).unwrap();
    producer.commit_transaction().await.unwrap();
    let consumer = kafka.consumer().await.isolation(gracchus::Isolation::ReadCommitted);
    let mut consumer = consumer.start(Start::Earliest).assign(topic.partitions()).unwrap();
    assert_eq!(read(&mut consumer, 1).await[0].value(), Some(&b"kept"[..]));
}
