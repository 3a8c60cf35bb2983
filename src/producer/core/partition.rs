//! One partition's batches on their way: open, then waiting to be sent, then with the sequencer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gracchus_protocol::ErrorCode;
use gracchus_protocol::messages::produce::PartitionBatch;
use gracchus_protocol::messages::transactions::Identity;
use gracchus_protocol::records::NewRecord;

use super::batch::{Age, BATCH_OVERHEAD_BYTES, Batch, Cut, OpenBatch, Sends, Settlement};
use super::batch_size::BatchSize;
use super::sequencer::{Sequencer, Turn};
use super::spares::Spares;
use crate::cluster::policy::{self, BatchFault};
use crate::cluster::{Health, RetrySchedule};
use crate::producer::completion::{Completion, Placement};
use crate::{Error, Result, TopicPartition};

/// What came of sending a batch once.
pub enum Attempt {
    Written(Placement),
    Failed { error: Error, leaves_doubt: bool },
}

/// How far a partition is in the open transaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Involvement {
    None,
    /// The coordinator has been told of it, as it must be before KIP-890.
    Added,
    Written,
}

/// How much memory a batch may take.
#[derive(Clone, Copy)]
pub struct Room {
    pub batch_bytes: usize,
    pub batch_records: i32,
    /// What is free in the budget, and the part of it that a new batch may take on a guess.
    pub spare: usize,
    pub share: usize,
}

/// Where a record has gone, and what that took.
pub struct Appended {
    pub completion: Arc<Completion>,
    pub index: i32,
    pub charged: usize,
    pub has_filled_batch: bool,
}

/// The batches of a partition that wait to be sent.
pub struct Queue {
    pub batches: usize,
    /// When the first was full or had lingered. That may be still to come.
    pub ready_since: Instant,
}

pub struct Partition {
    name: TopicPartition,
    /// An error says why there is none.
    leader: Result<i32, Option<Error>>,
    open: Option<OpenBatch>,
    /// The size of the last batch. The next starts with that much room, and is seldom moved to grow.
    last_batch_bytes: usize,
    unsent: VecDeque<Batch>,
    last_send: Option<Instant>,
    sequencer: Sequencer,
    health: Health,
    involvement: Involvement,
}

/// Looking.
impl Partition {
    pub fn new(name: TopicPartition, is_transactional: bool) -> Self {
        Self {
            name,
            leader: Err(None),
            open: None,
            last_batch_bytes: 0,
            unsent: VecDeque::new(),
            last_send: None,
            sequencer: Sequencer::new(is_transactional),
            health: Health::default(),
            involvement: Involvement::None,
        }
    }

    pub fn name(&self) -> &TopicPartition {
        &self.name
    }

    #[inline]
    pub fn leader(&self) -> Option<i32> {
        self.leader.as_ref().ok().copied()
    }

    /// `None` if it holds no batch.
    pub fn oldest(&self) -> Option<Age> {
        let waiting = || self.unsent.front().map(Batch::age).or(self.open.as_ref().map(Batch::age));
        self.sequencer.oldest().or_else(waiting)
    }

    #[inline]
    pub fn has_room(&self, size: usize, batch_bytes: usize) -> bool {
        self.open.as_ref().is_some_and(|batch| batch.has_room(size, batch_bytes))
    }

    /// The age of the last batch, unless that has been sent.
    pub fn newest_unsent(&self) -> Option<Age> {
        self.open.as_ref().map(Batch::age).or(self.unsent.back().map(Batch::age))
    }

    pub fn open_bytes(&self) -> usize {
        self.open.as_ref().map_or(0, OpenBatch::len)
    }

    /// `None` if no batch waits.
    pub fn queue(&self, linger: Duration) -> Option<Queue> {
        let closed = self.sequencer.awaiting_retry().chain(&self.unsent).map(Batch::age);
        let mut ages = closed.chain(self.open.as_ref().map(Batch::age));
        let lingered = ages.next()?.created + linger;
        // A batch is closed no later than the next is begun.
        let ready_since = ages.next().map_or(lingered, |next| next.created.min(lingered));
        let unsent = self.unsent.len() + usize::from(self.open.is_some());
        Some(Queue { batches: self.sequencer.awaiting_retry().count() + unsent, ready_since })
    }

