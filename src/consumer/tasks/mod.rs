//! The consumer's I/O. Each task asks the state what to send, sends it without the lock, and gives
//! the state the answer.

mod bounds;
mod commit;
mod decoding;
mod fetch;
mod group;
mod log_ends;
mod lookups;
mod positions;
mod tail;
mod telemetry;
mod watchdog;

use std::sync::Arc;

pub use decoding::{decode, offload, work_ahead};
pub use fetch::close_fetch_sessions;
pub use telemetry::start_telemetry;

use super::shared::Shared;
use crate::runtime::Task;

/// Starts the tasks that the settings call for. The positions task starts the fetchers.
pub fn start(shared: &Arc<Shared>) -> Vec<Task> {
    let mut tasks = vec![shared.spawn("position", positions::run(shared.clone()))];
    tasks.push(shared.spawn("lag", log_ends::run(shared.clone())));
    if let Some(group) = shared.config.group.clone() {
        tasks.push(shared.spawn("commit", commit::send_in_order(shared.clone())));
        tasks.push(shared.spawn("group", group::run(shared.clone(), group)));
    }
    if let Some(stop) = shared.config.stop.clone() {
        tasks.push(shared.spawn("stop", bounds::run(shared.clone(), stop)));
    }
    if shared.config.auto_commit() {
        tasks.push(start_auto_commit(shared));
    }
    tasks.push(shared.spawn("watchdog", watchdog::run(shared.clone())));
    tasks
}

pub fn start_auto_commit(shared: &Arc<Shared>) -> Task {
    shared.spawn("auto-commit", commit::auto_commit(shared.clone()))
}
