//! How watermarks are made.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::Record;

pub type TimeFunction = dyn Fn(Record<'_>) -> Option<i64> + Send + Sync;

/// How a consumer [makes watermarks](crate::ConsumerBuilder::watermarks). A watermark says that no
/// more records of that time or an earlier one are expected. Times are milliseconds since 1970.
///
/// ```no_run
/// use std::time::Duration;
///
/// use gracchus::Event;
/// use gracchus::event_time::Watermarks;
///
/// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let watermarks = Watermarks::bounded_out_of_orderness(Duration::from_secs(5))
///     .idle_after(Duration::from_secs(60))
///     .aligned(Duration::from_secs(30));
/// let mut consumer = client.consumer().watermarks(watermarks).assign_topics(["clicks"])?;
/// loop {
///     match consumer.poll().await? {
///         Event::Records(batch) => println!("{} clicks", batch.len()),
///         Event::Watermark(time) => println!("all clicks up to {time} have come"),
///         _ => {}
///     }
/// }
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Watermarks {
    pub(crate) disorder_millis: i64,
    pub(crate) idle_after: Option<Duration>,
    pub(crate) drift_millis: Option<i64>,
    pub(crate) time_of: Option<Arc<TimeFunction>>,
}

impl Watermarks {
    /// For partitions in which a record is at most `disorder` older than any before it. A
    /// partition's watermark is its largest time so far, less `disorder` and one millisecond.
    pub fn bounded_out_of_orderness(disorder: Duration) -> Self {
        let disorder_millis = millis(disorder);
        Self { disorder_millis, idle_after: None, drift_millis: None, time_of: None }
    }

    /// Stops waiting for a partition once its broker has said for this long that it has nothing
    /// more. Without this, one silent partition holds the consumer's watermark back.
    pub fn idle_after(self, timeout: Duration) -> Self {
        Self { idle_after: Some(timeout), ..self }
    }

    /// Holds a partition back while its watermark is more than `drift` ahead of that of the slowest
    /// one that has more to read. That bounds the state which a backfill piles up.
    pub fn aligned(self, drift: Duration) -> Self {
        Self { drift_millis: Some(millis(drift)), ..self }
    }

    /// Takes each record's [event time](Record::event_time) from `time_of`, and not from Kafka's
    /// timestamp. A record for which it gives `None` is delivered, and moves no watermark.
    ///
    /// It runs as records are decoded, on any thread, and may see a record more than once. So it
    /// should be quick, and depend on the record alone. If it panics, the consumer fails for good.
    pub fn event_time(
        self,
        time_of: impl Fn(Record<'_>) -> Option<i64> + Send + Sync + 'static,
    ) -> Self {
        Self { time_of: Some(Arc::new(time_of)), ..self }
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl fmt::Debug for Watermarks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watermarks")
            .field("disorder_millis", &self.disorder_millis)
            .field("idle_after", &self.idle_after)
            .field("drift_millis", &self.drift_millis)
            .finish_non_exhaustive()
    }
}
