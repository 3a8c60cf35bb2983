//! What the producer writes, as brokers and other clients see it.

mod bad_input;
mod copy;
mod failover;
mod partitioning;
mod records;
mod transactions;

use gracchus::{Error, Producer, ProducerBuilder, ProducerRecord, Written};

use crate::support::{Backend, patiently};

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
