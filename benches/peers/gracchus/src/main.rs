//! Drains a topic with gracchus, as its README would: no settings.

use anyhow::{Result, bail};
use gracchus::{Client, Start};
use peer::{Job, Tally};

#[tokio::main]
async fn main() -> Result<()> {
    let job = Job::from_args()?;
    let client = Client::connect(job.bootstrap.as_str()).await?;
    let mut consumer =
        client.consumer().start(Start::Earliest).assign_topics([job.topic.as_str()])?;
    let mut tally = Tally::default();
    match job.settings.iter().find(|(name, _)| name == "read").map(|(_, how)| how.as_str()) {
        None => {
            while tally.records() < job.records
                && let Some(batch) = consumer.next_batch().await?
            {
                batch.iter().for_each(|record| tally.add(record.key(), record.value()));
            }
        }
        Some("recv") => {
            while tally.records() < job.records
                && let Some(record) = consumer.recv().await?
            {
                tally.add(record.key(), record.value());
            }
        }
        Some("ack") => {
            let mut records = consumer.stream()?;
            while tally.records() < job.records
                && let Some(record) = records.recv().await?
            {
                tally.add(record.key(), record.value());
                record.ack();
            }
        }
        Some(other) => bail!("unknown way to read: {other}"),
    }
    println!("{tally}");
    Ok(())
}
