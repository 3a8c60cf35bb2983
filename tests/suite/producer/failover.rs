use std::ops::Range;

use gracchus::Start;
use serde_json::json;

use super::*;
use crate::support::*;

on_own_cluster!(a_million_records_survive_killed_leaders_and_lost_replies);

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
