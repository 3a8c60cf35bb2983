//! What a producer pushes to the brokers (KIP-714).

use std::sync::Arc;

use crate::producer::shared::Shared;
use crate::telemetry::{Reading, Telemetry};

pub fn start_telemetry(shared: &Arc<Shared>) -> Telemetry {
    if !shared.config.push_metrics {
        return Telemetry::default();
    }
    let owner = shared.clone();
    Telemetry::start(&shared.cluster, move || read(&owner))
}

fn read(shared: &Shared) -> Reading {
    let metrics = shared.lock().metrics();
    Reading::of_producer(&shared.cluster.observer().metrics(), &metrics)
        .label("transactional_id", shared.info.transactional_id())
}
