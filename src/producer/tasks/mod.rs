//! The producer's I/O. Each task asks the state what to send, and tells it the answer.

mod chores;
mod held;
mod lookups;
mod offsets;
mod prepared;
mod review;
mod sender;
mod telemetry;
mod transaction;

use std::sync::Arc;

pub use telemetry::start_telemetry;
pub use transaction::TransactionLink;

use super::shared::Shared;
use crate::runtime::Task;

pub fn start(shared: &Arc<Shared>, link: Option<Arc<TransactionLink>>) -> [Task; 3] {
    [
        shared.spawn("producer", review::run(shared.clone())),
        shared.spawn("topic lookup", lookups::run(shared.clone())),
        shared.spawn("producer id", chores::run(shared.clone(), link)),
    ]
}
