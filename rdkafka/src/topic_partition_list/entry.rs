//! What a list holds for one partition.

use std::sync::{Arc, Mutex, MutexGuard};

use super::Offset;
use crate::error::RDKafkaErrorCode;
use crate::runtime::lock;

/// One element of a list, as plain data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) topic: Arc<str>,
    pub(crate) partition: i32,
    pub(crate) offset: Offset,
    pub(crate) metadata: String,
    pub(crate) leader_epoch: Option<i32>,
    pub(crate) error: Option<RDKafkaErrorCode>,
}

impl Entry {
    pub(crate) fn new(topic: impl Into<Arc<str>>, partition: i32, offset: Offset) -> Self {
        let (topic, metadata) = (topic.into(), String::new());
        Self { topic, partition, offset, metadata, leader_epoch: None, error: None }
    }
}

/// An entry that can change behind a shared reference. Which partition it is about cannot change,
/// so that is also kept outside the lock, where it can be borrowed and searched.
pub(super) struct Slot {
    pub(super) topic: Arc<str>,
    pub(super) partition: i32,
    entry: Mutex<Entry>,
}

impl Slot {
    pub(super) fn new(entry: Entry) -> Self {
        Self { topic: entry.topic.clone(), partition: entry.partition, entry: Mutex::new(entry) }
    }

    pub(super) fn entry(&self) -> MutexGuard<'_, Entry> {
        lock(&self.entry)
    }
}

impl Clone for Slot {
    fn clone(&self) -> Self {
        Self::new(self.entry().clone())
    }
}
