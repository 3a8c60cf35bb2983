//! GetTelemetrySubscriptions and PushTelemetry, by which a client gives brokers its metrics (KIP-714).

use std::time::Duration;

use bytes::Bytes;

use crate::{Compression, DecodeError, ErrorCode, Field, Reader, Throttle, TopicId};

/// A UUID that is not zero, as a topic's id is.
pub type InstanceId = TopicId;

/// Room for a thousand prefixes. A list of short strings takes many times its length in memory.
const MAX_SUBSCRIPTION_BYTES: usize = 128 * 1024;

/// The number of no codec.
pub const UNCOMPRESSED: i8 = 0;

structures! {
    pub struct GetTelemetrySubscriptionsRequest {
        /// `None` asks the broker for one.
        instance_id: Option<InstanceId>,
    }
    pub struct GetTelemetrySubscriptionsResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        /// It may be `None` if the request had one.
        instance_id: Option<InstanceId>,
        subscription_id: i32,
        /// The broker's favourite comes first.
        compression_types: Vec<i8>,
        push_interval: Duration,
        max_bytes: i32,
        delta_temporality: bool,
        /// Prefixes of names.
        requested_metrics: Vec<String>,
    }

    pub struct PushTelemetryRequest {
        instance_id: Option<InstanceId>,
        subscription_id: i32,
        terminating: bool,
        compression_type: i8,
        /// OpenTelemetry's `MetricsData`, as protobuf.
        metrics: Bytes,
    }
    pub struct PushTelemetryResponse { throttle: Throttle<0>, error: Option<ErrorCode> }
}
request!(GetTelemetrySubscriptions:
    GetTelemetrySubscriptionsRequest => GetTelemetrySubscriptionsResponse, 0..=0,
    read by read_subscription);
request!(PushTelemetry: PushTelemetryRequest => PushTelemetryResponse, 0..=0);

fn read_subscription(r: &mut Reader<'_>) -> Result<GetTelemetrySubscriptionsResponse, DecodeError> {
    if r.remaining() > MAX_SUBSCRIPTION_BYTES {
        return Err(DecodeError::Invalid("a subscription of more than 128 KiB"));
    }
    Field::read(r)
}

impl GetTelemetrySubscriptionsResponse {
    /// The first of the broker's codecs that this build has, with its number.
    pub fn shared_codec(&self) -> Option<(i8, Compression)> {
        self.compression_types.iter().find_map(|&number| {
            let codec = match number {
                1 => Compression::Gzip,
                2 => Compression::Snappy,
                3 => Compression::Lz4,
                4 => Compression::Zstd,
                _ => return None,
            };
            codec.is_built().then_some((number, codec))
        })
    }
}
