//! Writes transactions, on either backend.

use std::sync::{Arc, Mutex};

use gracchus::TopicPartition;
use gracchus_mock::Transaction;
use serde_json::{Value, json};

use super::backend::records_json;
use super::embedded::{self, Embedded};
use super::oracle::unique_name;
use super::{Backend, NewRecord};

const NOT_BEGUN: &str = "no transaction has begun";

/// Several of these interleave their transactions in the order of the calls.
#[derive(Debug)]
pub struct TransactionalProducer(Writer);

#[derive(Debug)]
enum Writer {
    Java(JavaProducer),
    Embedded { broker: Arc<Embedded>, open: Mutex<Option<Transaction>> },
}

impl TransactionalProducer {
    pub(super) async fn open(kafka: &Backend) -> Self {
        Self(match &kafka.embedded {
            Some(broker) => Writer::Embedded { broker: broker.clone(), open: Mutex::default() },
            None => Writer::Java(JavaProducer::open(kafka).await),
        })
    }

    pub async fn begin(&self) {
        match &self.0 {
            Writer::Java(java) => java.call("begin").await,
            Writer::Embedded { broker, open } => {
                *open.lock().unwrap() = Some(broker.cluster.begin_transaction());
            }
        }
    }

    /// Returns the offsets that the records got. They are consecutive unless the marker of another
    /// producer's transaction lands among them.
    pub async fn send(&self, partition: &TopicPartition, records: &[NewRecord]) -> Vec<i64> {
        match &self.0 {
            Writer::Java(java) => java.send(partition, records).await,
            Writer::Embedded { open, .. } => {
                let open = open.lock().unwrap();
                embedded::produce_in(open.as_ref().expect(NOT_BEGUN), partition, records).collect()
            }
        }
    }

    /// The marker may be written a little after this returns.
    pub async fn commit(&self) {
        match &self.0 {
            Writer::Java(java) => java.call("commit").await,
            Writer::Embedded { open, .. } => open.lock().unwrap().take().expect(NOT_BEGUN).commit(),
        }
    }

    /// The marker may be written a little after this returns.
    pub async fn abort(&self) {
        match &self.0 {
            Writer::Java(java) => java.call("abort").await,
            Writer::Embedded { open, .. } => open.lock().unwrap().take().expect(NOT_BEGUN).abort(),
        }
    }

    pub async fn close(self) {
        if let Writer::Java(java) = self.0 {
            java.call("close").await;
        }
    }
}

#[derive(Debug)]
struct JavaProducer {
    backend: Backend,
    name: String,
}

impl JavaProducer {
    async fn open(kafka: &Backend) -> Self {
        let java = Self { backend: kafka.clone(), name: unique_name("producer") };
        let configs = json!({"transactional.id": java.name, "retry.backoff.ms": 10});
        java.ask("open", json!({"configs": configs})).await;
        java
    }

    async fn send(&self, partition: &TopicPartition, records: &[NewRecord]) -> Vec<i64> {
        let sent = self.ask("send", records_json(partition, records)).await;
        sent.as_array().unwrap().iter().map(|record| record["offset"].as_i64().unwrap()).collect()
    }

    async fn call(&self, method: &str) {
        self.ask(method, json!({})).await;
    }

    async fn ask(&self, method: &str, mut fields: Value) -> Value {
        fields["name"] = self.name.as_str().into();
        self.backend.ask(&format!("producer_{method}"), fields).await
    }
}
