//! Handles records concurrently, and commits only what is finished.
//!
//! `cargo run --example workers` needs no Kafka: it starts an embedded broker.

use std::error::Error;
use std::time::Duration;

use gracchus::{Client, Consumer, OwnedRecord, Stop};
use gracchus_mock::Cluster;
use tokio::task::JoinSet;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let kafka = Cluster::start(1).await?;
    kafka.create_topic("orders", 2);
    kafka.append("orders", 0, ["a pot of tea", "jam", "two scones"]);
    kafka.append("orders", 1, ["black coffee", "toast", "an egg"]);

    let client = Client::connect(kafka.bootstrap()).await?;
    // Without the stop, the streams would wait for more orders.
    let consumer = |group| client.consumer().group(group).stop(Stop::Latest);
    let committed = |group| [0, 1].map(|partition| kafka.committed(group, "orders", partition));

    println!("A task for each record, so the quickest finish first:");
    in_any_order(consumer("kitchen").max_in_flight_per_partition(10).assign_topics(["orders"])?)
        .await?;
    println!("  committed: {:?}", committed("kitchen"));

    println!("A task for each partition, so each keeps its order:");
    in_partition_order(consumer("billing").assign_topics(["orders"])?).await?;
    println!("  committed: {:?}", committed("billing"));
    Ok(())
}

async fn in_any_order(mut consumer: Consumer) -> gracchus::Result<()> {
    let mut records = consumer.stream()?;
    while let Some(record) = records.recv().await? {
        tokio::spawn(async move {
            handle(&record).await;
            record.ack(); // It is committed once all before it are finished too.
        });
    }
    consumer.close().await // This waits for the records in flight.
}

async fn in_partition_order(mut consumer: Consumer) -> gracchus::Result<()> {
    let (mut partitions, mut tasks) = (consumer.partition_streams()?, JoinSet::new());
    while let Some(mut records) = partitions.recv().await? {
        tasks.spawn(async move {
            while let Some(record) = records.recv().await? {
                handle(&record).await;
                record.ack();
            }
            Ok(())
        });
    }
    tasks.join_all().await.into_iter().collect::<gracchus::Result<()>>()?;
    consumer.close().await
}

/// Longer orders take longer.
async fn handle(record: &OwnedRecord) {
    let order = String::from_utf8_lossy(record.value().unwrap_or_default());
    tokio::time::sleep(Duration::from_millis(10) * order.len() as u32).await;
    println!("  partition {}, offset {}: {order}", record.partition(), record.offset());
}
