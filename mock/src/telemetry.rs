//! Subscribing to the metrics of clients, and seeing what they push (KIP-714).

use std::time::Duration;

use tokio::time::Instant;

use crate::Cluster;

/// What brokers ask of every client. See [`Cluster::subscribe_to_metrics`].
///
/// Values are passed on unchecked, so a test can give some that Kafka never would.
///
/// ```
/// use std::time::Duration;
///
/// use gracchus_mock::{Cluster, MetricsSubscription};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let cluster = Cluster::in_memory(1);
/// let producers = MetricsSubscription::to(["org.apache.kafka.producer."]);
/// cluster.subscribe_to_metrics(producers.interval(Duration::from_secs(1)));
/// assert!(cluster.metrics_pushes().is_empty());
/// # }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct MetricsSubscription {
    pub(crate) prefixes: Vec<String>,
    pub(crate) interval: Duration,
    pub(crate) max_bytes: i32,
    pub(crate) compression_types: Vec<i8>,
    pub(crate) deltas: bool,
}

impl MetricsSubscription {
    /// To the metrics whose names start with one of these. `*` stands for all.
    pub fn to(prefixes: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            prefixes: prefixes.into_iter().map(Into::into).collect(),
            interval: Duration::from_secs(300),
            max_bytes: 1 << 20,
            compression_types: vec![4, 3, 1, 2],
            deltas: true,
        }
    }

    /// The time between pushes; 5 minutes by default. A request that comes sooner is refused.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.interval = interval;
        self
    }

    /// The size of the largest push, compressed or not; 1 MiB by default.
    pub fn max_bytes(mut self, bytes: i32) -> Self {
        self.max_bytes = bytes;
        self
    }

    /// The codecs that are accepted, the favourite first, by Kafka's numbers. By default they are
    /// zstd (4), lz4 (3), gzip (1) and snappy (2).
    pub fn compression_types(mut self, numbers: impl IntoIterator<Item = i8>) -> Self {
        self.compression_types = Vec::from_iter(numbers);
        self
    }

    /// Whether a sum is to count from the last push, as by default, or from the client's start.
    pub fn deltas(mut self, enabled: bool) -> Self {
        self.deltas = enabled;
        self
    }
}

/// Metrics that a broker has accepted.
#[derive(Debug, Clone)]
pub struct MetricsPush {
    pub(crate) broker: i32,
    pub(crate) client_instance_id: u128,
    pub(crate) is_terminating: bool,
    pub(crate) compression_type: i8,
    pub(crate) data: Vec<u8>,
    pub(crate) received_at: Instant,
}

impl MetricsPush {
    /// The id of the broker that received it.
    pub fn broker(&self) -> i32 {
        self.broker
    }

    /// The UUID that the cluster gave the consumer or producer.
    pub fn client_instance_id(&self) -> u128 {
        self.client_instance_id
    }

    /// Whether the client said that this is its last.
    pub fn is_terminating(&self) -> bool {
        self.is_terminating
    }

    /// Kafka's number for the codec that it came in, or 0 for none.
    pub fn compression_type(&self) -> i8 {
        self.compression_type
    }

    /// OpenTelemetry's `MetricsData` as protobuf, decompressed. The broker does not parse it.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// When the broker accepted it.
    pub fn received_at(&self) -> std::time::Instant {
        self.received_at.into_std()
    }
}

/// The metrics of clients.
impl Cluster {
    /// Has the brokers ask clients for metrics, in place of any earlier subscription.
    ///
    /// Until the first call they do not advertise the requests for that, like a Kafka without an
    /// exporter plugin. A client learns of them only on a connection that it opens afterwards.
    pub fn subscribe_to_metrics(&self, subscription: MetricsSubscription) {
        self.shared.state().telemetry.subscribe(subscription);
    }

    /// The last 10,000 pushes that were accepted, oldest first.
    pub fn metrics_pushes(&self) -> Vec<MetricsPush> {
        self.shared.state().telemetry.pushes().cloned().collect()
    }
}
