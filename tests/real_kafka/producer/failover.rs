use std::ops::Range;

use gracchus::Start;
use serde_json::json;
use test_support::kafka::*;

use super::*;

on_own_cluster!(
    a_million_records_survive_killed_leaders_and_lost_replies,
    a_clean_restart_behind_lost_replies_repeats_nothing,
);

const RECORDS: i64 = 1_000_000;
const PARTITIONS: i64 = 3;

async fn send_numbers(producer: &Producer, topic: &Topic, numbers: Range<i64>) {
    for number in numbers {
        let value = number.to_be_bytes();
        let record = ProducerRecord::to(&topic.name).partition((number % PARTITIONS) as i32);
        drop(producer.send(record.value(&value)).await.unwrap());
    }
}

async fn a_million_records_survive_killed_leaders_and_lost_replies(cluster: OwnCluster) {
    let topic = cluster.placed_topic(&[&[1, 2, 3], &[2, 3, 1], &[3, 1, 2]], json!({})).await;
    let (proxy, client) = Proxy::connect(&cluster).await;
    proxy.lose_one_produce_reply_in(25);
    // A small budget keeps the sends from running ahead of the faults.
    let builder = client.producer().batch_bytes(16 * 1024).memory_budget(512 * 1024);
    let producer = builder.build().unwrap();
    let send = |tenths: Range<i64>| {
        send_numbers(&producer, &topic, tenths.start * RECORDS / 10..tenths.end * RECORDS / 10)
    };

    send(0..1).await;
    tokio::join!(cluster.kill(1), send(1..4));
    tokio::join!(cluster.restart(1), send(4..6));
    tokio::join!(cluster.kill(2), send(6..10));
    producer.close().await.unwrap();

    assert!(proxy.lost_replies() >= 10, "only {} replies were lost", proxy.lost_replies());
    let builder = cluster.consumer().await.start(Start::Earliest);
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    let mut counts = [0; PARTITIONS as usize];
    while counts.iter().sum::<i64>() < RECORDS {
        for record in &next_batch(&mut consumer, usize::MAX).await {
            let count = &mut counts[record.partition() as usize];
            let number = i64::from_be_bytes(record.value().unwrap().try_into().unwrap());
            assert_eq!(number, *count * PARTITIONS + i64::from(record.partition()));
            *count += 1;
        }
    }
    let ends = consumer.end_offsets(topic.partitions()).await.unwrap();
    assert_eq!(ends.values().sum::<i64>(), RECORDS);
}

/// The restarted broker remembers only the last of the three batches, and refuses the other two.
async fn a_clean_restart_behind_lost_replies_repeats_nothing(cluster: OwnCluster) {
    let topic = cluster.placed_topic(&[&[3]], json!({"min.insync.replicas": 1})).await;
    let (proxy, client) = Proxy::connect(&cluster).await;
    let producer = client.producer().batch_bytes(1).build().unwrap();
    let record = |value: &'static str| ProducerRecord::to(&topic.name).value(value);
    outcome(&producer, record("first")).await.unwrap();

    proxy.withhold_produce_replies();
    let mut deliveries = Vec::new();
    for value in ["a", "b", "c"] {
        deliveries.push(producer.send(record(value)).await.unwrap());
    }
    eventually("all three to be written", async || log_length(&cluster, &topic).await == 4).await;
    proxy.cut();
    cluster.restart(3).await;
    proxy.mend();

    for (delivery, offset) in deliveries.into_iter().zip(1..) {
        assert_eq!(patiently("a send to end", delivery).await.unwrap().offset(), Some(offset));
    }
    assert_eq!(outcome(&producer, record("last")).await.unwrap().offset(), Some(4));
    let java = cluster.java_consumer(json!({"auto.offset.reset": "earliest"})).await;
    java.assign(&topic.partitions()).await;
    let values = java.read(5).await.into_iter().map(|record| record.value.unwrap());
    assert_eq!(Vec::from_iter(values), ["first", "a", "b", "c", "last"].map(str::as_bytes));
    java.close().await;
}
