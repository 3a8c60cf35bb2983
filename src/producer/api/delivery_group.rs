//! Learning the outcomes of many records at the cost of one.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::delivery::Delivery;
use crate::producer::completion::{Completion, Forward, Outcome, Placement, Timestamps};
use crate::{Error, Result, TimestampType, TopicPartition};

/// The deliveries of records that follow one another in a batch. It takes the same memory and the
/// same one wake-up however many they are.
///
/// Awaiting it gives their outcomes in order, once all have ended. That is usually one outcome for
/// all. There are more if the batch had to be split, or was held before its partitions were known.
/// As with a [`Delivery`], dropping it stops nothing and leaves any failure to the next flush.
///
/// ```no_run
/// use gracchus::{DeliveryGroup, ProducerRecord};
///
/// # async fn example(producer: gracchus::Producer, lines: Vec<String>) -> gracchus::Result<()> {
/// let mut groups = Vec::<DeliveryGroup>::new();
/// for line in &lines {
///     let delivery = producer.send(ProducerRecord::to("logs").value(line)).await?;
///     let apart = match groups.last_mut() {
///         Some(group) => group.join(delivery).err(),
///         None => Some(delivery),
///     };
///     groups.extend(apart.map(DeliveryGroup::from));
/// }
/// for group in groups {
///     for outcome in group.await {
///         println!("{} records, with error {:?}", outcome.records(), outcome.error());
///     }
/// }
/// # Ok(()) }
/// ```
pub struct DeliveryGroup {
    waiting: VecDeque<Stretch>,
    ended: Vec<GroupOutcome>,
}

/// Some of a batch's records.
struct Stretch {
    completion: Arc<Completion>,
    indexes: Range<i32>,
    /// Its place among the completion's waiters.
    slot: Option<usize>,
}

impl DeliveryGroup {
    /// Adds a record if it is the next in the same batch, and otherwise gives its delivery back.
    #[inline]
    pub fn join(&mut self, delivery: Delivery) -> Result<(), Delivery> {
        let (completion, index) = delivery.place();
        match self.waiting.back_mut() {
            Some(last)
                if Arc::ptr_eq(&last.completion, completion) && last.indexes.end == index =>
            {
                last.indexes.end += 1;
                Ok(())
            }
            _ => Err(delivery),
        }
    }
}

impl From<Delivery> for DeliveryGroup {
    fn from(delivery: Delivery) -> Self {
        let (completion, index) = delivery.place();
        Self { waiting: [Stretch::new(completion, index..index + 1)].into(), ended: Vec::new() }
    }
}

impl Future for DeliveryGroup {
    type Output = Vec<GroupOutcome>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Vec<GroupOutcome>> {
        let Self { waiting, ended } = self.get_mut();
        while let Some(mut first) = waiting.pop_front() {
            match first.completion.outcome() {
                Some(Outcome::Written(at)) => ended.push(first.end(Ok(*at))),
                Some(Outcome::Failed(error)) => ended.push(first.end(Err(error.clone()))),
                Some(Outcome::Moved(forwards)) => {
                    first.follow(forwards).rev().for_each(|piece| waiting.push_front(piece));
                }
                None => {
                    let must_wait = first.completion.wait(&mut first.slot, cx.waker());
                    waiting.push_front(first);
                    if must_wait {
                        return Poll::Pending;
                    }
                }
            }
        }
        for failed in ended.iter().filter(|outcome| outcome.result.is_err()) {
            failed.completion.note_failures_seen(failed.indexes.len() as i32);
        }
        Poll::Ready(std::mem::take(ended))
    }
}

impl Stretch {
    fn new(completion: &Arc<Completion>, indexes: Range<i32>) -> Self {
        Self { completion: completion.clone(), indexes, slot: None }
    }

    fn end(&self, result: Result<Placement>) -> GroupOutcome {
        GroupOutcome { completion: self.completion.clone(), indexes: self.indexes.clone(), result }
    }

    /// Where its records have moved to, in order.
    fn follow(&self, forwards: &[Forward]) -> impl DoubleEndedIterator<Item = Self> {
        let Range { start, end } = self.indexes;
        let first = forwards.partition_point(|forward| forward.from <= start) - 1;
        (first..forwards.partition_point(|forward| forward.from < end)).map(move |place| {
            let Forward { from, batch, to } = &forwards[place];
            let until = forwards.get(place + 1).map_or(end, |next| next.from.min(end));
            Self::new(batch, start.max(*from) - from + to..until - from + to)
        })
    }
}

impl fmt::Debug for DeliveryGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let waiting: usize = self.waiting.iter().map(|stretch| stretch.indexes.len()).sum();
        f.debug_struct("DeliveryGroup").field("waiting", &waiting).finish_non_exhaustive()
    }
}

/// How some consecutive records of a [`DeliveryGroup`] have ended, all alike.
#[derive(Clone)]
pub struct GroupOutcome {
    completion: Arc<Completion>,
    indexes: Range<i32>,
    result: Result<Placement>,
}

impl GroupOutcome {
    /// How many records it is about.
    pub fn records(&self) -> usize {
        self.indexes.len()
    }

    /// Their partition, also if they have failed. It is -1 if they failed before one was chosen.
    pub fn topic_partition(&self) -> &TopicPartition {
        self.completion.partition()
    }

    /// Why they have failed. It is `None` if they are written.
    pub fn error(&self) -> Option<&Error> {
        self.result.as_ref().err()
    }

    /// The first record's offset, if they are written and it is [known](crate::Written::offset).
    /// The others follow without a gap.
    pub fn first_offset(&self) -> Option<i64> {
        Some(self.result.as_ref().ok()?.base_offset?.saturating_add(self.indexes.start.into()))
    }

    /// Whether the records have kept their own timestamps, or the broker has replaced them.
    pub fn timestamp_type(&self) -> TimestampType {
        match self.result.as_ref().map(|at| at.timestamps) {
            Ok(Timestamps::Appended(_)) => TimestampType::LogAppendTime,
            Ok(Timestamps::Created) | Err(_) => TimestampType::CreateTime,
        }
    }

    /// The time with which the broker has replaced their timestamps, if it has and has said so.
    pub fn log_append_time(&self) -> Option<i64> {
        match self.result.as_ref().ok()?.timestamps {
            Timestamps::Appended(time) => time,
            Timestamps::Created => None,
        }
    }
}

impl fmt::Debug for GroupOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupOutcome")
            .field("partition", self.topic_partition())
            .field("records", &self.records())
            .field("first_offset", &self.first_offset())
            .field("error", &self.error())
            .finish()
    }
}
