//! Drains or fills a topic with gracchus, as its README would: no settings.

mod write;

use anyhow::{Result, bail};
use gracchus::{Client, Start};
use peer::{Job, Tally};

#[tokio::main]
async fn main() -> Result<()> {
    let job = Job::from_args()?;
    let client = Client::connect(job.bootstrap.as_str()).await?;
    if let Some(values) = job.values()? {
        println!("{}", write::write(client, &job, &values).await?);
        return Ok(());
    }
    let mut consumer =
        client.consumer().start(Start::Earliest).assign_topics([job.topic.as_str()])?;
    let mut tally = Tally::default();
    match job.setting("read") {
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
