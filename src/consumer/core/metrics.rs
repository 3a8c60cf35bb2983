//! Counters for dashboards and health checks.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::observe::{Histogram, RebalanceKind, compression_ratio};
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
    pub(super) lost_partitions: u64,
    pub(super) errors: u64,
    pub(super) retries: u64,
    pub(super) decoded_bytes: u64,
    pub(super) uncompressed_bytes: u64,
    pub(super) fetch_sizes: Histogram<u64>,
    pub(super) fetch_latency: Histogram,
    pub(super) throttle_time: Histogram,
    pub(super) commit_latency: Histogram,
    pub(super) rebalance_latency: Histogram,
    pub(super) lag: BTreeMap<TopicPartition, i64>,
    pub(super) since_last_progress: Duration,
}

/// A change in what a group member owns, of which the hooks are yet to be told.
pub struct OwnershipChange {
    pub kind: RebalanceKind,
    pub partitions: Vec<TopicPartition>,
    pub latency: Option<Duration>,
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

    /// Partitions that may have gone to another member before this one could give them up.
    pub fn lost_partitions(&self) -> u64 {
        self.lost_partitions
    }

    /// Fetches, commit requests, joins and heartbeats that failed, as a whole or for some partition.
    pub fn errors(&self) -> u64 {
        self.errors
    }

    /// How many of those were followed by another attempt.
    pub fn retries(&self) -> u64 {
        self.retries
    }

    /// The bytes of record batches in each fetch response.
    pub fn fetch_sizes(&self) -> &Histogram<u64> {
        &self.fetch_sizes
    }

    /// How long brokers took to answer each fetch. A broker holds a fetch while it has no records, so
    /// on a quiet topic this is about `fetch_max_wait`.
    pub fn fetch_latency(&self) -> &Histogram {
        &self.fetch_latency
    }

    /// The pauses that fetch responses asked for because a quota was exceeded. Responses that ask for
    /// none are not counted.
    pub fn throttle_time(&self) -> &Histogram {
        &self.throttle_time
    }

    /// How long each confirmed commit request took.
    pub fn commit_latency(&self) -> &Histogram {
        &self.commit_latency
    }

    /// How long each rebalance took, from the member's learning of it until it had its assignment. This
    /// includes the time that the application took to give partitions up.
    pub fn rebalance_latency(&self) -> &Histogram {
        &self.rebalance_latency
    }

    /// The size, as they came, of the batches that have been checked and decompressed.
    pub fn decoded_bytes(&self) -> u64 {
        self.decoded_bytes
    }

    /// About how large those batches are after decompression.
    pub fn uncompressed_bytes(&self) -> u64 {
        self.uncompressed_bytes
    }

    /// The first size divided by the second, so 0.25 means that batches came at a quarter of their
    /// size. It is `None` until one has been decoded.
    pub fn compression_ratio(&self) -> Option<f64> {
        compression_ratio(self.decoded_bytes, self.uncompressed_bytes)
    }
}
