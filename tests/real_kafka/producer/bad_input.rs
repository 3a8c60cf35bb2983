use std::time::Duration;

use gracchus::{ErrorKind, Start};
use serde_json::json;
use test_support::kafka::*;

use super::*;

scenarios!(a_bad_record_fails_alone_with_its_cause);

mod refused_by_kafka {
    use super::*;

    real_only!(
        a_record_over_the_topics_limit_fails_alone_in_its_batch,
        flush_reports_a_failure_that_nobody_awaited,
    );
}

async fn a_bad_record_fails_alone_with_its_cause(kafka: Backend) {
    let (topic, unknown) = (kafka.empty_topic(1).await, kafka.unique_topic(1));
    let builder = producer_builder(&kafka).await.auto_create_topics(false);
    let producer = builder.max_record_bytes(1_000).build().unwrap();
    let good = || ProducerRecord::to(&topic.name).value("good");
    let cases = [
        (good().value(&[0; 1_001]), ErrorKind::LimitExceeded, "1000"),
        (ProducerRecord::to("no spaces"), ErrorKind::Usage, "no spaces"),
        (ProducerRecord::to(&unknown.name), ErrorKind::UnknownTopic, &unknown.name),
        (good().partition(77), ErrorKind::UnknownPartition, "77"),
        (good().partition(-3), ErrorKind::Usage, "-3"),
    ];

    for (round, (bad, kind, cause)) in (0..).zip(cases) {
        let ends = outcomes(&producer, [good(), bad, good()]).await;

        let error = ends[1].as_ref().unwrap_err();
        assert_eq!((error.kind(), error.may_be_written()), (kind, false), "{error}");
        assert_mentions(error, cause);
        let offsets = [0, 2].map(|index| ends[index].as_ref().unwrap().offset());
        assert_eq!(offsets, [Some(2 * round), Some(2 * round + 1)]);
    }
    producer.close().await.unwrap();
    assert!(!kafka.topic_exists(&unknown).await);
}

async fn a_record_over_the_topics_limit_fails_alone_in_its_batch(kafka: RealKafka) {
    let topic = kafka.configured_topic(1, json!({"max.message.bytes": 5_000})).await;
    let builder = producer_builder(&kafka).await.linger(Duration::from_millis(100));
    let producer = builder.build().unwrap();
    let oversized = [0, 37, 38, 99];
    let value_of = |number| match oversized.contains(&number) {
        true => "x".repeat(6_000),
        false => number.to_string(),
    };
    let values: Vec<_> = (0..100).map(value_of).collect();
    let mut expected = Vec::new();

    // The second round meets a broker that knows the producer and checks its sequence numbers.
    for _ in 0..2 {
        let records = values.iter().map(|value| ProducerRecord::to(&topic.name).value(value));
        for (number, end) in outcomes(&producer, records).await.into_iter().enumerate() {
            if oversized.contains(&number) {
                let error = end.unwrap_err();
                let verdict = (error.kind(), error.may_be_written());
                assert_eq!(verdict, (ErrorKind::LimitExceeded, false), "{error}");
            } else {
                assert_eq!(end.unwrap().offset(), Some(expected.len() as i64));
                expected.push(values[number].as_bytes());
            }
        }
    }

    let builder = kafka.consumer().await.start(Start::Earliest);
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    let stored = read(&mut consumer, expected.len()).await;
    assert!(stored.iter().map(|record| record.value().unwrap()).eq(expected));
    assert_no_records(&mut consumer).await;
}

async fn flush_reports_a_failure_that_nobody_awaited(kafka: RealKafka) {
    let topic = kafka.configured_topic(1, json!({"cleanup.policy": "compact"})).await;
    let producer = producer_builder(&kafka).await.build().unwrap();
    let keyless = ProducerRecord::to(&topic.name).value("value");

    for record in [keyless.clone().key("a"), keyless.clone(), keyless.clone().key("b")] {
        drop(producer.send(record).await.unwrap());
    }

    assert_mentions(&producer.flush().await.unwrap_err(), "without key");
    assert_eq!(outcome(&producer, keyless.key("c")).await.unwrap().offset(), Some(2));
    producer.close().await.unwrap();
}
