//! What only Apache Kafka offers, on top of a `Backend`.

use std::ops::Deref;

use serde_json::Value;

use super::{Backend, JavaConsumer, Topic, oracle};

#[derive(Clone, Debug)]
pub struct RealKafka(Backend);

impl RealKafka {
    pub(super) fn at(bootstrap: String) -> Self {
        Self(Backend::real(bootstrap))
    }

    /// The cluster that most tests use.
    pub fn shared() -> Self {
        Self::at(oracle::bootstrap_from_environment())
    }

    pub fn bootstrap(&self) -> &str {
        &self.0.bootstrap
    }

    pub async fn configured_topic(&self, partition_count: i32, configs: Value) -> Topic {
        let topic = self.unique_topic(partition_count);
        self.create_configured_topic(&topic, configs).await;
        topic
    }

    pub async fn java_consumer(&self, configs: Value) -> JavaConsumer {
        JavaConsumer::open(self, configs).await
    }

    /// Runs any operation of `tests/java/README.md`.
    pub async fn ask_java(&self, operation: &str, fields: Value) -> Value {
        self.ask(operation, fields).await
    }
}

impl Deref for RealKafka {
    type Target = Backend;

    fn deref(&self) -> &Backend {
        &self.0
    }
}
