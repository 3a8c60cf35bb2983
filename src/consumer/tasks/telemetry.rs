//! What a consumer pushes to the brokers (KIP-714).

use std::sync::Arc;

use crate::consumer::shared::Shared;
use crate::runtime::now;
use crate::telemetry::{Reading, Telemetry};

pub fn start_telemetry(shared: &Arc<Shared>) -> Telemetry {
    if !shared.config.push_metrics {
        return Telemetry::default();
    }
    let owner = shared.clone();
    Telemetry::start(&shared.cluster, move || read(&owner))
}

fn read(shared: &Shared) -> Reading {
    let state = shared.lock();
    let (metrics, assigned) = (state.metrics(now()), state.assignment().len());
    let member = state.group_member();
    drop(state);
    Reading::of_consumer(&shared.cluster.observer().metrics(), &metrics, assigned)
        .label("client_rack", Some(&shared.config.rack))
        .label("group_id", shared.config.group.as_deref())
        .label("group_instance_id", shared.config.membership.instance_id.as_deref())
        .label("group_member_id", member.as_ref().map(|member| member.id()))
}
