//! The share consumer's I/O.

mod member;
mod review;
mod session;

use std::sync::Arc;

use super::shared::Shared;
use crate::cluster::policy;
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
    match error.kind() {
        ErrorKind::Unsupported => policy::explain_share_groups(error).fatal(),
        _ => error,
    }
}
