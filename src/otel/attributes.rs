//! The attributes of the conventions for messaging.

use std::sync::Arc;

use opentelemetry::{KeyValue, StringValue};

const MAX_KEY_BYTES: usize = 256;

/// What spans and metrics alike say about an operation. `name` is also its type.
pub fn operation(name: &'static str, topic: Arc<str>) -> Vec<KeyValue> {
    // There is room for the partition, the group and an error.
    let mut attributes = Vec::with_capacity(7);
    attributes.extend([
        KeyValue::new("messaging.system", "kafka"),
        KeyValue::new("messaging.operation.name", name),
        KeyValue::new("messaging.operation.type", name),
        KeyValue::new("messaging.destination.name", topic),
    ]);
    attributes
}

pub fn client_id(id: &str) -> KeyValue {
    KeyValue::new("messaging.client.id", Arc::<str>::from(id))
}

pub fn cluster_id(id: &str) -> KeyValue {
    KeyValue::new("messaging.kafka.cluster.id", Arc::<str>::from(id))
}

pub fn group(name: &str) -> KeyValue {
    KeyValue::new("messaging.consumer.group.name", Arc::<str>::from(name))
}

pub fn partition(number: i32) -> KeyValue {
    KeyValue::new("messaging.destination.partition.id", number.to_string())
}

pub fn offset(offset: i64) -> KeyValue {
    KeyValue::new("messaging.kafka.offset", offset)
}

pub fn message_count(count: usize) -> KeyValue {
    KeyValue::new("messaging.batch.message_count", count as i64)
}

/// A key that is not text, or is long, is left out rather than changed.
pub fn key(key: &[u8]) -> Option<KeyValue> {
    let text = str::from_utf8(Some(key).filter(|key| key.len() <= MAX_KEY_BYTES)?).ok()?;
    Some(KeyValue::new("messaging.kafka.message.key", text.to_owned()))
}

pub fn tombstone() -> KeyValue {
    KeyValue::new("messaging.kafka.message.tombstone", true)
}

pub fn error_type(name: impl Into<StringValue>) -> KeyValue {
    KeyValue::new("error.type", name.into())
}
