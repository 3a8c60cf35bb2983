//! Confluent's Python serializers and we each read what the other wrote, on real Kafka.
//!
//! The registry is Apicurio. That has no GUIDs, so the header form goes through the embedded one.

mod avro;
mod json_schema;
mod protobuf;

use std::process::Stdio;

use gracchus::{Start, Stop};
use gracchus_mock::SchemaRegistry;
use test_support::kafka::{RealKafka, Topic};
use test_support::programs::from_tests_run;
use tokio::io::AsyncWriteExt;

use crate::support::*;

/// One topic of one partition, whose keys are their offsets as an Avro `long`.
struct Court {
    kafka: RealKafka,
    topic: Topic,
    url: String,
    framing: Framing,
    _embedded: SchemaRegistry,
}

impl Court {
    async fn open(kafka: &RealKafka, framing: Framing) -> Self {
        let (topic, embedded) =
            (kafka.empty_topic(1).await, SchemaRegistry::start().await.unwrap());
        let url = if framing == Framing::Header {
            embedded.url().into()
        } else {
            from_tests_run("GRACCHUS_APICURIO")
        };
        Self { kafka: kafka.clone(), topic, url, framing, _embedded: embedded }
    }

    /// A new handle, so that nothing comes from a cache.
    fn registry(&self) -> Registry {
        Registry::new(&self.url).unwrap()
    }

    /// Each step is whether it writes, its first offset, a schema from `describe`, and values.
    async fn python(&self, steps: &[(bool, i64, &Value, &[&str])]) {
        let steps = Vec::from_iter(steps.iter().map(|(writes, offset, schema, values)| {
            let mut step = Value::clone(schema);
            (step["writes"], step["offset"], step["values"]) =
                (json!(writes), json!(offset), json!(values));
            step["in_header"] = json!(self.framing == Framing::Header);
            step
        }));
        let request = json!({"bootstrap": self.kafka.bootstrap(), "registry": self.url, "topic": self.topic.name, "steps": steps});
        let mut python = tokio::process::Command::new("python3")
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/registry/judges/confluent.py"))
            .env("PYTHONPATH", from_tests_run("GRACCHUS_CONFLUENT_PYTHON"))
            .env("NO_PROXY", "*")
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        python.stdin.take().unwrap().write_all(request.to_string().as_bytes()).await.unwrap();
        let output = python.wait_with_output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    async fn write<T: 'static>(&self, offset: i64, writer: Writer<T>, values: &[Option<T>]) {
        let keys = Writer::avro(&self.registry(), Schema::avro(r#""long""#)).unwrap();
        let producer = self.kafka.client().await.producer().build().unwrap();
        let typed = producer.typed(&self.topic.name, keys, writer.framing(self.framing));
        for (key, value) in (offset..).zip(values) {
            let written =
                typed.record().key(&key).optional_value(value.as_ref()).send_and_wait().await;
            assert_eq!(written.unwrap().offset(), Some(key));
        }
    }

    async fn read_all<T: 'static>(&self, reader: Reader<T>) -> Vec<Option<T>> {
        let keys = Reader::<i64>::avro(&self.registry(), &Schema::avro(r#""long""#)).unwrap();
        let builder = self.kafka.consumer().await.start(Start::Earliest).stop(Stop::Latest);
        let mut consumer = builder.assign_topics([&self.topic.name]).unwrap();
        let (mut stream, mut values) = (
            consumer.stream().unwrap().deserialize(keys.with_values(reader.optional())),
            Vec::new(),
        );
        while let Some(item) = stream.recv().await.unwrap() {
            let (parsed, record) = item.into_parts();
            let (key, value) = parsed.unwrap();
            let has_header = record.last_header("__value_schema_id").is_some();
            assert_eq!(
                (key, has_header),
                (record.offset(), value.is_some() && self.framing == Framing::Header)
            );
            values.push(value);
            record.ack();
        }
        values
    }

    async fn read_all_as_json(&self) -> Value {
        json!(self.read_all(Reader::<Value>::dynamic(&self.registry())).await)
    }
}

const WRITES: bool = true;
const READS: bool = false;

/// A schema with one reference, for Python and for us.
fn describe(
    format: Format,
    text: &str,
    (name, referred): (&str, &str),
    message: &str,
) -> (Value, Schema) {
    let (schema_type, new): (_, fn(String) -> Schema) = match format {
        Format::Avro => ("AVRO", Schema::avro),
        Format::Protobuf => ("PROTOBUF", Schema::protobuf),
        _ => ("JSON", Schema::json),
    };
    let theirs = json!({"format": schema_type, "schema": text, "references": {name: referred}, "message": message});
    (theirs, new(text.into()).reference(name, new(referred.into())))
}
