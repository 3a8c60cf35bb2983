use std::time::Duration;

use gracchus::{Acks, Compression, Start, TimestampType};
use serde_json::json;
use test_support::kafka::*;

use super::*;

scenarios!(every_level_of_acks_writes_all_in_order);

mod read_by_java {
    use super::*;

    real_only!(every_field_is_identical_under_every_codec, the_brokers_time_is_reported);
}

async fn every_level_of_acks_writes_all_in_order(kafka: Backend) {
    for acks in [Acks::None, Acks::Leader, Acks::All] {
        let topic = kafka.empty_topic(1).await;
        let producer = producer_builder(&kafka).await.acks(acks).batch_bytes(1024).build().unwrap();
        let values: Vec<_> = (0..2_000).map(|number| number.to_string()).collect();

        let records = values.iter().map(|value| ProducerRecord::to(&topic.name).value(value));
        for (offset, written) in (0..).zip(outcomes(&producer, records).await) {
            assert_eq!(written.unwrap().offset(), (acks != Acks::None).then_some(offset));
        }
        producer.close().await.unwrap();

        let builder = kafka.consumer().await.start(Start::Earliest);
        let stored = read(&mut builder.assign(topic.partitions()).unwrap(), values.len()).await;
        let stored = stored.iter().map(|record| record.value().unwrap());
        assert!(stored.eq(values.iter().map(String::as_bytes)), "{acks:?}");
    }
}

fn awkward_records() -> Vec<NewRecord> {
    let noise = std::iter::repeat_with(|| fastrand::u8(..)).take(70_000).collect();
    let fields = [None, Some(vec![]), Some(vec![0, 0xff]), Some(vec![b'x'; 200])];
    let headers = [
        ("twice".into(), Some(b"1".into())),
        ("nüll".into(), None),
        (String::new(), Some(vec![])),
        ("twice".into(), Some(b"2".into())),
    ];
    let mut records = Vec::new();
    for timestamp in [-1, 1_700_000_000_000, 0, 1_600_000_000_000, -1] {
        for (key, value) in fields.iter().flat_map(|key| fields.iter().map(move |v| (key, v))) {
            let headers = headers[..records.len() % (headers.len() + 1)].to_vec();
            let (key, value, timestamp) = (key.clone(), value.clone(), Some(timestamp));
            records.push(NewRecord { key, value, headers, timestamp });
        }
    }
    // Longer than a block of any codec.
    records.extend([noise, vec![b'y'; 300_000], vec![]].map(NewRecord::of));
    records
}

fn borrowed<'a>(new: &'a NewRecord, topic: &'a Topic) -> ProducerRecord<'a> {
    let record = ProducerRecord::to(&topic.name)
        .optional_key(new.key.as_deref())
        .optional_value(new.value.as_deref());
    let record = new.timestamp.into_iter().fold(record, ProducerRecord::timestamp);
    new.headers.iter().fold(record, |record, (name, value)| match value {
        Some(value) => record.header(name, value),
        None => record.null_header(name),
    })
}

async fn read_with_java(kafka: &RealKafka, topic: &Topic, count: usize) -> Vec<RecordFields> {
    let java = kafka.java_consumer(json!({"auto.offset.reset": "earliest"})).await;
    java.assign(&topic.partitions()).await;
    let records = java.read(count).await;
    java.close().await;
    records
}

async fn every_field_is_identical_under_every_codec(kafka: RealKafka) {
    use Compression::{Gzip, Lz4, Snappy, Zstd};
    let records = awkward_records();
    for codec in [Compression::None, Gzip, Snappy, Lz4, Zstd] {
        // Small enough that the longest record passes only if it really is compressed.
        let limit = if codec == Compression::None { 1_000_000 } else { 150_000 };
        let topic = kafka.configured_topic(1, json!({"max.message.bytes": limit})).await;
        let builder = producer_builder(&kafka).await.linger(Duration::from_millis(50));
        let producer = builder.compression(codec).build().unwrap();

        let written = outcomes(&producer, records.iter().map(|new| borrowed(new, &topic))).await;

        let written: Vec<_> = written.into_iter().map(Result::unwrap).collect();
        let seen = read_with_java(&kafka, &topic, records.len()).await;
        for (offset, new) in records.iter().enumerate() {
            let timestamp = new.timestamp.or(written[offset].timestamp());
            let expected = RecordFields {
                topic: topic.name.clone(),
                partition: 0,
                offset: offset as i64,
                timestamp: timestamp.filter(|millis| *millis != -1),
                timestamp_type: Some(TimestampType::CreateTime),
                leader_epoch: Some(0),
                key: new.key.clone(),
                value: new.value.clone(),
                headers: new.headers.clone(),
            };
            assert_eq!(seen[offset], expected, "{codec:?}");
            assert_eq!(written[offset].offset(), Some(expected.offset));
            assert_eq!(written[offset].timestamp(), expected.timestamp);
        }
    }
}

async fn the_brokers_time_is_reported(kafka: RealKafka) {
    let topic = kafka.configured_topic(1, json!({"message.timestamp.type": "LogAppendTime"})).await;
    let producer = producer_builder(&kafka).await.build().unwrap();

    let written = outcome(&producer, ProducerRecord::to(&topic.name).timestamp(5)).await.unwrap();

    assert!(written.timestamp() > Some(5));
    assert_eq!(written.timestamp(), read_with_java(&kafka, &topic, 1).await[0].timestamp);
}
