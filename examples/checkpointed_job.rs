//! A job stops halfway on two workers, and resumes from its checkpoint file on three.
//!
//! `cargo run --example checkpointed_job` needs no Kafka: it starts an embedded broker.

use std::error::Error;
use std::path::Path;

use futures_util::future::try_join_all;
use gracchus::{Checkpoint, Client, Consumer, Stop};
use gracchus_mock::Cluster;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let kafka = Cluster::start(1).await?;
    kafka.create_topic("orders", 6);
    for partition in 0..6 {
        kafka.append("orders", partition, (0..100).map(|number| format!("order {number}")));
    }
    let client = Client::connect(kafka.bootstrap()).await?;
    let file = std::env::temp_dir().join(format!("orders-{}.checkpoint", std::process::id()));

    println!("Two workers start, and are stopped early:");
    let before = run_job(&client, &file, 2, 130).await?;
    println!("Three workers go on from {}:", file.display());
    let after = run_job(&client, &file, 3, usize::MAX).await?;
    println!("Together they read {} of 600 orders.", before + after);
    Ok(std::fs::remove_file(file)?)
}

/// Tells how many orders were read, which is at most `limit` for each worker.
async fn run_job(
    client: &Client,
    file: &Path,
    workers: u32,
    limit: usize,
) -> gracchus::Result<usize> {
    let restored = Checkpoint::load(file)?; // `None` on the first run.
    let mut shards = Vec::new();
    for index in 0..workers {
        let builder = client.consumer().shard(index, workers).restore(restored.clone());
        shards.push(builder.stop(Stop::Latest).assign_topics(["orders"])?);
    }

    let counts = try_join_all(shards.iter_mut().map(|shard| work(shard, limit))).await?;

    // A real job stores its results first, and does this every few seconds.
    Checkpoint::merge(shards.iter().map(Consumer::checkpoint))?.save(file)?;
    Ok(counts.iter().sum())
}

async fn work(shard: &mut Consumer, limit: usize) -> gracchus::Result<usize> {
    let mut count = 0;
    while count < limit
        && let Some(_order) = shard.recv().await?
    {
        count += 1;
    }
    let partitions: Vec<_> = shard.assignment().iter().map(ToString::to_string).collect();
    println!("  {count} orders from {}", partitions.join(", "));
    Ok(count)
}
