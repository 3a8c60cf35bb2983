//! The share consumer's part in exported metrics, traces and telemetry.

use super::builder::ShareConsumerBuilder;
use super::consumer::ShareConsumer;
use crate::observe::ProcessMetrics;

impl ShareConsumerBuilder {
    /// Whether the consumer gives its [metrics](crate::manual::telemetry) to a cluster that asks for
    /// them (KIP-714). The default is on, as in Java.
    pub fn push_metrics(mut self, enabled: bool) -> Self {
        self.config.push_metrics = enabled;
        self
    }
}

impl ShareConsumer {
    /// See [`Consumer::client_instance_id`](crate::Consumer::client_instance_id).
    pub async fn client_instance_id(&self) -> Option<String> {
        self.reporting.as_ref()?.telemetry.instance_id().await
    }

    /// Starts spans for the records that you receive. Handlers need none of this. Needs the
    /// `opentelemetry` feature.
    #[cfg(feature = "opentelemetry")]
    pub fn spans(&self) -> crate::otel::ConsumerSpans {
        let shared = self.handle().shared;
        crate::otel::ConsumerSpans::new(&shared.cluster, Some(&shared.config.group))
    }

    /// Has the counters of its handlers exported with its own.
    pub(crate) fn report_handlers(&self, metrics: &ProcessMetrics) {
        self.handle().shared.observed.handlers.get_or_init(|| metrics.clone());
    }
}
