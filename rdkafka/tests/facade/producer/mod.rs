//! The three producers.

mod dropping;
mod failures;
mod futures;
mod partitioning;
mod queue;
mod real;
mod reports;
mod topics;
mod transactions;

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use gracchus_mock::{Api, Cluster, Fault, codes};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{DeliveryResult, Header, Headers, OwnedHeaders, OwnedMessage};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Message, Statistics, Timestamp};

use crate::support::{Embedded, PATIENCE, config_for, wait_until};

pub const TOPIC: &str = "t";

#[derive(Debug, Clone)]
pub struct Report {
    pub id: usize,
    pub error: Option<Code>,
    pub message: OwnedMessage,
    pub thread: ThreadId,
}

/// A context that notes all that it is told. Clones share the notes.
#[derive(Clone, Default)]
pub struct Notes {
    reports: Arc<Mutex<Vec<Report>>>,
    errors: Arc<Mutex<Vec<KafkaError>>>,
    statistics: Arc<Mutex<Option<Statistics>>>,
}

impl ClientContext for Notes {
    fn error(&self, error: KafkaError, _: &str) {
        self.errors.lock().unwrap().push(error);
    }

    fn stats(&self, statistics: Statistics) {
        *self.statistics.lock().unwrap() = Some(statistics);
    }
}

impl ProducerContext for Notes {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, id: usize) {
        let (error, message) = match result {
            Ok(message) => (None, message.detach()),
            Err((error, message)) => (Some(code_of(error)), message.detach()),
        };
        let thread = thread::current().id();
        self.reports.lock().unwrap().push(Report { id, error, message, thread });
    }
}

impl Notes {
    pub fn len(&self) -> usize {
        self.reports.lock().unwrap().len()
    }

    pub fn take(&self) -> Vec<Report> {
        std::mem::take(&mut self.reports.lock().unwrap())
    }

    pub fn take_outcomes(&self) -> Vec<(usize, Option<Code>)> {
        self.take().into_iter().map(|report| (report.id, report.error)).collect()
    }
}

pub type Noting = BaseProducer<Notes>;
pub type Record<'a> = BaseRecord<'a, str, str, usize>;

pub fn code_of(error: &KafkaError) -> Code {
    let KafkaError::MessageProduction(code) = error else { panic!("{error:?}") };
    *code
}

pub fn cluster(partitions: i32) -> Embedded {
    let cluster = Embedded::start(1);
    cluster.create_topic(TOPIC, partitions);
    cluster
}

pub fn with(mut config: ClientConfig, settings: &[(&str, &str)]) -> ClientConfig {
    config.extend(settings.iter().map(|(key, value)| (key.to_string(), value.to_string())));
    config
}

pub fn producer(config: ClientConfig, settings: &[(&str, &str)]) -> Noting {
    with(config, settings).create_with_context(Notes::default()).unwrap()
}

/// One that has no broker to send to.
pub fn stranded(settings: &[(&str, &str)]) -> Noting {
    producer(ClientConfig::new(), settings)
}

pub fn record(id: usize) -> Record<'static> {
    BaseRecord::with_opaque_to(TOPIC, id).payload("payload")
}

pub fn send(producer: &Noting, record: Record<'_>) -> Result<(), Code> {
    producer.send(record).map_err(|(error, _)| code_of(&error))
}

pub fn flush(producer: &Noting) -> Vec<(usize, Option<Code>)> {
    producer.flush(PATIENCE).unwrap();
    producer.context().take_outcomes()
}

/// Writes one message to partition 0, so that the topic is known and its leader connected.
pub fn warm_up(producer: &Noting) {
    send(producer, record(0).partition(0)).unwrap();
    assert_eq!(flush(producer), [(0, None)]);
}

fn poll_until(producer: &Noting, mut is_done: impl FnMut() -> bool) {
    wait_until(|| {
        producer.poll(Duration::ZERO);
        is_done()
    });
}

/// Leaves the message with this id unanswered at the broker.
fn send_into_silence(cluster: &Embedded, producer: &Noting, id: usize) {
    let silence = cluster.inject(Fault::on(Api::Produce).times(1).hang());
    send(producer, record(id).partition(0)).unwrap();
    wait_until(|| silence.hits() == 1);
}

fn headers() -> OwnedHeaders {
    let header = |key, value| Header::<&str> { key, value };
    OwnedHeaders::new().insert(header("a", Some("1"))).insert(header("a", None))
}
