//! A registry with a handle on it, and records without a broker.

use std::ops::Deref;

use gracchus::typed::Raw;
use gracchus::{Client, OwnedRecord, Settings};
use gracchus_mock::{Cluster, SchemaRegistry};
pub use gracchus_schema_registry::*;
use serde::{Deserialize, Serialize};
pub use serde_json::value::RawValue;
pub use serde_json::{Value, json};

pub const ORDER: &str = r#"{"type": "record", "name": "Order", "namespace": "shop",
    "fields": [{"name": "id", "type": "long"}]}"#;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub id: i64,
}

pub struct Mock {
    server: SchemaRegistry,
    pub registry: Registry,
}

impl Mock {
    pub async fn start() -> Self {
        let server = SchemaRegistry::start().await.unwrap();
        Self { registry: Registry::new(server.url()).unwrap(), server }
    }

    /// Another handle, with these lines of a properties file.
    pub fn with(&self, lines: &str) -> Result<Registry> {
        let text = format!("schema.registry.url={}\n{lines}", self.url());
        Registry::from_settings(&Settings::from_properties(text).unwrap())
    }

    /// Makes it the latest schema of the values of the topic `t`.
    pub fn add(&self, schema_type: &str, text: impl ToString) -> i32 {
        self.register("t-value", schema_type, &text.to_string())
    }

    pub fn orders(&self) -> Reader<Order> {
        Reader::avro(&self.registry, &Schema::avro(ORDER)).unwrap()
    }

    pub async fn as_json(&self, value: &[u8]) -> Result<String> {
        read(&Reader::<Box<RawValue>>::dynamic(&self.registry), value)
            .await
            .map(|it| it.get().into())
    }

    pub async fn encode(&self, json: &str) -> Result<Vec<u8>> {
        write(&Writer::dynamic(&self.registry), &RawValue::from_string(json.into()).unwrap()).await
    }
}

impl Deref for Mock {
    type Target = SchemaRegistry;

    fn deref(&self) -> &SchemaRegistry {
        &self.server
    }
}

pub fn framed(id: i32, data: &[u8]) -> Vec<u8> {
    [&[0], &id.to_be_bytes()[..], data].concat()
}

pub fn varint(number: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::encode_varint(((number << 1) ^ (number >> 63)) as u64, &mut bytes);
    bytes
}

pub fn record(value: &[u8]) -> OwnedRecord {
    OwnedRecord::builder("t", 3, 17).value(value).build().unwrap()
}

pub async fn read<T>(reader: &Reader<T>, value: &[u8]) -> Result<T> {
    reader.read(record(value).as_record()).await
}

/// The value of a record for the topic `t`.
pub async fn write<T: 'static>(writer: &Writer<T>, value: &T) -> Result<Vec<u8>> {
    Ok(write_record(writer, value).await?.value().unwrap().into())
}

pub async fn write_record<T: 'static>(writer: &Writer<T>, value: &T) -> Result<OwnedRecord> {
    let cluster = Cluster::start(1).await.unwrap();
    let producer = Client::connect(cluster.bootstrap()).await.unwrap().producer().build().unwrap();
    let typed = producer.typed::<str, T>("t", Raw, writer.clone());
    let written = typed.record().value(value).serialize().await;
    let written = written.map_err(|error| cause(&error))?;
    let written = written.as_record();
    let record = OwnedRecord::builder("t", 3, 17).value(written.get_value().unwrap());
    let headers = written.get_headers();
    Ok(headers
        .fold(record, |it, header| it.header(&header.key(), header.value().unwrap()))
        .build()
        .unwrap())
}

pub fn cause(error: &gracchus::Error) -> Error {
    std::error::Error::source(error).unwrap().downcast_ref::<Error>().unwrap().clone()
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, phrase: &str) {
    let error = outcome.expect_err(phrase);
    assert!(
        error.kind() == kind && error.to_string().contains(phrase),
        "expected {kind:?} with {phrase:?}, not {error:?}"
    );
}

pub fn record_of(name: &str, fields: Value) -> Value {
    let field =
        |it: &Value| if it.is_array() { json!({"name": it[0], "type": it[1]}) } else { it.clone() };
    json!({"type": "record", "name": name, "fields": Vec::from_iter(fields.as_array().unwrap().iter().map(field))})
}

pub fn logical(base: &str, name: &str) -> Value {
    json!({"type": base, "logicalType": name})
}

pub fn decimal(precision: u32, scale: u32) -> Value {
    json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
}
