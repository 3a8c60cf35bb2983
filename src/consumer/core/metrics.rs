//! Counters for dashboards and health checks.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Batch, TopicPartition};

/// A consumer's counters at one moment. Totals count from its creation.
#[derive(Debug, Clone, Default)]
pub struct ConsumerMetrics {
    pub(super) records: u64,
    pub(super) bytes: u64,
    pub(super) fetches: u64,
    pub(super) fetched_bytes: u64,
    pub(super) buffered_bytes: usize,
    pub(super) commits: u64,
    pub(super) commit_failures: u64,
    pub(super) outages: u64,
    pub(super) rebalances: u64,
    pub(super) lag: BTreeMap<TopicPartition, i64>,
    pub(super) since_last_progress: Duration,
}

impl ConsumerMetrics {
    pub(super) fn count(&mut self, batch: &Batch) {
        self.records += batch.len() as u64;
        self.bytes += batch.block.records.encoded_len(batch.range.clone()) as u64;
    }

    /// Records handed out.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// About how many bytes those records take, uncompressed.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Fetch responses received.
    pub fn fetches(&self) -> u64 {
        self.fetches
    }

    /// Bytes of record batches in those responses.
    pub fn fetched_bytes(&self) -> u64 {
        self.fetched_bytes
    }

    /// How much of the memory budget is in use.
    pub fn buffered_bytes(&self) -> usize {
        self.buffered_bytes
    }

    /// Commits that the broker confirmed.
    pub fn commits(&self) -> u64 {
        self.commits
    }

    /// Commits that failed for at least one partition.
    pub fn commit_failures(&self) -> u64 {
        self.commit_failures
    }

    /// Assignments that the group has made to this consumer.
    pub fn rebalances(&self) -> u64 {
        self.rebalances
    }

    /// The [lag](crate::Consumer::lag) of each assigned partition for which it is known.
    pub fn lag(&self) -> &BTreeMap<TopicPartition, i64> {
        &self.lag
    }

    /// How long ago the application last took up new records, or a fetch found it to have none
    /// left. It grows during an outage or when the application is stuck, but not on a quiet topic.
    pub fn since_last_progress(&self) -> Duration {
        self.since_last_progress
    }

    /// Outages that lasted long enough to be an [event](crate::Event::Outage).
    pub fn outages(&self) -> u64 {
        self.outages
    }
}
