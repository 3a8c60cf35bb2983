//! What the consumer knows of each partition.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};

use gracchus::{CommittedOffset, TopicPartition};

use super::queue::{Fetched, MAIN, QueueId};
use crate::error::RDKafkaErrorCode as Code;
use crate::topic_partition_list::{Entry, Offset};

pub type PartitionId = usize;

/// The next record to read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Position {
    pub offset: i64,
    /// The leader epoch of the record before it.
    pub epoch: Option<i32>,
}

impl Position {
    pub fn of(entry: &Entry) -> Option<Self> {
        match entry.offset {
            Offset::Offset(offset) => Some(Self { offset, epoch: entry.leader_epoch }),
            _ => None,
        }
    }

    /// After a truncation, a lower offset under a newer epoch is the later one.
    pub fn is_after(self, other: Self) -> bool {
        match self.epoch.zip(other.epoch) {
            Some((ours, theirs)) if ours != theirs => ours > theirs,
            _ => self.offset > other.offset,
        }
    }
}

impl From<&CommittedOffset> for Position {
    fn from(committed: &CommittedOffset) -> Self {
        Self { offset: committed.offset(), epoch: committed.leader_epoch() }
    }
}

/// It outlives an assignment, as its pause and its queue do in rdkafka.
pub struct Partition {
    pub name: TopicPartition,
    /// The offset that it was assigned at, while it is assigned.
    pub assigned_at: Option<Offset>,
    /// Where reading last began, which is the assignment's offset until a seek.
    pub start: (Offset, Option<i32>),
    /// Until the reader has been told of `start`, what it fetches is from the wrong place.
    pub must_restart: bool,
    /// It is on its way out, so nothing more of it is handed out.
    pub is_stopped: bool,
    pub is_paused: bool,
    /// The reader leaves it out because its queue is full.
    pub is_throttled: bool,
    pub queue: QueueId,
    /// What was fetched, and is kept out of the queue by a pause.
    pub parked: Vec<Fetched>,
    /// The offset after the last record that was queued, or else `start`, if that is known.
    pub queued_until: Option<i64>,
    pub position: Option<Position>,
    pub stored: Option<Position>,
    pub stored_metadata: String,
    pub committed: Option<Position>,
    /// The last error since the partition made progress.
    pub reported: Option<Code>,
    /// The end of the log, if the reader has brought everything before it and nothing since.
    pub eof: Option<i64>,
    pub records: u64,
    pub bytes: u64,
}

impl Partition {
    pub fn is_assigned(&self) -> bool {
        self.assigned_at.is_some()
    }

    /// The application has been given everything before `next`.
    #[inline]
    pub fn advance(&mut self, next: Position, auto_store: bool) {
        self.position = Some(next);
        if auto_store {
            self.stored = Some(next);
            self.stored_metadata.clear();
        }
    }

    pub fn entry(&self, at: Option<Position>) -> Entry {
        let offset = at.map_or(Offset::Invalid, |at| Offset::Offset(at.offset));
        let entry = Entry::new(self.name.topic(), self.name.partition(), offset);
        Entry { leader_epoch: at.and_then(|at| at.epoch), ..entry }
    }

    pub fn stored_entry(&self) -> Entry {
        Entry { metadata: self.stored_metadata.clone(), ..self.entry(self.stored) }
    }
}

#[derive(Default)]
pub struct Partitions {
    all: Vec<Partition>,
    ids: BTreeMap<Box<str>, BTreeMap<i32, PartitionId>>,
    /// Those of which the reader has yet to hear a change.
    changed: BTreeSet<PartitionId>,
}

impl Partitions {
    pub fn find(&self, topic: &str, number: i32) -> Option<PartitionId> {
        self.ids.get(topic)?.get(&number).copied()
    }

    pub fn find_assigned(&self, topic: &str, number: i32) -> Result<PartitionId, Code> {
        let found = self.find(topic, number).filter(|id| self[*id].is_assigned());
        found.ok_or(if self.knows(topic, number) { Code::State } else { Code::UnknownPartition })
    }

    /// Whether the partition may be one of a topic that the consumer has met.
    pub fn knows(&self, topic: &str, number: i32) -> bool {
        number >= 0 && self.ids.contains_key(topic)
    }

    pub fn find_or_add(&mut self, topic: &str, number: i32) -> PartitionId {
        *self.ids.entry(topic.into()).or_default().entry(number).or_insert_with(|| {
            self.all.push(Partition {
                name: TopicPartition::new(topic, number),
                assigned_at: None,
                start: (Offset::Stored, None),
                must_restart: false,
                is_stopped: false,
                is_paused: false,
                is_throttled: false,
                queue: MAIN,
                parked: Vec::new(),
                queued_until: None,
                position: None,
                stored: None,
                stored_metadata: String::new(),
                committed: None,
                reported: None,
                eof: None,
                records: 0,
                bytes: 0,
            });
            self.all.len() - 1
        })
    }

    /// In the order of their topics and numbers.
    pub fn assigned_ids(&self) -> Vec<PartitionId> {
        let ids = self.ids.values().flat_map(BTreeMap::values).copied();
        ids.filter(|id| self[*id].is_assigned()).collect()
    }

    pub fn assigned(&self) -> impl Iterator<Item = &Partition> {
        self.assigned_ids().into_iter().map(|id| &self[id])
    }

    pub fn mark_changed(&mut self, id: PartitionId) {
        self.changed.insert(id);
    }

    pub fn take_changed(&mut self) -> BTreeSet<PartitionId> {
        std::mem::take(&mut self.changed)
    }
}

impl Index<PartitionId> for Partitions {
    type Output = Partition;

    #[inline]
    fn index(&self, id: PartitionId) -> &Partition {
        &self.all[id]
    }
}

impl IndexMut<PartitionId> for Partitions {
    #[inline]
    fn index_mut(&mut self, id: PartitionId) -> &mut Partition {
        &mut self.all[id]
    }
}
