//! The sink that commits with a checkpoint.

mod failures;
mod flink;
mod protocols;
mod recovery;
mod stored_form;

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use gracchus::sink::{Prepared, Sink};
use gracchus::{Error, ErrorKind, Isolation, ProducerBuilder, ProducerRecord, Result, Start, Stop};
use serde_json::json;
use test_support::kafka::{Backend, RealKafka, Topic, eventually};

/// Waits until Java's consumer reads exactly these committed values in partition 0.
pub async fn assert_committed(kafka: &RealKafka, topic: &Topic, expected: &[impl AsRef<str>]) {
    let expected = Vec::from_iter(expected.iter().map(|value| value.as_ref().to_owned()));
    eventually("Java to read each committed record once", async || {
        let read =
            kafka.ask_java("read_committed", json!({"topic": topic.name, "partition": 0})).await;
        let read = Vec::from_iter(read.as_array().unwrap().iter().map(|record| {
            String::from_utf8(BASE64_STANDARD.decode(record["value"].as_str().unwrap()).unwrap())
                .unwrap()
        }));
        assert!(expected.starts_with(&read), "{read:?} for {expected:?}");
        read == expected
    })
    .await;
}

/// A sink's name, and the one partition that it writes to.
struct Job {
    kafka: Backend,
    name: String,
    topic: Topic,
    producer: ProducerBuilder,
}

impl Job {
    async fn new(kafka: &Backend) -> Self {
        let client = kafka.client_builder().metadata_max_age(Duration::from_millis(200));
        let producer = client.connect().await.unwrap().producer();
        Self {
            kafka: kafka.clone(),
            name: kafka.unique_group(),
            topic: kafka.empty_topic(1).await,
            producer,
        }
    }

    /// As a new process would, which has only the stored form.
    async fn try_start(&self, stored: Option<&Prepared>) -> Result<Sink> {
        let stored = stored.map(|it| Prepared::from_bytes(&it.to_bytes()).unwrap());
        self.producer.clone().build_sink(&self.name, stored).await
    }

    async fn start(&self, stored: Option<&Prepared>) -> Sink {
        self.try_start(stored).await.unwrap()
    }

    async fn send(&self, sink: &mut Sink, value: &str) -> Result<()> {
        sink.send(ProducerRecord::to(&self.topic.name).value(value)).await
    }

    async fn prepare(&self, sink: &mut Sink, value: &str) -> Prepared {
        self.send(sink, value).await.unwrap();
        sink.prepare().await.unwrap()
    }

    async fn await_first_record(&self) {
        let (consumer, partition) =
            (self.kafka.consumer().await.build().unwrap(), self.topic.partition(0));
        let is_written = async || consumer.end_offsets([&partition]).await.unwrap()[&partition] > 0;
        eventually("the first record", is_written).await;
    }

    /// Waits until no transaction is open, and checks what is committed.
    async fn assert_output(&self, expected: &[&str]) {
        let builder = self.kafka.consumer().await.start(Start::Earliest);
        let partitions = [self.topic.partition(0)];
        let ends = async |builder: gracchus::ConsumerBuilder| {
            builder.build().unwrap().end_offsets(&partitions).await.unwrap()
        };
        let committed = builder.clone().isolation(Isolation::ReadCommitted);
        let are_level = async || ends(committed.clone()).await == ends(builder.clone()).await;
        eventually("all transactions to end", are_level).await;
        let (mut consumer, mut read) =
            (committed.stop(Stop::Latest).assign(partitions).unwrap(), Vec::new());
        while let Some(record) = consumer.recv().await.unwrap() {
            read.push(String::from_utf8(record.value().unwrap().into()).unwrap());
        }
        assert_eq!(read, expected);
    }
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, text: &str) -> Error {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
    error
}

/// Adds the header and a correct checksum.
fn sealed(lines: &str) -> Result<Prepared> {
    let body = format!("gracchus-prepared 1\n{lines}\n");
    Prepared::from_bytes(
        format!("{body}crc32c {:08x}\n", crc32c::crc32c(body.as_bytes())).as_bytes(),
    )
}

/// The word after `label` in the stored form.
fn field(prepared: &Prepared, label: &str) -> String {
    let text = String::from_utf8(prepared.to_bytes()).unwrap();
    text.split_whitespace().skip_while(|word| *word != label).nth(1).unwrap().into()
}
