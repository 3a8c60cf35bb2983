//! What one client keeps for those who watch it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::ledger::Ledger;
use super::reports::Reporters;
use super::{ClientMetrics, ConnectionInfo, ConsumerInfo, Hooks, ProducerInfo, Purpose};
use crate::runtime::lock;

/// It keeps neither the client nor a consumer or a producer alive.
#[derive(Default)]
pub(crate) struct Observer {
    pub(super) client_id: Arc<str>,
    hooks: Vec<Arc<dyn Hooks>>,
    /// No other lock is taken under this one.
    ledger: Mutex<Ledger>,
    pub(super) reporters: Mutex<Reporters>,
    last_connection: AtomicU64,
    last_reporter: AtomicU64,
    hook_panics: AtomicU64,
}

impl Observer {
    pub(crate) fn new(client_id: &str, hooks: Vec<Arc<dyn Hooks>>) -> Self {
        Self { client_id: client_id.into(), hooks, ..Self::default() }
    }

    pub(crate) fn metrics(&self) -> ClientMetrics {
        let hook_panics = self.hook_panics.load(Ordering::Relaxed);
        ClientMetrics { hook_panics, ..self.ledger().snapshot() }
    }

    pub(crate) fn has_hooks(&self) -> bool {
        !self.hooks.is_empty()
    }

    /// Calls `method` of each hook. The event is made only if there is one. No lock may be held.
    pub(crate) fn tell<E>(&self, method: fn(&Arc<dyn Hooks>, &E), event: impl FnOnce() -> E) {
        if self.has_hooks() {
            let event = event();
            self.hooks.iter().for_each(|hooks| self.shielded(|| method(hooks, &event)));
        }
    }

    /// Runs the application's code, and outlives its panic.
    pub(super) fn shielded(&self, work: impl FnOnce()) {
        if catch_unwind(AssertUnwindSafe(work)).is_err()
            && self.hook_panics.fetch_add(1, Ordering::Relaxed) == 0
        {
            tracing::error!("a hook has panicked; further panics are only counted");
        }
    }

    /// Takes the brokers in the latest metadata.
    pub(crate) fn list_brokers(&self, brokers: impl Iterator<Item = (i32, impl ToString)>) {
        let listed = brokers.map(|(id, address)| (address.to_string().into(), id)).collect();
        self.ledger().list_brokers(listed);
    }

    /// Something is tried again. `address` is that of the broker that it concerns, if there is one.
    pub(crate) fn count_retry(&self, address: Option<impl ToString>) {
        let address = address.map(|address| address.to_string());
        self.ledger().count_retry(address.as_deref());
    }

    pub(crate) fn name_consumer(&self, group: Option<Arc<str>>) -> ConsumerInfo {
        ConsumerInfo { client_id: self.client_id.clone(), id: next(&self.last_reporter), group }
    }

    pub(crate) fn name_producer(&self, transactional_id: Option<Arc<str>>) -> ProducerInfo {
        let (client_id, id) = (self.client_id.clone(), next(&self.last_reporter));
        ProducerInfo { client_id, id, transactional_id }
    }

    pub(super) fn name_connection(&self, address: Arc<str>, purpose: Purpose) -> ConnectionInfo {
        let (client_id, id) = (self.client_id.clone(), next(&self.last_connection));
        ConnectionInfo { client_id, id, broker: None, address, purpose }
    }

    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }
}

fn next(last: &AtomicU64) -> u64 {
    last.fetch_add(1, Ordering::Relaxed) + 1
}
