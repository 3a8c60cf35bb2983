//! What records that were handed out share, and the signal that their lock is lost.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::Error;
use crate::read::BlockCharges;
use crate::runtime::now;
use crate::share::core::Lock;
use crate::share::shared::Shared;

/// Records that were decoded together. They count against the memory budget until all are settled.
pub struct Holding {
    pub lock: RecordLock,
    pub delivery_count: u32,
    pub _charges: Arc<BlockCharges>,
}

/// A record's lock, to watch while working on the record. It comes from
/// [`ShareRecord::lock`](super::ShareRecord::lock), and is cheap to clone.
///
/// A lock is lost when it expires, when its partition's leader changes, when the connection to that
/// leader breaks, and when the consumer closes. The record may then go to another member. It can take
/// until the next request to that leader for a loss to show here.
///
/// Records that were fetched together share this, so it says nothing of one that is settled.
#[derive(Clone)]
pub struct RecordLock {
    pub(super) shared: Arc<Shared>,
    pub(super) lock: Arc<Lock>,
}

impl RecordLock {
    /// Whether it is known to be too late to settle the record.
    #[inline]
    pub fn is_lost(&self) -> bool {
        self.lock.loss().is_some()
    }

    /// For how much longer the lock can be kept, with the renewals that are still to come.
    pub fn time_left(&self) -> Duration {
        self.shared.lock().time_left(&self.lock, now())
    }

    /// Waits until the lock is lost, and gives the reason. It is safe to cancel.
    pub async fn lost(&self) -> Error {
        loop {
            if let Some(why) = self.lock.loss() {
                return why.clone();
            }
            self.shared.wait_until(|| self.is_lost()).await;
        }
    }
}

impl fmt::Debug for RecordLock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordLock").field("is_lost", &self.is_lost()).finish()
    }
}
