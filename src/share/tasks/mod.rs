//! The share consumer's I/O.

mod member;
mod review;
mod session;

use std::sync::Arc;

use super::shared::Shared;
use crate::runtime::Task;
use crate::{Error, ErrorKind};

pub fn start(shared: &Arc<Shared>) -> Vec<Task> {
    vec![
        shared.spawn("share group", member::run(shared.clone())),
        shared.spawn("share review", review::run(shared.clone())),
    ]
}

/// A cluster without share groups will not get them while we retry. Other errors pass.
fn explain(error: Error) -> Error {
    let advice = "they need Kafka 4.1 or later, and are on in a new cluster from 4.2; turn them on with \
        `gracchus brokers features upgrade share.version=1 --execute`";
    match error.kind() {
        ErrorKind::Unsupported => error.if_cluster_lacks("share groups", advice).fatal(),
        _ => error,
    }
}
