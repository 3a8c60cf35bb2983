//! How a batch ends. It has one outcome, which all of its records share and read without a lock.

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;

use crate::runtime::lock;
use crate::{Error, TopicPartition};

pub struct Completion {
    partition: TopicPartition,
    outcome: OnceLock<Outcome>,
    waiters: Mutex<Vec<Waker>>,
    /// How many of its records' senders have been given a failure.
    failures_seen: AtomicI32,
}

pub enum Outcome {
    Written(Placement),
    Failed(Error),
    /// Its records go on in other batches. The list is in the order of the records.
    Moved(Vec<Forward>),
}

/// Where a batch is in the log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Placement {
    pub base_offset: Option<i64>,
    pub timestamps: Timestamps,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Timestamps {
    /// Each record keeps its own.
    #[default]
    Created,
    /// The broker's time has replaced them. It is unknown if the batch's own answer was lost.
    Appended(Option<i64>),
}

/// The records from index `from` on are now in `batch`, from index `to` on.
pub struct Forward {
    pub from: i32,
    pub batch: Arc<Completion>,
    pub to: i32,
}

impl Completion {
    pub fn new(partition: TopicPartition) -> Arc<Self> {
        let (outcome, waiters, failures_seen) = Default::default();
        Arc::new(Self { partition, outcome, waiters, failures_seen })
    }

    pub fn partition(&self) -> &TopicPartition {
        &self.partition
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.get()
    }

    /// `wake` must follow, once the producer's lock is released.
    pub fn set_outcome(&self, outcome: Outcome) {
        let _ = self.outcome.set(outcome);
    }

    pub fn wake(&self) {
        let waiters = std::mem::take(&mut *lock(&self.waiters));
        waiters.into_iter().for_each(Waker::wake);
    }

    /// Keeps `waker` and tells that it did, unless the outcome has come meanwhile. `slot` is the
    /// caller's place among the waiters, if it has one.
    pub fn wait(&self, slot: &mut Option<usize>, waker: &Waker) -> bool {
        let mut waiters = lock(&self.waiters);
        match *slot {
            _ if self.outcome().is_some() => return false,
            Some(slot) => waiters[slot].clone_from(waker),
            None => {
                *slot = Some(waiters.len());
                waiters.push(waker.clone());
            }
        }
        true
    }

    pub fn note_failures_seen(&self, records: i32) {
        self.failures_seen.fetch_add(records, Ordering::Relaxed);
    }

    pub fn failures_seen(&self) -> i32 {
        self.failures_seen.load(Ordering::Relaxed)
    }
}