    pub fn last_send(&self) -> Option<Instant> {
        self.last_send
    }

    /// Whether its batches wait because the leader has refused one. That says nothing of the leader's
    /// other partitions.
    pub fn is_refused(&self) -> bool {
        self.health.last_error().is_some_and(|error| error.code().is_some())
            && self.oldest().is_some()
    }

    pub fn sequencer(&self) -> &Sequencer {
        &self.sequencer
    }

    pub fn health(&self) -> &Health {
        &self.health
    }

    /// Why its batches wait, if that is known.
    pub fn last_error(&self) -> Option<&Error> {
        self.leader.as_ref().err().and_then(Option::as_ref).or(self.health.last_error())
    }

    pub fn involvement(&self) -> Involvement {
        self.involvement
    }
}

/// Filling and sending.
impl Partition {
    /// Adds a record if that neither begins nor fills a batch and takes no memory, as for nearly all.
    #[inline]
    pub fn append_in_place(
        &mut self,
        (record, size): (&NewRecord<'_>, usize),
        is_pinned: bool,
        (batch_bytes, batch_records): (usize, i32),
    ) -> Option<(Arc<Completion>, i32)> {
        let fits = |it: &&mut OpenBatch| {
            it.has_room(size, batch_bytes)
                && it.has_memory_for(size)
                && it.count() + 1 < batch_records
        };
        let batch = self.open.as_mut().filter(fits)?;
        let index = batch.push(record, is_pinned);
        Some((batch.completion().clone(), index))
    }

    /// `new_age` is asked only if a batch has to be opened. `size` is the record's `max_len`.
    pub fn append(
        &mut self,
        (record, size): (&NewRecord<'_>, usize),
        is_pinned: bool,
        Room { batch_bytes, batch_records, spare, share }: Room,
        spares: &mut Spares,
        new_age: impl FnOnce() -> Age,
    ) -> Appended {
        let has_filled_batch = self.open.as_ref().is_some_and(|it| !it.has_room(size, batch_bytes));
        if has_filled_batch {
            self.close_open();
        }
        let (mut wanted, mut charged) = (size, 0);
        let batch = self.open.get_or_insert_with(|| {
            let guess =
                size.max((self.last_batch_bytes + size).min(batch_bytes).min(spare / share));
            let buffer = spares.take(size.max(guess / 2), spare.min(2 * guess));
            wanted = if buffer.capacity() == 0 { guess } else { size };
            charged = BATCH_OVERHEAD_BYTES + buffer.capacity();
            OpenBatch::reusing(buffer, &self.name, new_age())
        });
        charged += batch.reserve(wanted, spare, batch_bytes);
        let index = batch.push(record, is_pinned);
        let (completion, is_last) = (batch.completion().clone(), index + 1 >= batch_records);
        if is_last {
            self.close_open();
        }
        Appended { completion, index, charged, has_filled_batch: has_filled_batch || is_last }
    }

    /// Closes the open batch if it has taken records for `limit` or longer.
    pub fn close_if_older(&mut self, limit: Duration, now: Instant) {
        if self.open.as_ref().is_some_and(|open| now >= open.age().created + limit) {
            self.close_open();
        }
    }

    fn close_open(&mut self) {
        if let Some(batch) = self.open.take() {
            self.last_batch_bytes = batch.len();
            self.unsent.push_back(batch.close());
        }
    }

    /// When the next batch may go, or `None` if that waits for an answer or for a record.
    pub fn ready_at(&self, linger: Duration, now: Instant) -> Option<Instant> {
        let ready = match (self.sequencer.turn(now)?, self.unsent.front()) {
            (Turn::Retry(batch), _) | (Turn::NewBatch, Some(batch)) => batch.age().created,
            (Turn::NewBatch, None) => self.open.as_ref()?.age().created + linger,
        };
        Some(self.health.waits_until(now).map_or(ready, |until| until.max(ready)))
    }

    /// The size of the batch that `ready_at` speaks of. One that was filled before the topic's limit
    /// was known is split first, which spares a refusal.
    pub fn prepare(
        &mut self,
        size: &BatchSize,
        now: Instant,
        settlement: &mut Settlement,
    ) -> Option<usize> {
        if let Turn::Retry(batch) = self.sequencer.turn(now)? {
            return Some(batch.len());
        }
        let Some(first) = self.unsent.front() else {
            let len = self.open.as_ref()?.len();
            if len <= size.get() {
                return Some(len);
            }
            self.close_open();
            return self.prepare(size, now, settlement);
        };
        if size.is_lowered() && first.len() > size.get() && first.count() > 1 {
            let pieces = self.unsent.pop_front()?.split(Cut::ToFit(size.get()), settlement);
            self.put_back(pieces);
        }
        self.unsent.front().map(|batch| batch.len())
    }

    /// Puts the batch that has been prepared in flight.
    pub fn take(
        &mut self,
        identity: Option<Identity>,
        now: Instant,
    ) -> Option<(Arc<Completion>, PartitionBatch, Sends)> {
        if let Turn::NewBatch = self.sequencer.turn(now)? {
            if self.unsent.is_empty() {
                self.close_open();
            }
            self.sequencer.add(self.unsent.pop_front()?, identity);
        }
        let (batch, numbering) = self.sequencer.send()?;
        batch.note_send(now);
        self.last_send = Some(now);
        let (partition, records) = (self.name.partition, batch.records().clone());
        let on_the_wire = PartitionBatch { partition, batch: records, numbering };
        Some((batch.completion().clone(), on_the_wire, batch.sends()))
    }

    fn put_back(&mut self, batches: Vec<Batch>) {
        batches.into_iter().rev().for_each(|batch| self.unsent.push_front(batch));
    }
}

/// Answers and failures.
impl Partition {
    pub fn settle(
        &mut self,
        sent: &Arc<Completion>,
        attempt: Attempt,
        (size, max_retries): (&mut BatchSize, u32),
        (now, retries): (Instant, &mut RetrySchedule),
        settlement: &mut Settlement,
    ) {
        let Some((place, batch)) = self.sequencer.find(sent) else { return };
        let (len, can_be_split) = (batch.len(), batch.count() > 1);
        match attempt {
            Attempt::Written(at) => {
                size.accepted(len, now);
                self.health.clear();
                self.involvement = Involvement::Written;
                self.sequencer.confirm(place, at, now, settlement);
            }
            Attempt::Failed { error, leaves_doubt } => {
                self.sequencer.note_failure(place, leaves_doubt);
                if error.code().is_some() {
                    self.sequencer.note_refusal(place);
                }
                match self.fault_in(&error) {
                    Some(BatchFault::OutOfSequence | BatchFault::BadProducerId)
                        if self.sequencer.note_out_of_sequence(place, &error) => {}
                    Some(BatchFault::TooLarge) if can_be_split => {
                        size.refused(len, now);
                        self.sequencer.split(place, Cut::ToFit(size.get()), settlement);
                    }
                    Some(BatchFault::BadRecord | BatchFault::Corrupt) if can_be_split => {
                        self.sequencer.split(place, Cut::InHalf, settlement);
                    }
                    Some(BatchFault::Corrupt) => {
                        let advice =
                            "an old broker says so of a record without key in a compacted topic";
                        let error = error.retriable(false).with_advice(advice);
                        self.sequencer.fail(place, &error, settlement);
                    }
                    _ if error.is_retriable() => {
                        if uses_a_retry(&error, leaves_doubt)
                            && self.sequencer.count_failure(place) > max_retries
                        {
                            let summary = format_args!("the {max_retries} retries are used up");
                            let error = error.clone().escalate(error.kind(), summary);
                            self.sequencer.fail(place, &error, settlement);
                        }
                        self.back_off(error, now, retries);
                    }
                    _ => self.sequencer.fail(place, &error, settlement),
                }
            }
        }
        self.resolve(now, retries, settlement);
    }

    /// Damage on the way would not repeat, so a batch counts as corrupt only at the third time.
    fn fault_in(&self, error: &Error) -> Option<BatchFault> {
        let is_persistent = self.health.failures() >= 2
            && self.health.last_error().is_some_and(|last| last.code() == error.code());
        // An error with a recovery has ended the transaction, whatever became of the batch.
        let fault = policy::batch_fault(error).filter(|_| error.recovery().is_none());
        fault.filter(|fault| *fault != BatchFault::Corrupt || is_persistent)
    }

    fn resolve(&mut self, now: Instant, retries: &mut RetrySchedule, settlement: &mut Settlement) {
        if let Some(refused) = self.sequencer.resolve(settlement) {
            self.put_back(refused.batches);
            if !refused.was_expected {
                self.back_off(refused.error, now, retries);
            }
        }
    }

    pub fn back_off(&mut self, error: Error, now: Instant, retries: &mut RetrySchedule) {
        self.sequencer.lose_step();
        let _ = self.health.fail(error.retriable(true), now, retries);
    }

    /// Fails the oldest batches for as long as `is_due` holds for them.
    pub fn fail_oldest(
        &mut self,
        is_due: impl Fn(Age) -> bool,
        error: &Error,
        settlement: &mut Settlement,
    ) {
        while self.sequencer.oldest().is_some_and(&is_due) {
            self.sequencer.fail(0, error, settlement);
            self.sequencer.lose_step();
        }
        while self.oldest().is_some_and(&is_due) {
            if self.unsent.is_empty() {
                self.close_open();
            }
            self.unsent.pop_front().into_iter().for_each(|it| it.fail(error, false, settlement));
        }
    }

    pub fn fail_queued(&mut self, error: &Error, settlement: &mut Settlement) {
        self.sequencer.fail_all(false, error, settlement);
        self.take_unsent().into_iter().for_each(|batch| batch.fail(error, false, settlement));
    }

    pub fn fail_in_flight(&mut self, error: &Error, settlement: &mut Settlement) {
        self.sequencer.fail_all(true, error, settlement);
    }
}

/// An attempt is free if it never left the client, or only shows that the metadata is out of date.
fn uses_a_retry(error: &Error, leaves_doubt: bool) -> bool {
    use ErrorCode::*;
    error.error_code().map_or(leaves_doubt, |code| {
        !matches!(
            code,
            NotLeaderOrFollower | LeaderNotAvailable | UnknownTopicOrPartition | UnknownTopicId
        )
    })
}

/// Changes of the leader, the topic and the transaction.
impl Partition {
    pub fn set_leader(&mut self, leader: Result<i32>) {
        if leader.as_ref().ok() != self.leader.as_ref().ok() {
            self.sequencer.lose_step();
            self.health.retry_now();
        }
        self.leader = leader.map_err(Some);
    }

    /// The topic has been created again, and nothing is in flight. `error` is for batches in doubt.
    pub fn leave_topic(&mut self, error: &Error, settlement: &mut Settlement) {
        let unwritten = self.sequencer.leave_topic(error, settlement);
        self.put_back(unwritten);
        self.health.clear();
    }

    /// Takes the batches that have not been sent, in order.
    pub fn take_unsent(&mut self) -> VecDeque<Batch> {
        self.close_open();
        std::mem::take(&mut self.unsent)
    }

    pub fn mark_added_to_transaction(&mut self) {
        self.involvement = self.involvement.max(Involvement::Added);
    }

    pub fn end_transaction(&mut self) {
        self.involvement = Involvement::None;
    }

    /// For a transactional producer's new epoch. No batch may be left.
    pub fn restart_numbering(&mut self) {
        self.sequencer.restart();
    }
}
