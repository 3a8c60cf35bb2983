//! One partition's batches, from open to confirmed, and their sequence numbers.
//!
//! A batch is numbered when it is first sent, and is never renumbered while it may be in the log.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::ErrorCode;
use gracchus_protocol::messages::produce::PartitionBatch;
use gracchus_protocol::messages::transactions::Identity;
use gracchus_protocol::records::{BatchBuilder, Numbering};

use super::delivery::{Completion, Outcome};
use super::state::Books;
use crate::cluster::Backoff;
use crate::{Error, TopicPartition};

/// About what a batch takes besides its records.
pub(super) const BATCH_OVERHEAD_BYTES: usize = 384;

/// `B` is a builder while records are added, and is shared once the batch is closed.
pub(super) struct Batch<B = Arc<BatchBuilder>> {
    pub records: B,
    pub completion: Arc<Completion>,
    /// The order of creation across the producer, which halves inherit.
    pub serial: u64,
    pub created: Instant,
    numbering: Option<Numbering>,
    in_flight: bool,
    /// Whether an attempt may have put it in the log.
    in_doubt: bool,
    /// Whether it is part of a larger batch that may be in the log. A broker would then refuse its
    /// numbers without knowing it for a duplicate.
    whole_in_doubt: bool,
}

impl<B> Batch<B> {
    pub fn new(records: B, partition: &TopicPartition, serial: u64, created: Instant) -> Self {
        let completion = Completion::new(partition.clone());
        Self {
            records,
            completion,
            serial,
            created,
            numbering: None,
            in_flight: false,
            in_doubt: false,
            whole_in_doubt: false,
        }
    }
}

impl Batch {
    pub fn charge(&self) -> usize {
        self.records.allocated_bytes() + BATCH_OVERHEAD_BYTES
    }
}

/// What came of one attempt.
pub(super) enum Attempt {
    Written { base_offset: Option<i64>, log_append_time: Option<i64> },
    Failed { error: Error, in_doubt: bool },
}

pub(super) struct Partition {
    pub name: TopicPartition,
    pub leader: Option<i32>,
    pub open: Option<Batch<BatchBuilder>>,
    /// The size of the last batch. The next starts with that much room, and is seldom moved to grow.
    pub last_batch_bytes: usize,
    /// In order. Those with numbers come first.
    closed: VecDeque<Batch>,
    /// The numbers of the next batch.
    next: Option<Numbering>,
    /// A number was given up, so the broker will accept no later one of this epoch.
    has_gap: bool,
    /// Batches overlap only once the last answer was a success. A broker that does not know the
    /// producer yet takes any sequence, so a second batch could overtake a failed first.
    in_step: bool,
    /// Whether the open transaction includes this partition.
    pub in_transaction: bool,
    failures: u32,
    retry_at: Option<Instant>,
    pub last_error: Option<Error>,
}

fn after(sequence: i32, records: i32) -> i32 {
    sequence.wrapping_add(records) & i32::MAX
}

impl Partition {
    pub fn new(name: TopicPartition, leader: Option<i32>) -> Self {
        Self {
            name,
            leader,
            open: None,
            last_batch_bytes: 0,
            closed: VecDeque::new(),
            next: None,
            has_gap: false,
            in_step: false,
            in_transaction: false,
            failures: 0,
            retry_at: None,
            last_error: None,
        }
    }

    /// The serial number and creation time of the oldest batch.
    pub fn oldest(&self) -> Option<(u64, Instant)> {
        let open = self.open.as_ref().map(|batch| (batch.serial, batch.created));
        self.closed.front().map(|batch| (batch.serial, batch.created)).or(open)
    }

    pub fn has_gap(&self) -> bool {
        self.has_gap
    }

    pub fn set_leader(&mut self, leader: Option<i32>) {
        if std::mem::replace(&mut self.leader, leader) != leader {
            (self.in_step, self.retry_at) = (false, None);
        }
    }

    pub fn close_open(&mut self) {
        if let Some(Batch { records, completion, serial, created, .. }) = self.open.take() {
            self.last_batch_bytes = records.plain_len();
            let records = Arc::new(records);
            self.closed.push_back(Batch {
                records,
                completion,
                serial,
                created,
                numbering: None,
                in_flight: false,
                in_doubt: false,
                whole_in_doubt: false,
            });
        }
    }

