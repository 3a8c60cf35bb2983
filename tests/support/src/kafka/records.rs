//! Records as plain values, and their form in the oracle's JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use gracchus::{OwnedRecord, TimestampType};
use serde_json::{Value, json};

pub const CODECS: [&str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];

type Header = (String, Option<Vec<u8>>);

#[derive(Clone, Debug, Default)]
pub struct NewRecord {
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
    pub timestamp: Option<i64>,
}

impl NewRecord {
    pub fn of(value: impl Into<Vec<u8>>) -> Self {
        Self { value: Some(value.into()), ..Self::default() }
    }

    pub fn repeated(value: impl Into<Vec<u8>>, count: usize) -> Vec<Self> {
        vec![Self::of(value); count]
    }

    pub(super) fn to_json(&self, partition: i32) -> Value {
        let headers = self.headers.iter().map(|(name, value)| json!([name, encode(value)]));
        json!({
            "partition": partition,
            "key": encode(&self.key),
            "value": encode(&self.value),
            "headers": headers.collect::<Value>(),
            "timestamp": self.timestamp,
        })
    }
}

/// Everything that a consumer learns about a record.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordFields {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub timestamp_type: Option<TimestampType>,
    pub leader_epoch: Option<i32>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

impl RecordFields {
    pub(super) fn from_json(record: &Value) -> Self {
        let headers = record["headers"].as_array().unwrap().iter();
        Self {
            topic: record["topic"].as_str().unwrap().into(),
            partition: record["partition"].as_i64().unwrap() as i32,
            offset: record["offset"].as_i64().unwrap(),
            timestamp: record["timestamp"].as_i64().filter(|&millis| millis != -1),
            timestamp_type: match record["timestamp_type"].as_str().unwrap() {
                "CreateTime" => Some(TimestampType::CreateTime),
                "LogAppendTime" => Some(TimestampType::LogAppendTime),
                _ => None,
            },
            leader_epoch: record["leader_epoch"].as_i64().map(|epoch| epoch as i32),
            key: decode(&record["key"]),
            value: decode(&record["value"]),
            headers: headers
                .map(|pair| (pair[0].as_str().unwrap().into(), decode(&pair[1])))
                .collect(),
        }
    }
}

impl From<&OwnedRecord> for RecordFields {
    fn from(record: &OwnedRecord) -> Self {
        Self {
            topic: record.topic().into(),
            partition: record.partition(),
            offset: record.offset(),
            timestamp: record.timestamp(),
            timestamp_type: record.timestamp_type(),
            leader_epoch: record.leader_epoch(),
            key: record.key().map(Vec::from),
            value: record.value().map(Vec::from),
            headers: record
                .headers()
                .map(|header| (header.key().into_owned(), header.value().map(Vec::from)))
                .collect(),
        }
    }
}

fn encode(bytes: &Option<Vec<u8>>) -> Option<String> {
    bytes.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes))
}

fn decode(text: &Value) -> Option<Vec<u8>> {
    text.as_str().map(|text| BASE64_STANDARD.decode(text).unwrap())
}
