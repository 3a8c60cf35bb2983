//! A cluster whose `transaction.version` changes under a live producer.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use gracchus::{ConsumedOffsets, ProducerRecord};
use serde_json::json;
use test_support::kafka::*;

on_own_cluster!(a_live_producer_follows_the_transaction_version);

/// The cluster starts at level 2, and is left so.
async fn a_live_producer_follows_the_transaction_version(kafka: OwnCluster) {
    let (topic, id) = (kafka.empty_topic(2).await, kafka.unique_group());
    let client = kafka.client_builder().metadata_max_age(Duration::from_millis(200));
    let client = client.connect().await.unwrap();
    let (admin, producer) =
        (client.admin(), client.producer().build_transactional(&*id).await.unwrap());
    let epoch =
        async || admin.describe_transactions([&id]).await.all().unwrap()[&id].producer_epoch();

    let (mut count, mut committed) = (0, Vec::new());
    // Every third transaction is aborted. Each gives the epoch that it ran under.
    let mut transact = async |mut new_level: Option<i16>| {
        count += 1;
        producer.begin_transaction().unwrap();
        for partition in 0..2 {
            let value = count.to_string();
            let record = ProducerRecord::to(&topic.name).partition(partition).value(&value);
            producer.send(record).await.unwrap().await.unwrap();
            if let Some(level) = new_level.take() {
                kafka.ask_java("set_transaction_version", json!({"level": level})).await;
            }
        }
        producer
            .send_offsets(&ConsumedOffsets::new(&id, [(topic.partition(0), count)]))
            .await
            .unwrap();
        let epoch = epoch().await;
        if count % 3 == 0 {
            producer.abort_transaction().await.unwrap();
        } else {
            producer.commit_transaction().await.unwrap();
            committed.push(count);
        }
        epoch
    };

    // At level 0, Kafka fails any producer that is still on KIP-890. So the way there leads through 1.
    for level in [1, 2, 1, 0, 2] {
        let mut epochs = vec![transact(Some(level)).await];
        // Only under KIP-890 does every transaction have an epoch of its own.
        eventually("the producer to follow", async || {
            epochs.push(transact(None).await);
            let steps = epochs.windows(2).rev().take(3).map(|pair| pair[1] - pair[0]);
            steps.eq([i32::from(level == 2); 3])
        })
        .await;
    }

    for partition in 0..2 {
        eventually("Java to read each committed record once", async || {
            let place = json!({"topic": topic.name, "partition": partition});
            let read = kafka.ask_java("read_committed", place).await;
            let read = Vec::from_iter(read.as_array().unwrap().iter().map(|record| {
                let value = BASE64_STANDARD.decode(record["value"].as_str().unwrap()).unwrap();
                str::from_utf8(&value).unwrap().parse::<i64>().unwrap()
            }));
            assert!(committed.starts_with(&read), "{read:?} for {committed:?}");
            read == committed
        })
        .await;
    }
    assert_eq!(kafka.committed_offsets(&id, &topic).await, [committed.last().copied(), None]);
}
