//! What a poll can bring besides an error.

use std::fmt;

use crate::{Batch, Error, TopicPartition};

/// One result of [`Consumer::poll`](crate::Consumer::poll). An application need act only on
/// `Records`, and on `End` if its read is bounded.
///
/// ```no_run
/// use gracchus::Event;
///
/// # async fn example(mut consumer: gracchus::Consumer) -> gracchus::Result<()> {
/// loop {
///     match consumer.poll().await? {
///         Event::Records(batch) => println!("{} records", batch.len()),
///         Event::Revoking(_) => consumer.commit().await?,
///         Event::End => break,
///         _ => {}
///     }
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// The next records of one partition.
    Records(Batch),
    /// These partitions are now the consumer's. None of their records has been handed out yet, so
    /// this is the place to seek.
    Assigned(Vec<TopicPartition>),
    /// The group is taking these partitions back. No more of their records come, but they can be
    /// committed until the next poll, so this is the place to finish work on them.
    Revoking(Vec<TopicPartition>),
    /// These partitions may have gone to others already. It is too late to commit them, and what
    /// was not committed is delivered again.
    Lost(Vec<TopicPartition>),
    /// Every record up to the end of a partition's log has been handed out. Under `ReadCommitted`
    /// the end is the last stable offset.
    ///
    /// It comes only with [`caught_up_events`](crate::ConsumerBuilder::caught_up_events). It comes
    /// again whenever the log has grown and been read to its new end, and after a seek.
    #[non_exhaustive]
    CaughtUp {
        /// The partition that has caught up.
        partition: TopicPartition,
        /// Its position, which is the offset after all that has been read.
        offset: i64,
    },
    /// A position was no longer in the log, and has moved.
    Reset(OffsetReset),
    /// A commit that nobody awaited has failed.
    CommitFailed(Error),
    /// Some partitions, or the group, have been out of reach for a second, and are being retried.
    Outage(Error),
    /// The outage is over.
    Recovered,
    /// A bounded read has reached its [stop](crate::ConsumerBuilder::stop). Every further poll says
    /// so again, unless a seek or an assignment gives it more to read.
    End,
    /// No more records of this event time or an earlier one are expected. It comes only with
    /// [`watermarks`](crate::ConsumerBuilder::watermarks), and each is higher than the last. A
    /// bounded read gives `i64::MAX` before it ends.
    Watermark(i64),
}

/// A move of a position that the application did not ask for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OffsetReset {
    pub(super) partition: TopicPartition,
    pub(super) from: i64,
    pub(super) to: i64,
    pub(super) cause: ResetCause,
}

impl OffsetReset {
    /// The partition whose position moved.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// The position before.
    pub fn old_offset(&self) -> i64 {
        self.from
    }

    /// The position after.
    pub fn new_offset(&self) -> i64 {
        self.to
    }

    /// Why it moved.
    pub fn cause(&self) -> ResetCause {
        self.cause
    }
}

impl fmt::Display for OffsetReset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { partition, from, to, cause } = self;
        let (gap, way) = (to.abs_diff(*from), if to < from { "back" } else { "skipped" });
        write!(f, "{partition}: {cause}; moved from offset {from} to {to} ({gap} {way})")
    }
}

/// Why a position had to move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResetCause {
    /// It lay before the start of the log, as after retention, or past its end.
    OutOfRange,
    /// A new leader lacks records that had been read.
    Truncation,
    /// The topic was deleted and created again.
    TopicRecreated,
}

impl fmt::Display for ResetCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfRange => "the position is out of the log's range",
            Self::Truncation => "the log was truncated before the position",
            Self::TopicRecreated => "the topic was deleted and created again",
        })
    }
}