    /// For a transactional producer's new epoch. No batch may be left.
    pub fn restart_numbering(&mut self) {
        (self.next, self.has_gap, self.in_step) = (None, false, false);
    }

    /// When the next batch may go, or `None` if that waits for an answer or for a record.
    /// `lingers_until` gives that time for an open batch.
    pub fn ready_at(&self, lingers_until: impl Fn(Instant) -> Instant) -> Option<Instant> {
        let place =
            self.closed.iter().position(|batch| !batch.in_flight).unwrap_or(self.closed.len());
        let overlaps = place > 0 || self.closed.iter().any(|batch| batch.in_flight);
        // A broker remembers five batches, which is how far back it knows a retry for a duplicate.
        if (overlaps && (!self.in_step || self.has_gap)) || place >= 5 {
            return None;
        }
        let ready = match self.closed.get(place) {
            Some(batch) => batch.created,
            None => lingers_until(self.open.as_ref()?.created),
        };
        Some(self.retry_at.map_or(ready, |at| at.max(ready)))
    }

    /// Takes the batch that [`Partition::ready_at`] speaks of. `None` if the epochs of `identity`
    /// have run out.
    pub fn take(
        &mut self,
        identity: Option<Identity>,
    ) -> Option<(Arc<Completion>, PartitionBatch)> {
        if self.closed.iter().all(|batch| batch.in_flight) {
            self.close_open();
        }
        let batch = self.closed.iter_mut().find(|batch| !batch.in_flight)?;
        if let Some(Identity { producer_id, epoch }) =
            identity.filter(|_| batch.numbering.is_none())
        {
            let first = Numbering { producer_id, epoch, sequence: 0 };
            let next = match self.next {
                Some(next) if !self.has_gap => next,
                // A broker keeps epochs by partition, so each can start again by itself.
                Some(next) if next.producer_id == producer_id => {
                    Numbering { epoch: next.epoch.checked_add(1)?, ..first }
                }
                _ => first,
            };
            self.in_step &= !self.has_gap && self.next.is_some();
            self.has_gap = false;
            batch.numbering = Some(next);
            self.next =
                Some(Numbering { sequence: after(next.sequence, batch.records.count()), ..next });
        }
        batch.in_flight = true;
        let sent = PartitionBatch {
            partition: self.name.partition,
            batch: batch.records.clone(),
            numbering: batch.numbering,
        };
        Some((batch.completion.clone(), sent))
    }

    /// Backs off after a failure that concerned no batch in particular.
    pub fn back_off(&mut self, error: Error, now: Instant, backoff: &Backoff) {
        self.retry_at = Some(backoff.next_round(self.failures, now));
        self.failures = self.failures.saturating_add(1);
        (self.in_step, self.last_error) = (false, Some(error));
    }

