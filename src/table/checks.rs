//! How far a table has come. A *check* looks up the topic's partitions and their ends. Once the table
//! has reached those, it has all that was written before the check began.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use crate::admin::{Admin, OffsetSpec};
use crate::{Error, ErrorKind, Isolation, Result, SubscriptionState, TopicPartition};

/// Beyond this many, a check takes the place of the one before it.
const MAX_UNREACHED_CHECKS: usize = 16;

type Offsets = BTreeMap<TopicPartition, i64>;

pub struct Check {
    pub number: u64,
    pub began: Instant,
    /// How far the table had read when the check began.
    read_before: Offsets,
    topic_id: Option<u128>,
    /// High watermarks. A last stable offset could lie before a write that has been committed.
    ends: Offsets,
}

/// One reading of the topic from its beginning.
#[derive(Default)]
pub struct Progress {
    topic_id: Option<u128>,
    read: Offsets,
    caught_up: BTreeSet<TopicPartition>,
    /// Each keeps only the ends that have not been reached.
    unreached: VecDeque<Check>,
    has_reached_any: bool,
}

impl Check {
    pub async fn run(mut self, admin: Admin, topic: String) -> Result<Self> {
        for described in admin.describe_topics([topic]).await.all()?.into_values() {
            let ends = described.partitions().iter().map(|it| (it, OffsetSpec::Latest));
            (self.topic_id, self.ends) = (described.id(), admin.list_offsets(ends).await.all()?);
        }
        Ok(self)
    }

    pub fn partitions(&self) -> impl Iterator<Item = &TopicPartition> {
        self.ends.keys()
    }
}

impl Progress {
    pub fn begin_check(&self, number: u64, began: Instant) -> Check {
        Check {
            number,
            began,
            read_before: self.read.clone(),
            topic_id: None,
            ends: Offsets::new(),
        }
    }

    /// It is an error if the log is no longer the one that has been read. The consumer would find
    /// that out too, but the check's ends might seem to have been reached before it has.
    pub fn add(&mut self, mut check: Check) -> Result<()> {
        if self.topic_id.zip(check.topic_id).is_some_and(|(old, new)| old != new) {
            let message = "the topic was deleted and created again";
            return Err(Error::new(ErrorKind::TopicRecreated, message));
        }
        self.topic_id = check.topic_id.or(self.topic_id);
        for (partition, read) in std::mem::take(&mut check.read_before) {
            if check.ends.get(&partition).is_some_and(|end| *end < read) {
                let message = "the log now ends before records that were read";
                return Err(Error::new(ErrorKind::LogTruncated, message).with_partition(&partition));
            }
        }
        // What a truncation has taken before it was read must not be waited for.
        for (partition, end) in self.unreached.iter_mut().flat_map(|earlier| &mut earlier.ends) {
            *end = check.ends.get(partition).map_or(*end, |now| *now.min(end));
        }
        self.unreached.truncate(MAX_UNREACHED_CHECKS - 1);
        self.unreached.push_back(check);
        Ok(())
    }

    pub fn note_read(&mut self, partition: &TopicPartition, next_offset: i64) {
        self.read.insert(partition.clone(), next_offset);
    }

    pub fn note_caught_up(&mut self, partition: TopicPartition, offset: i64) {
        self.note_read(&partition, offset);
        self.caught_up.insert(partition);
    }

    /// The latest check whose ends have been reached since the last call.
    pub fn take_reached(&mut self) -> Option<Check> {
        let mut reached = None;
        while let Some(oldest) = self.unreached.front_mut() {
            while let Some(end) = oldest.ends.first_entry() {
                if self.read.get(end.key()).copied().unwrap_or(0) < *end.get() {
                    return reached;
                }
                end.remove();
            }
            (reached, self.has_reached_any) = (self.unreached.pop_front(), true);
        }
        reached
    }

    /// A partition that has caught up counts although an open transaction keeps it from its end.
    /// `state` shows that: a new leader or a follower may also tell an end that is merely old.
    pub fn is_loaded(
        &self,
        isolation: Isolation,
        state: impl FnOnce() -> SubscriptionState,
    ) -> bool {
        let Some(first) = self.unreached.front().filter(|_| !self.has_reached_any) else {
            return self.has_reached_any;
        };
        let read = |partition| self.read.get(partition).copied().unwrap_or(0);
        let mut short = first.ends.iter().filter(|(partition, end)| read(partition) < **end);
        let may_wait_for_transaction =
            |partition| isolation == Isolation::ReadCommitted && self.caught_up.contains(partition);
        short.clone().all(|(partition, _)| may_wait_for_transaction(partition)) && {
            let state = state();
            short.all(|(partition, end)| {
                state.partition(partition).is_some_and(|it| {
                    it.high_watermark() >= Some(*end)
                        && it.last_stable_offset().is_some_and(|stable| read(partition) >= stable)
                })
            })
        }
    }
}
