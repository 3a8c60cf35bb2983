//! Records whose values count up from 0, dealt to the partitions in turn.

use std::ops::Range;
use std::sync::Mutex;
use std::thread::{self, ThreadId};
use std::time::Duration;

use rdkafka::error::KafkaResult;
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer, ProducerContext, ThreadedProducer};
use rdkafka::{ClientContext, Message};

use super::cluster::{config, wait_for};

pub const PARTITIONS: i32 = 4;

/// A context that keeps each delivery report.
#[derive(Default)]
pub struct Reports(Mutex<Vec<Report>>);

pub struct Report {
    pub number: usize,
    pub offset: KafkaResult<i64>,
    pub thread: ThreadId,
}

impl Reports {
    pub fn take(&self) -> Vec<Report> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl ClientContext for Reports {}

impl ProducerContext for Reports {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, number: usize) {
        let offset = result.as_ref().map(Message::offset).map_err(|(error, _)| error.clone());
        self.0.lock().unwrap().push(Report { number, offset, thread: thread::current().id() });
    }
}

pub struct Flow {
    producer: ThreadedProducer<Reports>,
    topic: String,
}

impl Flow {
    pub fn to(topic: &str) -> Self {
        let config = config(&[("enable.idempotence", "true")]);
        let producer = config.create_with_context(Reports::default()).unwrap();
        Self { producer, topic: topic.to_owned() }
    }

    pub fn send(&self, numbers: Range<usize>) {
        for number in numbers {
            let value = number.to_string();
            let record = BaseRecord::<(), _, _>::with_opaque_to(&self.topic, number);
            let record = record.payload(&value).partition(number as i32 % PARTITIONS);
            self.producer.send(record).map_err(|(error, _)| error).unwrap();
        }
    }

    /// Sends for as long as `events` takes, and returns how many records that made.
    pub fn during(&self, events: impl FnOnce() + Send) -> usize {
        thread::scope(|scope| {
            let events = scope.spawn(events);
            let mut sent = 0;
            while !events.is_finished() {
                self.send(sent..sent + 5);
                sent += 5;
                thread::sleep(Duration::from_millis(10));
            }
            sent
        })
    }

    pub fn finish(self) -> Vec<Report> {
        // A flush would call the context on this thread.
        wait_for("every report", || self.producer.in_flight_count() == 0);
        let reports = self.producer.context().clone();
        // Its thread may still be in the last callback.
        drop(self.producer);
        reports.take()
    }
}