    /// Takes the outcome of an attempt. Gives the size of a batch that was too large.
    pub fn settle(
        &mut self,
        sent: &Arc<Completion>,
        attempt: Attempt,
        books: &mut Books,
        (now, backoff): (Instant, &Backoff),
    ) -> Option<usize> {
        use ErrorCode::*;
        let place = self.closed.iter().position(|batch| Arc::ptr_eq(&batch.completion, sent))?;
        let batch = &mut self.closed[place];
        batch.in_flight = false;
        let (error, in_doubt) = match attempt {
            Attempt::Failed { error, in_doubt } => (error, in_doubt),
            Attempt::Written { base_offset, log_append_time } => {
                let batch = self.closed.remove(place)?;
                self.in_step = batch.numbering.is_some() && place == 0;
                (self.failures, self.last_error) = (0, None);
                // Its numbers were still free, so the batch that it was split from is not written.
                if batch.numbering.is_some() {
                    let siblings = self.closed.iter_mut().filter(|it| it.serial == batch.serial);
                    siblings.for_each(|sibling| sibling.whole_in_doubt = false);
                }
                books.end(&batch, Outcome::Written { base_offset, log_append_time });
                return None;
            }
        };
        batch.in_doubt |= in_doubt;
        self.in_step = false;
        let numbered = batch.numbering.is_some();
        let is_persistent = self.failures >= 2
            && self.last_error.as_ref().is_some_and(|last| last.code() == error.code());
        match error.error_code() {
            // It only follows one that has yet to be written.
            Some(OutOfOrderSequenceNumber | UnknownProducerId) if numbered && place > 0 => {}
            // The broker would have known it for a duplicate, so it is not in the log. One that has
            // forgotten the producer cannot tell.
            Some(code @ (OutOfOrderSequenceNumber | UnknownProducerId))
                if numbered
                    && !books.transactional
                    && !batch.whole_in_doubt
                    && (code == OutOfOrderSequenceNumber || !batch.in_doubt) =>
            {
                self.renumber_first(error, now, backoff);
            }
            // Damage on the way would not repeat. Before 2.4 this is all that an invalid record gets.
            Some(CorruptMessage) if is_persistent && batch.records.count() > 1 => {
                self.split(place, books);
            }
            Some(CorruptMessage) if is_persistent => {
                let advice = "an old broker says so of a record without key in a compacted topic";
                self.fail(place, &error.retriable(false).with_advice(advice), books);
            }
            Some(
                code @ (MessageTooLarge | RecordListTooLarge | InvalidRecord | InvalidTimestamp),
            ) if batch.records.count() > 1 => {
                let size = batch.records.plain_len();
                self.split(place, books);
                return matches!(code, MessageTooLarge | RecordListTooLarge).then_some(size);
            }
            _ if error.is_retriable() => self.back_off(error, now, backoff),
            _ => self.fail(place, &error, books),
        }
        None
    }

    /// The batches behind it were sent with later numbers, so none of them is in the log either.
    /// Those still in flight will be refused, and nothing is sent until they have been.
    fn renumber_first(&mut self, error: Error, now: Instant, backoff: &Backoff) {
        let forgotten = error.error_code() == Some(ErrorCode::UnknownProducerId);
        if self.closed.iter().any(|batch| batch.in_flight) {
            return self.back_off(error, now, backoff);
        }
        for batch in &mut self.closed {
            (batch.numbering, batch.in_doubt) = (None, batch.in_doubt && forgotten);
            batch.whole_in_doubt = false;
        }
        // After a gap of our own making the refusal was due, and shows that the broker is well.
        if !std::mem::replace(&mut self.has_gap, true) {
            self.back_off(error, now, backoff);
        }
    }

    /// The halves keep the batch's numbers, so those behind it stay valid.
    fn split(&mut self, place: usize, books: &mut Books) {
        let Some(whole) = self.closed.remove(place) else { return };
        let mut numbering = whole.numbering;
        let halves = whole.records.split().map(|records| {
            let half = Batch {
                numbering,
                whole_in_doubt: whole.in_doubt || whole.whole_in_doubt,
                ..Batch::new(Arc::new(records), &self.name, whole.serial, whole.created)
            };
            numbering = numbering
                .map(|n| Numbering { sequence: after(n.sequence, half.records.count()), ..n });
            books.buffered_bytes += half.charge();
            half
        });
        let completions = halves.each_ref().map(|half| half.completion.clone());
        books.end(&whole, Outcome::Split { at: halves[0].records.count(), halves: completions });
        halves.into_iter().rev().for_each(|half| self.closed.insert(place, half));
    }

    fn fail(&mut self, place: usize, error: &Error, books: &mut Books) {
        let Some(batch) = self.closed.remove(place) else { return };
        self.has_gap |= batch.numbering.is_some();
        let in_doubt = batch.in_doubt || batch.whole_in_doubt || batch.in_flight;
        let error = error.clone().with_partition(&self.name).in_doubt(in_doubt);
        books.end(&batch, Outcome::Failed(error));
    }

    /// Fails every batch that was created up to `until`, or all if that is `None`.
    pub fn fail_oldest(&mut self, until: Option<Instant>, error: &Error, books: &mut Books) {
        while self.oldest().is_some_and(|(_, created)| until.is_none_or(|until| created <= until)) {
            if self.closed.is_empty() {
                self.close_open();
            }
            self.fail(0, error, books);
        }
    }
}
