//! What the reader is told to do, and what it brings.

use gracchus::{Batch, CommittedOffset, OffsetReset, ResetCause, TopicPartition};

use super::State;
use super::partition::{Partition, PartitionId};
use super::queue::{Fetched, Item, MAIN};
use crate::error::RDKafkaErrorCode as Code;
use crate::topic_partition_list::Offset;

/// The reader repeats an error about once a second until it passes. rdkafka gives these once.
const REPORTED_ONCE: [Code; 5] = [
    Code::AutoOffsetReset,
    Code::LogTruncation,
    Code::TopicAuthorizationFailed,
    Code::UnknownPartition,
    Code::UnknownTopicOrPartition,
];

pub enum ReaderOrder {
    Remove,
    /// `restart` is an offset and its leader epoch. A partition that is new to the reader has one.
    Read {
        restart: Option<(Offset, Option<i32>)>,
        is_paused: bool,
    },
}

impl State {
    pub(super) fn take_reader_orders(&mut self) -> Vec<(TopicPartition, ReaderOrder)> {
        let orders = self.partitions.take_changed().into_iter().map(|id| {
            let partition = &mut self.partitions[id];
            let restart = std::mem::take(&mut partition.must_restart).then_some(partition.start);
            let is_paused = partition.is_paused || partition.is_throttled;
            let order = match partition.is_assigned() && !partition.is_stopped {
                true => ReaderOrder::Read { restart, is_paused },
                false => ReaderOrder::Remove,
            };
            (partition.name.clone(), order)
        });
        orders.collect()
    }

    /// With one queue, it is enough not to read while that is full. With more, a full one's
    /// partitions are throttled, so that the others go on.
    pub fn wants_records(&self) -> bool {
        self.queues.len() > 1 || !self.queues[MAIN].is_full()
    }

    /// `bytes` is the size of the batch's keys and values.
    pub fn receive_records(&mut self, batch: Batch, bytes: usize) {
        let Some(id) = self.find_receiving(batch.topic_partition()) else { return };
        let partition = &mut self.partitions[id];
        partition.queued_until = batch.iter().next_back().map(|last| last.offset() + 1);
        (partition.eof, partition.reported) = (None, None);
        partition.records += batch.len() as u64;
        partition.bytes += bytes as u64;
        self.receive(id, bytes, Item::Records { batch, next: 0 });
    }

    pub fn receive_end(&mut self, name: &TopicPartition, offset: i64) {
        let Some(id) = self.find_receiving(name) else { return };
        let partition = &mut self.partitions[id];
        let advances = partition.queued_until.is_some_and(|until| until < offset);
        (partition.eof, partition.reported) = (Some(offset), None);
        if advances || self.rules.reports_eof {
            self.receive(id, 0, Item::End { offset, advances });
        }
    }

    pub fn receive_error(&mut self, name: &TopicPartition, code: Code, reason: String) {
        let Some(id) = self.find_receiving(name) else { return };
        let is_news = self.partitions[id].reported.replace(code) != Some(code);
        if is_news || !REPORTED_ONCE.contains(&code) {
            self.receive(id, 0, Item::Error(code, reason));
        }
    }

    pub fn receive_reset(&mut self, reset: &OffsetReset) {
        let Some(id) = self.find_receiving(reset.topic_partition()) else { return };
        if reset.cause() == ResetCause::TopicRecreated {
            // An offset of the old topic would skip records of the new one.
            self.forget_fetched(id);
            let partition = &mut self.partitions[id];
            (partition.position, partition.stored) = (None, None);
        }
        // The next offset to commit may be lower than the last.
        let partition = &mut self.partitions[id];
        (partition.queued_until, partition.eof, partition.committed) = (None, None, None);
    }

    fn receive(&mut self, id: PartitionId, bytes: usize, item: Item) {
        self.enqueue(Fetched { partition: id, bytes, item });
        let has_splits = self.queues.len() > 1;
        let partition = &mut self.partitions[id];
        let queue = &mut self.queues[partition.queue];
        if has_splits && queue.is_full() && !partition.is_throttled {
            partition.is_throttled = true;
            queue.throttled.push(id);
            self.tell_reader(id);
        }
    }

    fn find_receiving(&self, name: &TopicPartition) -> Option<PartitionId> {
        let id = self.partitions.find_assigned(name.topic(), name.partition()).ok();
        id.filter(|id| !self.partitions[*id].is_stopped && !self.partitions[*id].must_restart)
    }
}

/// Starts that have to be looked up.
impl State {
    pub fn start_of(&self, name: &TopicPartition) -> Offset {
        let id = self.partitions.find(name.topic(), name.partition());
        id.map_or(Offset::Invalid, |id| self.partitions[id].start.0)
    }

    pub fn note_committed(&mut self, name: &TopicPartition, found: Option<&CommittedOffset>) {
        if let Some(id) = self.partitions.find(name.topic(), name.partition()) {
            let partition = &mut self.partitions[id];
            partition.committed = found.map(Into::into);
            partition.queued_until = partition.queued_until.or(found.map(CommittedOffset::offset));
        }
    }
}

/// For statistics.
impl State {
    /// Each assigned partition, with the records and bytes of it that wait for a poll.
    pub fn backlogs(&self) -> impl Iterator<Item = (&Partition, (usize, usize))> {
        self.partitions.assigned_ids().into_iter().map(|id| {
            let partition = &self.partitions[id];
            (partition, self.queues[partition.queue].backlog(id))
        })
    }
}
