//! The consumer's way to OpenTelemetry.

use super::consumer::Consumer;
use crate::otel::ConsumerSpans;

impl Consumer {
    /// Starts spans for the records that you poll or stream. Handlers need none of this. Needs the
    /// `opentelemetry` feature.
    pub fn spans(&self) -> ConsumerSpans {
        ConsumerSpans::new(&self.shared.cluster, self.shared.config.group.as_deref())
    }
}
