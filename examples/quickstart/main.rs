//! Reads, commits, restarts and resumes.
//!
//! `cargo run --example quickstart` needs no Kafka: it starts an embedded broker. Set
//! `KAFKA_BOOTSTRAP_SERVERS` to use a cluster of yours, where it creates a topic and deletes it.

mod sample;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use gracchus::{Client, OffsetResetStrategy};

const GROUP: &str = "gracchus-quickstart";

#[tokio::main]
async fn main() -> ExitCode {
    sample::with_topic(async |bootstrap, topic| {
        println!("\nA new consumer has no commit, so it starts at the beginning:");
        read_three_orders(bootstrap, topic).await?;

        println!("\nAfter a restart, it resumes where it committed:");
        read_three_orders(bootstrap, topic).await
    })
    .await
}

async fn read_three_orders(bootstrap: &str, topic: &str) -> gracchus::Result<()> {
    let client = Client::connect(bootstrap).await?;
    let mut consumer = client
        .consumer()
        .group(GROUP) // Offsets are committed under this name.
        .reset(OffsetResetStrategy::Earliest) // Where to start if there is no commit.
        .assign([(topic, 0)])?;

    for _ in 0..3 {
        let Some(record) = consumer.recv().await? else { break };
        let order = String::from_utf8_lossy(record.value().unwrap_or_default());
        println!("  offset {}: {order}", record.offset());
    }

    consumer.commit().await?;
    println!("  committed; the next offset is {}", consumer.position((topic, 0)).await?);
    consumer.close().await
}
