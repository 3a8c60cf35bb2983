//! FindCoordinator: which broker keeps a group or a transaction.

use std::sync::Arc;

use crate::{ErrorCode, Throttle};

/// The types of key: a group id, or a transactional id.
pub const GROUP: i8 = 0;
pub const TRANSACTION: i8 = 1;

structures! {
    pub struct FindCoordinatorRequest {
        key: Arc<str> [0..=3],
        key_type: i8 [1..],
        keys: Vec<Arc<str>> [4..],
    }

    pub struct FindCoordinatorResponse {
        throttle: Throttle<2> [1..],
        error: Option<ErrorCode> [0..=3],
        message: Option<String> [1..=3],
        node_id: i32 [0..=3],
        host: String [0..=3],
        port: i32 [0..=3],
        coordinators: Vec<FoundCoordinator> [4..],
    }
    pub struct FoundCoordinator {
        key: Arc<str>,
        node_id: i32,
        host: String,
        port: i32,
        error: Option<ErrorCode>,
        message: Option<String>,
    }
}
request!(FindCoordinator: FindCoordinatorRequest => FindCoordinatorResponse, 0..=6,
    needs version 1 if |request| request.key_type != GROUP);

impl FindCoordinatorRequest {
    /// Before version 4, only the first key is asked for.
    pub fn new(key_type: i8, keys: Vec<Arc<str>>) -> Self {
        Self { key: keys.first().cloned().unwrap_or_default(), key_type, keys }
    }

    /// The answers of any version, in one form.
    pub fn answers(&self, response: FindCoordinatorResponse) -> Vec<FoundCoordinator> {
        let FindCoordinatorResponse { error, message, node_id, host, port, coordinators, .. } =
            response;
        if !coordinators.is_empty() {
            return coordinators;
        }
        vec![FoundCoordinator { key: self.key.clone(), node_id, host, port, error, message }]
    }
}
