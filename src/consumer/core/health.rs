//! A consumer's verdict on itself.

use std::fmt;
use std::time::{Duration, Instant};

use super::watchdog::Unfinished;
use crate::missing::REPORT_LIFETIME;
use crate::{Error, TopicPartition};

/// Whether a consumer is alive and ready, and why not. It comes from
/// [`Consumer::health`](crate::Consumer::health) or from a [handle](crate::ConsumerHandle::health).
///
/// As text it is `ok`, or one line for each problem.
///
/// ```no_run
/// # fn example(handle: gracchus::ConsumerHandle) {
/// let health = handle.health();
/// let (status, body) = (if health.is_alive() { 200 } else { 503 }, health.to_string());
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct Health {
    pub(super) problems: Vec<Problem>,
}

impl Health {
    pub(crate) fn of(problems: Vec<Problem>) -> Self {
        Self { problems }
    }

    /// Whether the process should be left running. It is `false` only where a restart may help, and
    /// so stays `true` while the cluster is out of reach.
    pub fn is_alive(&self) -> bool {
        self.problems.iter().all(|problem| !problem.kind.ends_life())
    }

    /// Whether the consumer is doing its work, which is when it has no problem at all. A paused
    /// consumer is ready, and so is a member that the group has given no partitions.
    pub fn is_ready(&self) -> bool {
        self.problems.is_empty()
    }

    /// What is wrong, the gravest first. Each kind names 100 partitions at most.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.problems.split_first() else { return f.write_str("ok") };
        first.fmt(f)?;
        rest.iter().try_for_each(|problem| write!(f, "\n{problem}"))
    }
}

/// Why a consumer is not ready. After the first four it is not alive either.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ProblemKind {
    /// It has been closed or dropped.
    Closed,
    /// It has had a [fatal](Error::is_fatal) error.
    Failed,
    /// One record has held its partition back for [`stuck_after`](crate::ConsumerBuilder::stuck_after).
    Stuck,
    /// The application has not asked for records for that long, or for `max_poll_interval`.
    NotPolled,
    /// It is finishing the work in flight, and will then close.
    Closing,
    /// A partition, a topic, the group or a deserializer gives an error that will not pass by itself.
    Fault,
    /// Some partitions, the group, or what a deserializer needs have been out of reach for a second,
    /// and are being retried.
    Outage,
    /// Its commits are not being stored.
    CommitsFailing,
    /// It has yet to join its group, to find its topics, or to learn where a partition starts.
    Starting,
}

impl ProblemKind {
    fn ends_life(self) -> bool {
        matches!(self, Self::Closed | Self::Failed | Self::Stuck | Self::NotPolled)
    }
}

/// One thing that is wrong with a consumer. Its text is for people, and may change in any release.
#[derive(Debug, Clone)]
pub struct Problem {
    kind: ProblemKind,
    text: String,
    partition: Option<TopicPartition>,
    offset: Option<i64>,
    age: Option<Duration>,
    error: Option<Error>,
}

impl Problem {
    pub(crate) fn new(kind: ProblemKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), partition: None, offset: None, age: None, error: None }
    }

    pub(crate) fn of_error(kind: ProblemKind, summary: &str, error: Error) -> Self {
        Self {
            partition: error.topic_partition().cloned(),
            offset: error.offset(),
            error: Some(error.clone()),
            ..Self::new(kind, format!("{summary}: {error}"))
        }
    }

    pub(super) fn stuck(partition: &TopicPartition, record: Unfinished) -> Self {
        Self::stuck_at(partition, record.offset(), record.age())
    }

    pub(crate) fn stuck_at(partition: &TopicPartition, offset: i64, age: Duration) -> Self {
        let text =
            format!("{partition} is stuck: offset {offset} has been unfinished for {age:.1?}");
        Self {
            partition: Some(partition.clone()),
            offset: Some(offset),
            age: Some(age),
            ..Self::new(ProblemKind::Stuck, text)
        }
    }

    pub(crate) fn not_polled(age: Duration) -> Self {
        let text = format!("the application has not asked for records for {age:.1?}");
        Self { age: Some(age), ..Self::new(ProblemKind::NotPolled, text) }
    }

    /// Takes the last report of a record that waits for its deserializer, and when that came.
    pub(crate) fn of_missing(report: &(Error, Instant), now: Instant) -> Option<Self> {
        let (cause, reported) = report;
        let (kind, summary) = match cause.is_retriable() {
            true => (ProblemKind::Outage, "outage"),
            false => (ProblemKind::Fault, "cannot read"),
        };
        (now < *reported + REPORT_LIFETIME).then(|| Self::of_error(kind, summary, cause.clone()))
    }

    /// What kind of problem it is.
    pub fn kind(&self) -> ProblemKind {
        self.kind
    }

    /// The partition that it is about, if it is about one.
    pub fn topic_partition(&self) -> Option<&TopicPartition> {
        self.partition.as_ref()
    }

    /// The offset that is stuck, or that cannot be read.
    pub fn offset(&self) -> Option<i64> {
        self.offset
    }

    /// For how long the record has been stuck, or the consumer has not been polled.
    pub fn age(&self) -> Option<Duration> {
        self.age
    }

    /// The error behind it, if there is one.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
