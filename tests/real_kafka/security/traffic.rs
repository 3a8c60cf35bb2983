//! A producer and a group's consumer at work on one topic.

use std::time::Duration;

use gracchus::{Client, ClientBuilder, Consumer, OffsetResetStrategy, ProducerRecord};
use test_support::kafka::{Topic, assert_no_records, patiently, read};

use super::cluster::Secure;

const PARTITIONS: i32 = 2;
const RECORDS_PER_ROUND: i64 = 50;

/// Its group has the topic's name.
pub fn member(client: &Client, topic: &Topic) -> Consumer {
    let builder = client.consumer().group(&topic.name).reset(OffsetResetStrategy::Earliest);
    builder.heartbeat_interval(Duration::from_millis(200)).subscribe([&topic.name]).unwrap()
}

/// Writes and reads at once until `is_enough`. Every record must come once, in order, and be
/// committed.
pub async fn assert_carries_traffic(
    kafka: &Secure,
    builder: ClientBuilder,
    is_enough: impl Fn() -> bool,
) {
    let (topic, client) = (kafka.topic(PARTITIONS).await, builder.connect().await.unwrap());
    let (producer, mut consumer) = (client.producer().build().unwrap(), member(&client, &topic));
    // A record's value is the offset that it should get.
    let value_at = |offset: i64| format!("{offset:0200}");
    let (mut written, mut next_offsets) = (0, [0; PARTITIONS as usize]);
    let mut take = async |consumer: &mut Consumer| {
        for record in read(consumer, RECORDS_PER_ROUND as usize * PARTITIONS as usize).await {
            let next = &mut next_offsets[record.partition() as usize];
            assert_eq!(
                (record.offset(), record.value()),
                (*next, Some(value_at(*next).as_bytes()))
            );
            *next += 1;
        }
    };
    patiently("enough traffic", async {
        while written == 0 || !is_enough() {
            for value in (written..written + RECORDS_PER_ROUND).map(value_at) {
                for partition in 0..PARTITIONS {
                    let record = ProducerRecord::to(&topic.name).partition(partition).value(&value);
                    drop(producer.send(record).await.unwrap());
                }
            }
            // Reading stays a round behind, so that writes are in flight meanwhile.
            if written > 0 {
                take(&mut consumer).await;
            }
            written += RECORDS_PER_ROUND;
            tokio::time::sleep(Duration::from_millis(40)).await;
        }
    })
    .await;
    producer.close().await.unwrap();
    take(&mut consumer).await;
    assert_no_records(&mut consumer).await;
    consumer.close().await.unwrap();

    let lags = client.admin().lag(&topic.name).await.unwrap().all().unwrap().into_values();
    let ends: Vec<_> = lags.map(|lag| (lag.committed(), lag.end())).collect();
    assert_eq!(ends, [(written, written); PARTITIONS as usize]);
}
