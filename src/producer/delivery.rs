//! How a send ends. A batch has one outcome, which all of its records share.

use std::fmt;
use std::pin::Pin;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Waker};

use crate::runtime::lock;
use crate::{Error, Result, TopicPartition};

pub(super) struct Completion {
    pub partition: TopicPartition,
    outcome: OnceLock<Outcome>,
    waiters: Mutex<Vec<Waker>>,
    /// How many deliveries have given a failure to their callers.
    pub seen: AtomicI32,
}

pub(super) enum Outcome {
    Written {
        base_offset: Option<i64>,
        log_append_time: Option<i64>,
    },
    Failed(Error),
    /// The batch was too large or held a bad record, and its halves go on apart.
    Split {
        at: i32,
        halves: [Arc<Completion>; 2],
    },
}

impl Completion {
    pub fn new(partition: TopicPartition) -> Arc<Self> {
        Arc::new(Self {
            partition,
            outcome: OnceLock::new(),
            waiters: Mutex::default(),
            seen: AtomicI32::new(0),
        })
    }

    pub fn complete(&self, outcome: Outcome) {
        let _ = self.outcome.set(outcome);
        std::mem::take(&mut *lock(&self.waiters)).into_iter().for_each(Waker::wake);
    }
}

/// A record that has been queued. Await it to learn how its send ends:
///
/// - written, with its offset;
/// - an error, and not written;
/// - an error for which [`Error::may_be_written`] holds: nobody can tell.
///
/// Dropping or cancelling it does not stop the send. A failure then comes from
/// [`flush`](crate::Producer::flush) or [`close`](crate::Producer::close).
pub struct Delivery {
    completion: Arc<Completion>,
    index: i32,
    timestamp: i64,
    /// Its place among the completion's waiters.
    slot: Option<usize>,
}

impl Delivery {
    pub(super) fn new(completion: Arc<Completion>, index: i32, timestamp: i64) -> Self {
        Self { completion, index, timestamp, slot: None }
    }
}

impl Future for Delivery {
    type Output = Result<Written>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<Written>> {
        let this = &mut *self;
        loop {
            let completion = &this.completion;
            match completion.outcome.get() {
                Some(Outcome::Written { base_offset, log_append_time }) => {
                    return Poll::Ready(Ok(Written {
                        partition: completion.partition.clone(),
                        offset: base_offset.map(|base| base.saturating_add(this.index.into())),
                        timestamp: log_append_time.or(Some(this.timestamp).filter(|t| *t >= 0)),
                    }));
                }
                Some(Outcome::Failed(error)) => {
                    completion.seen.fetch_add(1, Ordering::Relaxed);
                    return Poll::Ready(Err(error.clone()));
                }
                Some(Outcome::Split { at, halves }) => {
                    let (half, index) =
                        if this.index < *at { (0, this.index) } else { (1, this.index - at) };
                    *this = Self::new(halves[half].clone(), index, this.timestamp);
                }
                None => {
                    let mut waiters = lock(&completion.waiters);
                    if completion.outcome.get().is_some() {
                        continue;
                    }
                    match this.slot {
                        Some(slot) => waiters[slot].clone_from(cx.waker()),
                        None => {
                            this.slot = Some(waiters.len());
                            waiters.push(cx.waker().clone());
                        }
                    }
                    return Poll::Pending;
                }
            }
        }
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Delivery").field(&self.completion.partition).finish()
    }
}

/// Where a record was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Written {
    partition: TopicPartition,
    offset: Option<i64>,
    timestamp: Option<i64>,
}

impl Written {
    /// The record's partition.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// The record's offset. It is unknown under [`Acks::None`](crate::Acks::None), and when an old
    /// broker says only that a retry was a duplicate.
    pub fn offset(&self) -> Option<i64> {
        self.offset
    }

    /// The record's timestamp, which is the broker's if the topic is set to log append time.
    pub fn timestamp(&self) -> Option<i64> {
        self.timestamp
    }
}
