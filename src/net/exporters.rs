//! Which brokers take the metrics of clients (KIP-714), as their handshakes have shown.

use std::collections::BTreeMap;
use std::sync::Mutex;

use gracchus_protocol::messages::telemetry::PushTelemetryRequest;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;

use super::Address;
use super::handshake::Versions;
use crate::runtime::lock;

/// Far more brokers than a cluster has. Beyond it, all are forgotten and learned again.
const MAX_ADDRESSES: usize = 10_000;

/// A broker advertises the requests only if it has a plugin that exports the metrics. Most have
/// none, and knowing that spares telemetry a connection to ask.
#[derive(Default)]
pub(crate) struct Exporters {
    has_exporter: Mutex<BTreeMap<Address, bool>>,
    found: Notify,
}

impl Exporters {
    pub(super) fn note(&self, address: &Address, versions: &Versions) {
        let has_exporter = versions.highest_for(&PushTelemetryRequest::default()).is_ok();
        let mut known = lock(&self.has_exporter);
        if known.len() >= MAX_ADDRESSES {
            known.clear();
        }
        known.insert(address.clone(), has_exporter);
        drop(known);
        if has_exporter {
            self.found.notify_waiters();
        }
    }

    pub(crate) fn any(&self) -> bool {
        lock(&self.has_exporter).values().any(|has_exporter| *has_exporter)
    }

    /// A broker that has not been met is not ruled out.
    pub(crate) fn rules_out(&self, address: &Address) -> bool {
        lock(&self.has_exporter).get(address) == Some(&false)
    }

    /// Completes when a connection next opens to a broker that has an exporter.
    pub(crate) fn next_found(&self) -> Notified<'_> {
        self.found.notified()
    }
}
