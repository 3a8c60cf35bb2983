//! What the producer writes, as brokers and other clients see it.

mod bad_input;
mod copy;
mod failover;
mod levels;
mod limits;
mod partitioning;
mod records;
mod replacements;
mod steering;
mod transactions;
mod transactor;

use gracchus::{Error, Producer, ProducerBuilder, ProducerRecord, Written};
use test_support::kafka::{Backend, Topic, patiently};

async fn producer_builder(kafka: &Backend) -> ProducerBuilder {
    kafka.client().await.producer()
}

async fn outcome(producer: &Producer, record: ProducerRecord<'_>) -> Result<Written, Error> {
    patiently("a send to end", async { producer.send(record).await?.await }).await
}

/// Queues them all before it waits, so that they can share batches.
async fn outcomes<'a>(
    producer: &Producer,
    records: impl IntoIterator<Item = ProducerRecord<'a>>,
) -> Vec<Result<Written, Error>> {
    let mut deliveries = Vec::new();
    for record in records {
        deliveries.push(producer.send(record).await);
    }
    let mut outcomes = Vec::new();
    for delivery in deliveries {
        outcomes.push(patiently("a send to end", async { delivery?.await }).await);
    }
    outcomes
}

/// The sum of a topic's end offsets, in which each record and each marker counts.
async fn log_length(kafka: &Backend, topic: &Topic) -> i64 {
    let observer = kafka.consumer().await.isolation(gracchus::Isolation::ReadUncommitted);
    observer.build().unwrap().end_offsets(topic.partitions()).await.unwrap().values().sum()
}
