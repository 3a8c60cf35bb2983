//! What the client's hooks and exporters learn of a consumer.

use std::sync::Arc;

use super::Shared;
use crate::consumer::core::OwnershipChange;
use crate::observe::{ConsumerReport, Hooks, Rebalance, Registration, Report, Reporter};
use crate::runtime::now;

impl Shared {
    /// Lists the consumer among its client's for as long as the result lives.
    pub fn register(self: &Arc<Self>) -> Registration {
        self.cluster.observer().register(self.info.id(), self.clone())
    }

    pub(super) fn tell_hooks(&self, change: OwnershipChange) {
        let OwnershipChange { kind, partitions, latency } = change;
        let event = || Rebalance { consumer: self.info.clone(), kind, partitions, latency };
        self.cluster.observer().tell(Hooks::on_rebalance, event);
    }
}

impl Reporter for Shared {
    fn report(&self) -> Report {
        let mut state = self.lock_to_watch();
        Report::Consumer(Box::new(ConsumerReport {
            consumer: self.info.clone(),
            metrics: state.metrics(now()),
            health: state.health(now()),
            handlers: self.handlers.get().cloned(),
            state: state.snapshot(now()),
        }))
    }
}
