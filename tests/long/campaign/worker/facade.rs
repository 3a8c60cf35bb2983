//! A writer and a group's member on rdkafka's API. That has no way to the proxy, so the faults that
//! reach them are those of brokers and processes.

use std::time::Duration;

use gracchus::TopicPartition;
use gracchus_rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, Rebalance};
use gracchus_rdkafka::error::{KafkaError, RDKafkaErrorCode};
use gracchus_rdkafka::producer::{
    BaseRecord, DeliveryResult, Producer, ProducerContext, ThreadedProducer,
};
use gracchus_rdkafka::{ClientConfig, ClientContext, Message};

use super::{API_TIMEOUT, Brief, REQUEST_TIMEOUT, SESSION_TIMEOUT, is_stopping};
use crate::history::{Fact, Group, Id, PARTITIONS, Place, Topic, decode, encode, key_of};

fn config(brief: &Brief) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", &brief.bootstrap);
    config.set("client.id", format!("worker-{}", brief.id));
    config.set("socket.timeout.ms", millis(REQUEST_TIMEOUT));
    config.set("socket.connection.setup.timeout.ms", millis(REQUEST_TIMEOUT));
    config
}

fn millis(duration: Duration) -> String {
    duration.as_millis().to_string()
}

fn place(topic: &str, partition: i32) -> Place {
    Place::of(&TopicPartition::new(topic, partition))
}

/// It stores each offset once the record is processed, and now and then pauses.
pub fn read(brief: &Brief) {
    let (mut config, mut rng) = (config(brief), brief.rng());
    config.set("group.id", Group::Rdkafka.name()).set("auto.offset.reset", "earliest");
    config.set("enable.auto.offset.store", "false").set("auto.commit.interval.ms", "250");
    config.set("enable.partition.eof", "true");
    match [Some("range"), Some("cooperative-sticky"), None][brief.seed as usize % 3] {
        Some(assignor) => config
            .set("partition.assignment.strategy", assignor)
            .set("session.timeout.ms", millis(SESSION_TIMEOUT))
            .set("heartbeat.interval.ms", "500"),
        None => config.set("group.protocol", "consumer"),
    };
    let consumer: BaseConsumer<_> = config.create_with_context(brief.clone()).unwrap();
    consumer.subscribe(&[Topic::Plain.name(), Topic::Ledger.name()]).unwrap();
    while !is_stopping() {
        let message = match consumer.poll(Duration::from_millis(rng.u64(..200))) {
            Some(Ok(message)) => message,
            // Only the position passes the markers at the end of a log.
            Some(Err(KafkaError::PartitionEOF(_))) => {
                consumer.store_offsets(&consumer.position().unwrap()).unwrap();
                continue;
            }
            _ => continue,
        };
        let place = place(message.topic(), message.partition());
        brief.tell(match message.payload().and_then(decode) {
            Some(record) => Fact::Polled { place, records: vec![(message.offset(), record)] },
            None => Fact::Unexpected(format!("{message:?} holds a damaged value")),
        });
        if rng.u8(..100) == 0 {
            let assignment = consumer.assignment().unwrap();
            consumer.pause(&assignment).unwrap();
            std::thread::sleep(Duration::from_millis(rng.u64(..20)));
            consumer.resume(&assignment).unwrap();
        }
        brief.tell(Fact::Processed);
        // It is refused if the partition has been lost meanwhile.
        let _ = consumer.store_offset_from_message(&message);
    }
}

pub fn write(brief: &Brief) {
    let (mut config, mut rng) = (config(brief), brief.rng());
    config.set("enable.idempotence", "true").set("message.timeout.ms", millis(API_TIMEOUT));
    config.set("allow.auto.create.topics", "false");
    let producer: ThreadedProducer<_> = config.create_with_context(brief.clone()).unwrap();
    while !is_stopping() {
        for _ in 0..rng.u8(1..10) {
            let (record, partition) = (brief.new_id(), rng.i32(0..PARTITIONS));
            let (place, value) = (Place(Topic::Plain, partition), encode(record));
            brief.tell(Fact::Sending { place, record, transaction: None });
            let to = BaseRecord::with_opaque_to(Topic::Plain.name(), Box::new(record));
            if producer
                .send(to.partition(partition).key(&[key_of(record)]).payload(&value))
                .is_err()
            {
                brief.tell(Fact::NotWritten { record });
            }
        }
        std::thread::sleep(Duration::from_millis(rng.u64(..200)));
    }
    if let Err(error) = producer.flush(2 * API_TIMEOUT) {
        brief.tell(Fact::Unexpected(format!("records outlasted their timeout: {error}")));
    }
}

impl ClientContext for Brief {
    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::PartitionEOF) {
            tracing::info!("{error}: {reason}");
        }
    }
}

impl ConsumerContext for Brief {
    fn pre_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        if let Rebalance::Assign(list) = rebalance {
            let elements = list.elements();
            let places = elements.iter().map(|it| place(it.topic(), it.partition()));
            self.tell(Fact::Assigned(places.collect()));
        }
    }
}

impl ProducerContext for Brief {
    type DeliveryOpaque = Box<Id>;

    /// A failure does not say whether the record may be written, so it leaves that open.
    fn delivery(&self, result: &DeliveryResult<'_>, record: Box<Id>) {
        let record = *record;
        match result.as_ref().map(Message::offset) {
            Ok(offset @ 0..) => self.tell(Fact::Written { record, offset }),
            Ok(_) => self.tell(Fact::Proved { record }),
            Err((error, _)) => tracing::info!("{error}"),
        }
    }
}
