//! Drains a topic with gracchus, as its README would: no settings.

use anyhow::Result;
use gracchus::{Client, Start};
use peer::{Job, Tally};

#[tokio::main]
async fn main() -> Result<()> {
    let job = Job::from_args()?;
    let client = Client::connect(job.bootstrap.as_str()).await?;
    let mut consumer =
        client.consumer().start(Start::Earliest).assign_topics([job.topic.as_str()])?;
    let mut tally = Tally::default();
    while let Some(batch) = consumer.next_batch().await? {
        for record in &batch {
            tally.add(record.key(), record.value());
        }
        if tally.records() >= job.records {
            break;
        }
    }
    println!("{tally}");
    Ok(())
}
