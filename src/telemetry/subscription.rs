//! What a broker asks a client to push.

use std::collections::BTreeSet;

use gracchus_protocol::Compression;
use gracchus_protocol::messages::telemetry::{GetTelemetrySubscriptionsResponse, UNCOMPRESSED};

use super::otlp::Temporality;

/// Kafka sends this for all metrics. Its schema says the empty prefix, which works too.
const ALL: &str = "*";

#[derive(Debug)]
pub(super) struct Subscription {
    pub id: i32,
    pub temporality: Temporality,
    /// Kafka holds a push to this both before and after it is decompressed.
    pub max_bytes: usize,
    codec: Option<(i8, Compression)>,
    prefixes: BTreeSet<String>,
}

impl Subscription {
    /// It is `None` if the broker wants no metrics.
    pub fn of(response: GetTelemetrySubscriptionsResponse, may_compress: bool) -> Option<Self> {
        (!response.requested_metrics.is_empty()).then(|| Self {
            id: response.subscription_id,
            temporality: match response.delta_temporality {
                true => Temporality::Delta,
                false => Temporality::Cumulative,
            },
            max_bytes: response.max_bytes.max(0) as usize,
            codec: response.shared_codec().filter(|_| may_compress),
            prefixes: BTreeSet::from_iter(response.requested_metrics),
        })
    }

    /// It looks up each beginning of the name, so a long list of prefixes costs no more time.
    pub fn covers(&self, name: &str) -> bool {
        let beginnings = (0..=name.len()).filter_map(|len| name.get(..len));
        beginnings.chain([ALL]).any(|beginning| self.prefixes.contains(beginning))
    }

    /// Gives the codec's number too. What would not shrink goes as it is.
    pub fn compress(&self, metrics: Vec<u8>) -> (i8, Vec<u8>) {
        let packed =
            self.codec.and_then(|(number, codec)| Some((number, codec.compress(&metrics)?)));
        packed.filter(|(_, packed)| packed.len() < metrics.len()).unwrap_or((UNCOMPRESSED, metrics))
    }
}
