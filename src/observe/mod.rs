//! Metrics and hooks: what a client, its consumers and its producers are doing.
//!
//! [`Client::metrics`](crate::Client::metrics), [`Producer::metrics`](crate::Producer::metrics) and
//! [`Consumer::metrics`](crate::Consumer::metrics) give snapshots at any time. [`Hooks`] are told of
//! each connection, request, batch, commit and rebalance. The [manual](crate::manual::metrics)
//! also shows how to export the figures to Prometheus.

mod client;
mod events;
#[cfg(feature = "metrics")]
mod export;
mod handlers;
mod histogram;
mod hooks;
mod ledger;
mod meter;
mod observer;
mod producer;
mod reports;
mod subjects;

pub use client::{BrokerMetrics, ClientMetrics, ConnectionMetrics, Traffic};
pub use events::{
    BatchEnded, BatchFetched, CommitEnded, ConnectionClosed, ConnectionFailed, ConnectionOpened,
    Rebalance, RebalanceKind, RequestEnded, Throttled,
};
#[cfg(feature = "metrics")]
pub(crate) use export::Export;
pub use handlers::ProcessMetrics;
pub use histogram::{Histogram, Measure};
pub use hooks::Hooks;
pub(crate) use meter::{Exchange, Meter, OpenMeter};
pub(crate) use observer::Observer;
pub use producer::{ProducerMetrics, SendCounts};
pub(crate) use reports::{
    ConsumerReport, ProducerReport, Registration, Report, Reporter, ShareReport,
};
pub use subjects::{Api, ConnectionInfo, ConsumerInfo, ProducerInfo, Purpose};

/// Compressed bytes for each uncompressed one, as the Java client gives it.
pub(crate) fn compression_ratio(compressed: u64, uncompressed: u64) -> Option<f64> {
    (uncompressed > 0).then(|| compressed as f64 / uncompressed as f64)
}
