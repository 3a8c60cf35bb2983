//! Counters for dashboards.

use super::outcomes::Counts;
use crate::observe::Histogram;

/// What the reader has given to the application. It counts these without the lock.
#[derive(Debug, Clone, Copy, Default)]
pub struct HandedOut {
    pub records: u64,
    pub redelivered: u64,
}

/// A share consumer's counters at one moment. Totals count from its creation.
#[derive(Debug, Clone, Default)]
pub struct ShareMetrics {
    pub(super) handed_out: HandedOut,
    pub(super) outcomes: Counts,
    pub(super) locked: u64,
    pub(super) renewals: u64,
    pub(super) lost_locks: u64,
    pub(super) fetches: u64,
    pub(super) fetched_bytes: u64,
    pub(super) buffered_bytes: usize,
    pub(super) errors: u64,
    pub(super) fetch_latency: Histogram,
    pub(super) acknowledge_latency: Histogram,
}

impl ShareMetrics {
    /// Records handed out.
    pub fn records(&self) -> u64 {
        self.handed_out.records
    }

    /// How many of those had a delivery count above one.
    pub fn redelivered(&self) -> u64 {
        self.handed_out.redelivered
    }

    /// Records whose acceptance a broker has confirmed.
    pub fn accepted(&self) -> u64 {
        self.outcomes.accepted
    }

    /// Records whose release a broker has confirmed, whether or not they were handed out. In a
    /// compacted topic, a few may be offsets that hold no record.
    pub fn released(&self) -> u64 {
        self.outcomes.released
    }

    /// Records whose rejection a broker has confirmed.
    pub fn rejected(&self) -> u64 {
        self.outcomes.rejected
    }

    /// Records that were accepted or rejected without a confirmation, and so may come again.
    pub fn failed_acknowledgements(&self) -> u64 {
        self.outcomes.failed
    }

    /// Records that are acquired and not settled at this moment.
    pub fn locked(&self) -> u64 {
        self.locked
    }

    /// Renewals of a record's lock that a broker has confirmed.
    pub fn renewals(&self) -> u64 {
        self.renewals
    }

    /// Records that lost their lock before they were settled.
    pub fn lost_locks(&self) -> u64 {
        self.lost_locks
    }

    /// Fetch responses received.
    pub fn fetches(&self) -> u64 {
        self.fetches
    }

    /// Bytes of record batches in those responses. A batch comes whole, even for one of its records.
    pub fn fetched_bytes(&self) -> u64 {
        self.fetched_bytes
    }

    /// How much of the memory budget is in use.
    pub fn buffered_bytes(&self) -> usize {
        self.buffered_bytes
    }

    /// Connections, heartbeats, fetches and acknowledgements that failed, whole or for a partition.
    pub fn errors(&self) -> u64 {
        self.errors
    }

    /// How long brokers took to answer each fetch, which includes their wait for records.
    pub fn fetch_latency(&self) -> &Histogram {
        &self.fetch_latency
    }

    /// How long brokers took to answer each request that carried acknowledgements or renewals.
    pub fn acknowledge_latency(&self) -> &Histogram {
        &self.acknowledge_latency
    }
}
