//! Turning telemetry off, and the id that it brings (KIP-714).

use super::builder::ConsumerBuilder;
use super::consumer::Consumer;

impl ConsumerBuilder {
    /// Whether the consumer gives its [metrics](crate::manual::telemetry) to a cluster that asks for
    /// them (KIP-714). The default is on, as in Java.
    pub fn push_metrics(mut self, enabled: bool) -> Self {
        self.config.push_metrics = enabled;
        self
    }
}

impl Consumer {
    /// The id under which the cluster knows this consumer's [telemetry](crate::manual::telemetry), as
    /// Kafka's tools spell it. It waits for the first attempt to get one, up to the API timeout.
    ///
    /// It is `None` if telemetry is off, if no broker takes metrics, or while none has answered.
    pub async fn client_instance_id(&self) -> Option<String> {
        self.telemetry.instance_id().await
    }
}
