//! The snapshot of a producer.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Histogram, compression_ratio};

/// Later topics are counted together.
const MAX_TOPICS: usize = 1000;

/// A producer's figures at one moment. Totals count from its creation, for all of its clones.
///
/// ```no_run
/// # fn example(producer: gracchus::Producer) {
/// let metrics = producer.metrics();
/// println!("{} records, p99 {:?}", metrics.total().records(), metrics.send_latency().quantile(0.99));
/// for (topic, counts) in metrics.topics() {
///     println!("{topic}: {} records failed", counts.failed_records());
/// }
/// # }
/// ```
#[derive(Debug, Clone, Default)]
pub struct ProducerMetrics {
    total: SendCounts,
    topics: BTreeMap<Arc<str>, SendCounts>,
    other_topics: Option<SendCounts>,
    pub(crate) batch_bytes: Histogram<u64>,
    pub(crate) batch_records: Histogram<u64>,
    pub(crate) queue_time: Histogram,
    pub(crate) send_latency: Histogram,
    pub(crate) request_latency: Histogram,
    pub(crate) throttle_time: Histogram,
    pub(crate) buffer_waits: u64,
    pub(crate) waiting_sends: usize,
    pub(crate) buffered_bytes: usize,
}

impl ProducerMetrics {
    /// The counts of all topics together.
    pub fn total(&self) -> &SendCounts {
        &self.total
    }

    /// The counts of each topic, in the order of their names. Only the first 1,000 topics have any.
    pub fn topics(&self) -> impl Iterator<Item = (&str, &SendCounts)> {
        self.topics.iter().map(|(name, counts)| (&**name, counts))
    }

    /// The counts of one of those topics.
    pub fn topic(&self, name: &str) -> Option<&SendCounts> {
        self.topics.get(name)
    }

    /// The counts of all further topics together, if there have been any.
    pub fn other_topics(&self) -> Option<&SendCounts> {
        self.other_topics.as_ref()
    }

    /// The size of each written batch, after compression.
    pub fn batch_bytes(&self) -> &Histogram<u64> {
        &self.batch_bytes
    }

    /// How many records each written batch had.
    pub fn batch_records(&self) -> &Histogram<u64> {
        &self.batch_records
    }

    /// For each batch, the time from queueing its first record until it was first taken to be sent.
    pub fn queue_time(&self) -> &Histogram {
        &self.queue_time
    }

    /// For each written batch, the time from queueing its first record until it was confirmed. This
    /// includes lingering and retries.
    pub fn send_latency(&self) -> &Histogram {
        &self.send_latency
    }

    /// How long brokers took to answer each Produce request.
    pub fn request_latency(&self) -> &Histogram {
        &self.request_latency
    }

    /// The pauses that those answers asked for because a quota was exceeded. Answers that ask for none
    /// are not counted.
    pub fn throttle_time(&self) -> &Histogram {
        &self.throttle_time
    }

    /// How often a send has found no room in the memory budget.
    pub fn buffer_waits(&self) -> u64 {
        self.buffer_waits
    }

    /// How many sends are in line for room now.
    pub fn waiting_sends(&self) -> usize {
        self.waiting_sends
    }

    /// How much of the memory budget is in use.
    pub fn buffered_bytes(&self) -> usize {
        self.buffered_bytes
    }

    pub(crate) fn count(&mut self, topic: &Arc<str>, add: impl Fn(&mut SendCounts)) {
        add(&mut self.total);
        if let Some(counts) = self.topics.get_mut(topic) {
            add(counts);
        } else if self.topics.len() < MAX_TOPICS {
            add(self.topics.entry(topic.clone()).or_default());
        } else {
            add(self.other_topics.get_or_insert_default());
        }
    }
}

/// What has become of the records that were queued for one topic, or for all. A record counts when
/// its batch has ended.
#[derive(Debug, Clone, Default)]
pub struct SendCounts {
    pub(crate) records: u64,
    pub(crate) batches: u64,
    pub(crate) bytes: u64,
    pub(crate) uncompressed_bytes: u64,
    pub(crate) failed_records: u64,
    pub(crate) errors: u64,
    pub(crate) retries: u64,
}

impl SendCounts {
    /// Records written. Those of a transaction count even if it is aborted later.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Batches written.
    pub fn batches(&self) -> u64 {
        self.batches
    }

    /// The size of those batches as they were sent.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Their size before compression.
    pub fn uncompressed_bytes(&self) -> u64 {
        self.uncompressed_bytes
    }

    /// The first size divided by the second, so 0.25 means that batches shrank to a quarter. It is
    /// `None` until one has been written.
    pub fn compression_ratio(&self) -> Option<f64> {
        compression_ratio(self.bytes, self.uncompressed_bytes)
    }

    /// Records that were queued and then failed for good.
    pub fn failed_records(&self) -> u64 {
        self.failed_records
    }

    /// How often a batch was sent and was refused, or got no answer.
    pub fn errors(&self) -> u64 {
        self.errors
    }

    /// How often a batch was sent again.
    pub fn retries(&self) -> u64 {
        self.retries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topics_beyond_the_limit_are_counted_together() {
        let mut metrics = ProducerMetrics::default();
        for topic in (0..3000).chain([0]) {
            metrics.count(&topic.to_string().into(), |counts| counts.records += 1);
        }
        assert_eq!((metrics.topics().count(), metrics.total().records()), (MAX_TOPICS, 3001));
        assert_eq!(metrics.topic("0").unwrap().records(), 2);
        assert_eq!(metrics.other_topics().unwrap().records(), 2000);
    }
}
