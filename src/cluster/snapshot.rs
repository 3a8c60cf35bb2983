//! The latest metadata, and waiting for the next.
//!
//! tokio's `watch` wakes its receivers in a random order, which would keep a seed from replaying.

use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use super::Metadata;
use crate::runtime::lock;

#[derive(Default)]
pub(super) struct Snapshot {
    /// With the number of changes so far.
    latest: Mutex<(u64, Arc<Metadata>)>,
    changed: Notify,
}

impl Snapshot {
    pub fn get(&self) -> Arc<Metadata> {
        lock(&self.latest).1.clone()
    }

    pub fn publish(&self, change: impl FnOnce(&mut Arc<Metadata>)) {
        let mut latest = lock(&self.latest);
        change(&mut latest.1);
        latest.0 += 1;
        drop(latest);
        self.changed.notify_waiters();
    }

    /// For a change that nobody need act on.
    pub fn amend(&self, change: impl FnOnce(&mut Metadata)) {
        change(Arc::make_mut(&mut lock(&self.latest).1));
    }

    pub fn updates(self: &Arc<Self>) -> Updates {
        Updates { seen: lock(&self.latest).0, snapshot: self.clone() }
    }
}

pub(crate) struct Updates {
    snapshot: Arc<Snapshot>,
    seen: u64,
}

impl Updates {
    pub(crate) fn take(&mut self) -> Arc<Metadata> {
        let latest = lock(&self.snapshot.latest);
        self.seen = latest.0;
        latest.1.clone()
    }

    /// Waits for metadata that is newer than any that was taken or waited for.
    pub(crate) async fn changed(&mut self) {
        let changed = self.snapshot.changed.notified();
        if lock(&self.snapshot.latest).0 == self.seen {
            changed.await;
        }
        self.seen = lock(&self.snapshot.latest).0;
    }
}
