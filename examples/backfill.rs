//! Reads one day of a topic, shows its progress, and ends by itself.
//!
//! `cargo run --example backfill` needs no Kafka: it starts an embedded broker.

use std::error::Error;

use gracchus::{Client, Start, Stop};
use gracchus_mock::{Cluster, Record};

const MINUTE: i64 = 60_000;
const DAY: i64 = 24 * 60 * MINUTE;
/// 1 January 2024, in milliseconds since the epoch.
const MONDAY: i64 = 1_704_067_200_000;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let kafka = a_week_of_orders().await?;
    let client = Client::connect(kafka.bootstrap()).await?;

    let mut consumer = client
        .consumer()
        .start(Start::Timestamp(MONDAY + DAY))
        .stop(Stop::Timestamp(MONDAY + 2 * DAY)) // Exclusive, so days never overlap.
        .assign_topics(["orders"])?;

    let mut orders = 0;
    while let Some(batch) = consumer.next_batch_up_to(480).await? {
        orders += batch.len();
        if let Some(progress) = consumer.progress() {
            let bar = "#".repeat((30 * progress.done() / progress.total()) as usize);
            println!("[{bar:<30}] {} of {}", progress.done(), progress.total());
        }
    }
    println!("Tuesday had {orders} orders.");
    Ok(consumer.close().await?)
}

/// One order a minute in each of three partitions.
async fn a_week_of_orders() -> std::io::Result<Cluster> {
    let kafka = Cluster::start(1).await?;
    kafka.create_topic("orders", 3);
    for partition in 0..3 {
        let times = (MONDAY..MONDAY + 7 * DAY).step_by(MINUTE as usize);
        kafka.append("orders", partition, times.map(|time| Record::new("tea").timestamp(time)));
    }
    Ok(kafka)
}
