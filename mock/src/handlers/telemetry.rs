use kafka_protocol::messages::{
    GetTelemetrySubscriptionsRequest, GetTelemetrySubscriptionsResponse, PushTelemetryRequest,
    PushTelemetryResponse,
};
use tokio::time::Instant;
use uuid::Uuid;

use super::{Call, Handler, code_of, text};
use crate::MetricsPush;

impl Handler for GetTelemetrySubscriptionsRequest {
    async fn handle(self, call: &Call<'_>) -> GetTelemetrySubscriptionsResponse {
        let response =
            GetTelemetrySubscriptionsResponse::default().with_throttle_time_ms(call.throttle_ms());
        let (telemetry, asker) = (&mut call.shared.state().telemetry, self.client_instance_id);
        let described = (call.check())
            .and_then(|()| telemetry.describe(call.broker, asker.as_u128(), Instant::now()));
        match described {
            Err(code) => response.with_error_code(code),
            Ok((instance_id, subscription_id, wanted)) => response
                .with_client_instance_id(Uuid::from_u128(instance_id))
                .with_subscription_id(subscription_id)
                .with_accepted_compression_types(wanted.compression_types.clone())
                .with_push_interval_ms(wanted.interval.as_millis().try_into().unwrap_or(i32::MAX))
                .with_telemetry_max_bytes(wanted.max_bytes)
                .with_delta_temporality(wanted.deltas)
                .with_requested_metrics(wanted.prefixes.iter().map(|it| text(it)).collect()),
        }
    }
}

impl Handler for PushTelemetryRequest {
    async fn handle(self, call: &Call<'_>) -> PushTelemetryResponse {
        let push = MetricsPush {
            broker: call.broker,
            client_instance_id: self.client_instance_id.as_u128(),
            is_terminating: self.terminating,
            compression_type: self.compression_type,
            data: self.metrics.to_vec(),
            received_at: Instant::now(),
        };
        let outcome = (call.check())
            .and_then(|()| call.shared.state().telemetry.accept(self.subscription_id, push));
        PushTelemetryResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code_of(&outcome))
    }
}
