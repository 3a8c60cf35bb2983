//! Drains a topic with `BaseConsumer::poll`. Settings are librdkafka's.
//!
//! The crate has no safe way to librdkafka's batch consume call.

mod write;

use std::time::Duration;

use anyhow::{Context, Result};
use peer::{Job, Tally};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

const STALL_TIMEOUT: Duration = Duration::from_secs(30);

fn main() -> Result<()> {
    let job = Job::from_args()?;
    if let Some(values) = job.values()? {
        println!("{}", write::write(&job, &values)?);
        return Ok(());
    }
    let consumer = assigned_consumer(&job)?;
    let mut tally = Tally::default();
    while tally.records() < job.records {
        let message = consumer.poll(STALL_TIMEOUT).context("no more records")??;
        tally.add(message.key(), message.payload());
    }
    println!("{tally}");
    // Dropping it would wait for a close, which no other peer is charged for.
    std::mem::forget(consumer);
    Ok(())
}

fn assigned_consumer(job: &Job) -> Result<BaseConsumer> {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", &job.bootstrap);
    config.extend(job.settings.iter().cloned());
    let consumer: BaseConsumer = config.create()?;

    let mut assignment = TopicPartitionList::new();
    for partition in 0..job.partitions {
        assignment.add_partition_offset(&job.topic, partition, Offset::Beginning)?;
    }
    consumer.assign(&assignment)?;
    Ok(consumer)
}
