//! What a poll is given. Taking a record and storing its offset are one step.

use std::task::Waker;

use gracchus::OwnedRecord;

use super::State;
use super::committing::CommitResult;
use super::group::Step;
use super::partition::{PartitionId, Position};
use super::queue::{Fetched, Item, MAIN, Queue, QueueId, WaiterId};
use crate::error::RDKafkaErrorCode as Code;
use crate::topic_partition_list::TopicPartitionList;

/// The oldest reports go beyond this many, which only a consumer that is never polled reaches.
const MOST_REPORTS: usize = 10_000;

/// The rare ones are boxed, since one of these is moved for each record.
pub enum Handout {
    Record(OwnedRecord),
    EndOfPartition { partition: i32, offset: i64 },
    Error(Box<(Code, String)>),
    Rebalance(Box<Step>),
    Committed(Box<(CommitResult, TopicPartitionList)>),
}

impl State {
    #[inline]
    pub fn hand_out(&mut self, queue: QueueId) -> Option<Handout> {
        self.note_poll();
        if queue == MAIN && (!self.reports.is_empty() || self.group.has_step_due()) {
            return self.reports.pop_front().or_else(|| self.begin_step());
        }
        if self.group.holds_records() {
            return None;
        }
        loop {
            let Fetched { partition, item, .. } = self.queues[queue].front()?;
            let Item::Records { batch, next } = item else {
                match self.hand_out_other(queue) {
                    None => continue,
                    handout => return handout,
                }
            };
            let record = batch.get(*next)?;
            let position = Position { offset: record.offset() + 1, epoch: record.leader_epoch() };
            self.partitions[*partition].advance(position, self.rules.auto_store);
            let record = record.to_shared();
            *next += 1;
            if *next == batch.len() {
                self.pop(queue);
            }
            return Some(Handout::Record(record));
        }
    }

    #[cold]
    fn hand_out_other(&mut self, queue: QueueId) -> Option<Handout> {
        let Fetched { partition, item, .. } = self.pop(queue)?;
        let partition = &mut self.partitions[partition];
        match item {
            Item::End { offset, advances } => {
                if advances {
                    let epoch = partition.position.and_then(|position| position.epoch);
                    partition.advance(Position { offset, epoch }, self.rules.auto_store);
                }
                let partition = partition.name.partition();
                self.rules.reports_eof.then_some(Handout::EndOfPartition { partition, offset })
            }
            Item::Error(code, reason) => Some(Handout::Error(Box::new((code, reason)))),
            Item::Records { .. } => None,
        }
    }

    fn pop(&mut self, queue: QueueId) -> Option<Fetched> {
        let wanted_more = self.queues[queue].wants_more();
        let popped = self.queues[queue].pop();
        if !wanted_more {
            self.note_room(queue);
        }
        popped
    }

    /// Takes all that waits of a partition, wherever it is.
    pub(super) fn extract(&mut self, id: PartitionId) -> Vec<Fetched> {
        let queue = self.partitions[id].queue;
        let mut extracted = self.queues[queue].extract(id);
        extracted.append(&mut self.partitions[id].parked);
        self.note_room(queue);
        extracted
    }

    fn note_room(&mut self, queue: QueueId) {
        if self.queues[queue].wants_more() {
            for id in std::mem::take(&mut self.queues[queue].throttled) {
                self.partitions[id].is_throttled = false;
                self.partitions.mark_changed(id);
            }
            self.wake_driver();
        }
    }

    pub(super) fn enqueue(&mut self, fetched: Fetched) {
        let partition = &mut self.partitions[fetched.partition];
        if partition.is_paused {
            return partition.parked.push(fetched);
        }
        let queue = partition.queue;
        let is_news = self.is_empty(queue);
        self.queues[queue].push(fetched);
        self.queues[queue].wake(is_news, &mut self.to_wake);
    }

    pub(super) fn report(&mut self, report: Handout) {
        let is_news = self.is_empty(MAIN);
        if self.reports.len() == MOST_REPORTS {
            self.reports.pop_front();
        }
        self.reports.push_back(report);
        self.wake_main(is_news);
    }

    pub fn report_error(&mut self, code: Code, reason: String) {
        self.report(Handout::Error(Box::new((code, reason))));
    }

    /// The client has posted a notice, which the main queue gives too.
    pub fn note_notice(&mut self) {
        self.wake_main(self.is_empty(MAIN));
    }
}

/// Waiting. A waker that is given up is returned or woken, so that it is dropped after unlocking.
impl State {
    pub fn wait_for(&mut self, queue: QueueId, place: &mut Option<WaiterId>, waker: &Waker) {
        self.to_wake.extend(self.queues[queue].wait(place, waker));
    }

    pub fn stop_waiting(&mut self, queue: QueueId, place: WaiterId) -> Option<Waker> {
        self.queues[queue].stop_waiting(place)
    }

    pub fn set_nonempty_callback(&mut self, queue: QueueId, new: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut self.queues[queue].nonempty_callback, new)
    }

    /// A poll that waits is alive, but only another turn of it can show that.
    pub fn prompt_polls(&mut self) {
        self.queues.iter_mut().for_each(|(_, queue)| queue.wake(false, &mut self.to_wake));
    }
}

/// The queues of single partitions.
impl State {
    pub fn split(&mut self, topic: &str, number: i32) -> Option<QueueId> {
        let id = (number >= 0).then(|| self.partitions.find_or_add(topic, number))?;
        if self.partitions[id].queue == MAIN {
            let waiting = self.extract(id);
            self.partitions[id].queue = self.queues.insert(Queue::default());
            self.partitions[id].is_throttled = false;
            self.queues[MAIN].throttled.retain(|throttled| *throttled != id);
            waiting.into_iter().for_each(|fetched| self.enqueue(fetched));
            self.tell_reader(id);
        }
        let queue = self.partitions[id].queue;
        self.queues[queue].handles += 1;
        Some(queue)
    }

    /// The partition's records go on waiting in the queue, where a new handle finds them.
    pub fn release_split(&mut self, queue: QueueId) -> Option<Waker> {
        self.queues[queue].handles -= 1;
        self.set_nonempty_callback(queue, None)
    }

    /// For a partition that is being assigned, whose records would otherwise never be read.
    pub(super) fn undo_abandoned_split(&mut self, id: PartitionId) {
        let partition = &mut self.partitions[id];
        if partition.queue != MAIN && self.queues[partition.queue].handles == 0 {
            self.queues.remove(std::mem::replace(&mut partition.queue, MAIN));
        }
    }
}
