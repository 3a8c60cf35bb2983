//! Watermarks, alignment, and reading in the order of time.

use super::builder::ConsumerBuilder;
use super::consumer::Consumer;
use super::handle::ConsumerHandle;
use crate::consumer::config::Watermarks;
use crate::{Record, Result, TopicPartition};

impl ConsumerBuilder {
    /// Has the consumer follow [event time](crate::manual::event_time). A poll then also gives
    /// [`Event::Watermark`](crate::Event::Watermark), and checkpoints hold the watermarks.
    pub fn watermarks(mut self, watermarks: Watermarks) -> Self {
        self.config.watermarks = Some(watermarks);
        self
    }

    /// Has a bounded read merge its partitions: the next record is always the one with the lowest
    /// [event time](Record::event_time) among the next of each. Ties go to the lower topic and
    /// partition, and a record without a time comes at once. Each partition stays in offset order.
    ///
    /// It needs a [stop](Self::stop), and takes the place of [`Watermarks::aligned`].
    pub fn merge_by_timestamp(mut self, enabled: bool) -> Self {
        self.config.merges_by_timestamp = enabled;
        self
    }
}

impl Consumer {
    /// The consumer's watermark, once it has one. It never falls. It moves when the consumer is
    /// polled or, with streams, when records are acknowledged. This takes no lock.
    #[inline]
    pub fn watermark(&self) -> Option<i64> {
        self.shared.watermark()
    }

    /// Whether the record's [event time](Record::event_time) is at or before the
    /// [watermark](Self::watermark), so that its window may have been closed. This takes no lock.
    #[inline]
    pub fn is_late(&self, record: Record<'_>) -> bool {
        is_late(record, self.watermark())
    }

    /// One assigned partition's own watermark, once it has one. It counts the batch in hand, as a
    /// checkpoint does. It is `i64::MAX` once the partition has been finished up to its stop.
    pub fn watermark_of(&self, partition: impl Into<TopicPartition>) -> Option<i64> {
        let partition = partition.into();
        self.shared.lock().watermark_of(&partition)
    }
}

impl ConsumerHandle {
    /// See [`Consumer::watermark`].
    #[inline]
    pub fn watermark(&self) -> Option<i64> {
        self.shared.watermark()
    }

    /// See [`Consumer::is_late`].
    #[inline]
    pub fn is_late(&self, record: Record<'_>) -> bool {
        is_late(record, self.watermark())
    }

    /// See [`Consumer::watermark_of`].
    pub fn watermark_of(&self, partition: impl Into<TopicPartition>) -> Option<i64> {
        let partition = partition.into();
        self.shared.lock().watermark_of(&partition)
    }

    /// Waits until the watermark is at `time` or beyond, and gives it. This is for streams and
    /// handlers, which show no events. It fails if the consumer ends first, and is safe to cancel.
    pub async fn watermark_reaches(&self, time: i64) -> Result<i64> {
        let waited = self.shared.wait_for(|state| state.await_watermark(time)).await;
        // The consumer's tasks end with it, perhaps just after it has got there.
        waited.unwrap_or_else(|died| self.shared.lock().await_watermark(time).unwrap_or(Err(died)))
    }

    /// The largest event time that the slowest partition of an [aligned](Watermarks::aligned)
    /// consumer has delivered, or `i64::MIN` before it has delivered any. It is `None` if no
    /// partition has more to read, so that nobody need wait for this consumer.
    pub fn slowest_time(&self) -> Option<i64> {
        self.shared.lock().slowest_time()
    }

    /// Aligns the consumer with others too. Give it the lowest of their
    /// [`slowest_time`](Self::slowest_time)s, again and again: it waits until it hears of a later
    /// one, or of `None`.
    pub fn align_with(&self, slowest_elsewhere: Option<i64>) -> Result<()> {
        self.shared.lock().align_with(slowest_elsewhere)
    }
}

#[inline]
fn is_late(record: Record<'_>, watermark: Option<i64>) -> bool {
    record.event_time().zip(watermark).is_some_and(|(time, watermark)| time <= watermark)
}
