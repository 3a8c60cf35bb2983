//! Fills a topic with `BaseProducer`, which has no thread or future of its own for each record.

use std::time::Duration;

use anyhow::Result;
use peer::{Job, Tally, Values};
use rdkafka::ClientConfig;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

const POLL_EVERY: u64 = 1000;

/// The driver counts what the broker holds, so a failed send cannot go unseen.
pub fn write(job: &Job, values: &Values) -> Result<Tally> {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", &job.bootstrap);
    config.extend(job.settings.iter().filter(|(name, _)| name != "write").cloned());
    let producer: BaseProducer = config.create()?;
    let mut tally = Tally::default();
    for value in values.take(job.records) {
        let mut record = BaseRecord::<(), [u8]>::to(&job.topic).payload(value);
        while let Err((error, unsent)) = producer.send(record) {
            if error != KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull) {
                return Err(error.into());
            }
            producer.poll(Duration::from_millis(1));
            record = unsent;
        }
        tally.add(None, Some(value));
        if tally.records() % POLL_EVERY == 0 {
            producer.poll(Duration::ZERO);
        }
    }
    // Its own flush waits in steps of 100 ms.
    while producer.in_flight_count() > 0 {
        producer.poll(Duration::from_millis(1));
    }
    std::mem::forget(producer);
    Ok(tally)
}
