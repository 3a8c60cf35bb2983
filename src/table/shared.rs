//! What a table's handles and its background task both see.

use std::sync::atomic::AtomicU64;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Instant;

use tokio::sync::{broadcast, watch};

use super::bad_record::BadRecord;
use super::changes::Change;
use super::entries::Entries;
use crate::Error;

pub struct Shared<K, V> {
    pub topic: String,
    pub entries: RwLock<Entries<K, V>>,
    /// It is sent after every change of the entries too.
    pub condition: watch::Sender<Condition>,
    /// Only the task keeps the channel open, so that watchers end when it does.
    pub changes: broadcast::WeakSender<Change<K, V>>,
    /// The number of the last check that has begun. They count from 1.
    pub last_check: AtomicU64,
}

#[derive(Default)]
pub struct Condition {
    pub is_loaded: bool,
    /// The number of the last check whose ends have been reached, and when it began.
    pub reached: Option<(u64, Instant)>,
    pub outage: Option<Error>,
    /// Why the table is being loaded anew.
    pub reload_cause: Option<Error>,
    /// The last error, until it has been mended.
    pub failure: Option<Error>,
    pub failures: u64,
    pub reloads: u64,
    pub bad_records: u64,
    pub last_bad_record: Option<BadRecord>,
}

impl Condition {
    /// A fatal error stays.
    pub fn fail(&mut self, error: Error) {
        if !self.failure.as_ref().is_some_and(Error::is_fatal) {
            self.failure = Some(error);
            self.failures += 1;
        }
    }

    pub fn error(&self) -> Option<&Error> {
        self.failure.as_ref().or(self.outage.as_ref()).or(self.reload_cause.as_ref())
    }
}

/// A panic under the lock has stopped the table, which says so. What it holds can still be read.
impl<K, V> Shared<K, V> {
    pub fn read(&self) -> RwLockReadGuard<'_, Entries<K, V>> {
        self.entries.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, Entries<K, V>> {
        self.entries.write().unwrap_or_else(PoisonError::into_inner)
    }
}
