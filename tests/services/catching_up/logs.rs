//! The ends and the last records of compacted and transactional logs, as Java's consumer sees them.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use gracchus::table::Table;
use gracchus::{Client, Consumer, Event, Isolation, Start, Stop, TopicPartition};
use serde_json::json;
use test_support::kafka::*;

real_only!(ends_last_records_and_a_table_agree_with_java);

const MINUTE: i64 = 60_000;

type Offsets = BTreeMap<TopicPartition, Vec<i64>>;

async fn ends_last_records_and_a_table_agree_with_java(kafka: RealKafka) {
    let client = kafka.client().await;
    let (compacted, (plain, open)) =
        tokio::join!(compacted_log(&kafka, &client), transactional_logs(&kafka, &client));
    let partitions = [plain.partitions(), compacted.partitions()].concat();

    for isolation in [Isolation::ReadUncommitted, Isolation::ReadCommitted] {
        let builder = client.consumer().isolation(isolation).caught_up_events(true);
        let ends = builder.clone().build().unwrap().end_offsets(&partitions).await.unwrap();
        let java = read_in_java(&kafka, isolation, &ends).await;
        let compare = async |count: usize| {
            let last = java.iter().map(|(partition, records)| {
                let last = &records[records.len().saturating_sub(count)..];
                (partition.clone(), last.iter().map(|record| record.offset).collect())
            });
            let builder = builder.clone().start(Start::Last(count as u64));
            let read = read_to_ends(builder.assign(&partitions).unwrap(), &ends).await;
            assert_eq!(read, last.collect(), "the last {count} under {isolation:?}");
        };
        join_all([0, 1, 3, 12, 45, 260, 100_000].map(compare)).await;

        let table = Table::builder(&client, &compacted.name).isolation(isolation).build().unwrap();
        patiently("the table", table.loaded()).await.unwrap();
        let mut expected = BTreeMap::new();
        for record in java[&compacted.partition(0)].clone() {
            match record.value {
                Some(value) => expected.insert(record.key.unwrap(), value),
                None => expected.remove(&record.key.unwrap()),
            };
        }
        let entries = table.snapshot().into_iter().map(|(k, v)| (k.to_vec(), v.to_vec()));
        assert_eq!(BTreeMap::from_iter(entries), expected);
        assert_eq!(expected.len(), if isolation == Isolation::ReadCommitted { 21 } else { 22 });
    }
    open.abort().await;
    open.close().await;
}

/// Every hundredth record outlives compaction. An aborted record and its marker end the log.
async fn compacted_log(kafka: &RealKafka, client: &Client) -> Topic {
    let topic = kafka.compacted_topic().await;
    let (partition, now) = (topic.partition(0), oracle::now_millis());
    let record = |key: String, value: Option<i64>, timestamp| NewRecord {
        key: Some(key.into()),
        value: value.map(|value| value.to_string().into()),
        timestamp: Some(timestamp),
        ..NewRecord::default()
    };
    let key = |at| if at % 100 == 0 { format!("key-{at}") } else { "hot".into() };
    let records = Vec::from_iter((0..2000).map(|at| record(key(at), Some(at), now)));
    kafka.produce_batch(&partition, "lz4", &records[..1000]).await;
    kafka.produce(&partition, &records[1000..]).await;
    let later = [("key-300", None), ("late", Some(1))];
    let later = later.map(|(key, value)| record(key.into(), value, now + 10 * MINUTE));
    kafka.produce(&partition, &later).await;

    let producer = kafka.transactional_producer().await;
    producer.begin().await;
    producer.send(&partition, &[record("aborted".into(), Some(0), now + 10 * MINUTE)]).await;
    producer.abort().await;
    producer.close().await;
    eventually("compaction and the marker", async || {
        let builder = client.consumer().isolation(Isolation::ReadCommitted).stop(Stop::Latest);
        let mut consumer = builder.start(Start::Earliest).assign([&partition]).unwrap();
        let mut count = 0;
        while let Some(batch) = consumer.next_batch().await.unwrap() {
            count += batch.len();
        }
        count < 30 && consumer.position(&partition).await.unwrap() == 2004
    })
    .await;
    topic
}

/// The producer that comes back has a transaction open.
async fn transactional_logs(kafka: &RealKafka, client: &Client) -> (Topic, TransactionalProducer) {
    let topic = kafka.empty_topic(6).await;
    let [_empty, trimmed, emptied, marker_last, aborted_last, open] =
        [0, 1, 2, 3, 4, 5].map(|index| topic.partition(index));
    let records = |count| NewRecord::repeated([b'x'; 1000], count);
    for (partition, before) in [(&trimmed, 50), (&emptied, 300)] {
        kafka.produce(partition, &records(300)).await;
        kafka.delete_records(partition, before).await;
    }
    let producer = kafka.transactional_producer().await;
    for round in 0..4 {
        producer.begin().await;
        for partition in [&marker_last, &aborted_last, &open] {
            if round < 3 || partition == &aborted_last {
                producer.send(partition, &records([30, 100, 10, 100][round])).await;
            }
        }
        if round % 2 == 0 { producer.commit().await } else { producer.abort().await }
    }
    let observer = client.consumer().isolation(Isolation::ReadCommitted).build().unwrap();
    let ends = async || observer.end_offsets([&marker_last, &aborted_last, &open]).await.unwrap();
    eventually("the markers", async || ends().await.into_values().eq([143, 244, 143])).await;
    producer.begin().await;
    producer.send(&open, &records(5)).await;
    kafka.produce(&open, &records(2)).await;
    (topic, producer)
}

async fn read_in_java(
    kafka: &RealKafka,
    isolation: Isolation,
    ends: &BTreeMap<TopicPartition, i64>,
) -> BTreeMap<TopicPartition, Vec<RecordFields>> {
    let is_committed = isolation == Isolation::ReadCommitted;
    let level = if is_committed { "read_committed" } else { "read_uncommitted" };
    let configs = json!({"isolation.level": level, "auto.offset.reset": "earliest"});
    let java = kafka.java_consumer(configs).await;
    java.assign(&Vec::from_iter(ends.keys().cloned())).await;
    let mut read = BTreeMap::from_iter(ends.keys().map(|it| (it.clone(), Vec::new())));
    for (partition, end) in ends {
        while java.position(partition).await < *end {
            if let Some(record) = java.poll_briefly().await.unwrap() {
                let from = TopicPartition::new(record.topic.as_str(), record.partition);
                read.get_mut(&from).unwrap().push(record);
            }
        }
    }
    java.close().await;
    read
}

/// Each partition must catch up once, at its end, and after its last record.
async fn read_to_ends(mut consumer: Consumer, ends: &BTreeMap<TopicPartition, i64>) -> Offsets {
    let mut read = Offsets::from_iter(ends.keys().map(|it| (it.clone(), Vec::new())));
    let mut open = ends.clone();
    while !open.is_empty() {
        match patiently("the ends", consumer.poll()).await.unwrap() {
            Event::Records(batch) => {
                assert!(open.contains_key(batch.topic_partition()));
                let offsets = read.get_mut(batch.topic_partition()).unwrap();
                offsets.extend(batch.iter().map(|record| record.offset()));
            }
            Event::CaughtUp { partition, offset, .. } => {
                assert_eq!(open.remove(&partition), Some(offset), "{partition}");
            }
            _ => {}
        }
    }
    consumer.close().await.unwrap();
    read
}
