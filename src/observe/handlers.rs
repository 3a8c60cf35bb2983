//! What a run of handlers has done so far.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The counters of one run, which go on changing. It comes from
/// [`Processor::metrics`](crate::process::Processor::metrics), and is cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct ProcessMetrics(pub(crate) Arc<Counters>);

#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub handled: Counter,
    pub retries: Counter,
    pub dead_letters: Counter,
    pub rejected: Counter,
    pub released: Counter,
    pub cancelled: Counter,
    pub running: Counter,
    pub waiting: Counter,
}

/// Only the holder of the pool's lock, or a share consumer's run, changes one,
/// so that needs no atomic addition.
#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn set(&self, value: usize) {
        self.0.store(value as u64, Ordering::Relaxed);
    }

    pub fn increment(&self) {
        self.0.store(self.get() + 1, Ordering::Relaxed);
    }
}

impl ProcessMetrics {
    /// Records that the handler has finished.
    pub fn handled(&self) -> u64 {
        self.0.handled.get()
    }

    /// Failures after which the record was to be tried again.
    pub fn retries(&self) -> u64 {
        self.0.retries.get()
    }

    /// Dead letters that the cluster has confirmed.
    pub fn dead_letters(&self) -> u64 {
        self.0.dead_letters.get()
    }

    /// Records of a share group that failed for good, and were rejected without a dead letter.
    pub fn rejected(&self) -> u64 {
        self.0.rejected.get()
    }

    /// Records that were given back unfinished, as for a partition's next owner.
    pub fn released(&self) -> u64 {
        self.0.released.get()
    }

    /// Handlers that were dropped, because they still ran when their partition was gone, or at
    /// the end of a share consumer's drain timeout.
    pub fn cancelled(&self) -> u64 {
        self.0.cancelled.get()
    }

    /// How many handlers are running now.
    pub fn running(&self) -> u64 {
        self.0.running.get()
    }

    /// How many records are waiting now for their turn or their retry.
    pub fn waiting(&self) -> u64 {
        self.0.waiting.get()
    }
}
