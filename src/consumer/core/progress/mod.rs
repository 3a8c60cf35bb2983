//! Which records the application has been given and has not finished, and so what may be committed.
//!
//! Every record passes through here, whether it comes from a poll, from `recv` or from a stream.
//! A polled batch is *in hand* until the next poll. A stream's record is *in flight* until it is
//! acknowledged. An application that stores offsets by itself finishes a polled record by storing.
//!
//! Only the application can give unfinished work up, and it does so by a seek. A reset, a truncation
//! or a skip moves the position, but commits go on waiting for what was handed out before.

pub mod ack_list;
mod acks;
mod in_flight;
mod release;
mod store;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use self::acks::Acks;
use self::in_flight::InFlightRecords;
use self::release::Sought;
pub use self::release::Standing;
use self::store::{Reminder, Store};
use super::ownership::{Ownership, PerPartition, Token};
use super::position::Position;
use crate::read::ChargedRecord;

/// Beyond this the oldest two are merged, which can only make `give_back` go back further.
const MAX_RETREATS: usize = 64;

#[derive(Default)]
pub struct ProgressTracker {
    partitions: PerPartition<Work>,
    /// The partition of the batch in hand, and its position before that batch.
    in_hand: Option<(Ownership, Position)>,
    /// How often the application has asked for more. Counting spares a poll reading the clock.
    polls: u64,
    last_receipt: u64,
    reminder: Reminder,
    has_committed_past_store: bool,
    with_released: BTreeSet<Ownership>,
    last_redelivered: Option<Ownership>,
    is_turn_of_released: bool,
    has_untold_revocation: bool,
    keeps_acks: bool,
    /// Set once a broker has refused a list of acknowledgements as too long.
    ack_list_limit: Option<usize>,
}

#[derive(Default)]
struct Work {
    /// Their offsets rise with the numbers of their receipts.
    in_flight: InFlightRecords,
    /// Those of `in_flight` that the application has given back.
    released: BTreeMap<u64, ChargedRecord>,
    /// Those of `in_flight` that the position has moved back before. They hold commits back, but
    /// their offsets are handed out again, so they say nothing of what a list may name.
    superseded: BTreeSet<u64>,
    acks: Acks,
    committed_ack_list: String,
    sought: Sought,
    /// Set once the partition is on its way out.
    is_revoked: bool,
    /// Records in flight whose topic has been deleted. Their offsets mean nothing in the new one.
    of_deleted_topic: BTreeSet<u64>,
    /// The first record that was dropped unacknowledged. It stays unfinished until a seek.
    dropped: Option<Position>,
    /// Set once the partition's last commit has been decided, which no acknowledgement can change.
    is_sealed: bool,
    /// The topic was created again, and the application reads in a way that shows no events.
    has_missed_recreation: bool,
    unseen: Option<UnseenPosition>,
    store: Store,
    /// Where this ownership began.
    first_offset: Option<i64>,
    /// The offset after the last record that was handed out.
    delivered_until: Option<i64>,
    /// The position before the first batch since a transaction last ended, which an abort goes back to.
    transaction_start: Option<Position>,
    /// A batch's *stamp* is the serial of the token that it was fetched under. One with a lower
    /// stamp than this is from before a seek, and cannot be given back.
    oldest_stamp: u64,
    /// Each time that a truncation or a reset moved the position back: the first stamp after the
    /// move, and where it led. Giving an older batch back must not undo such a move.
    retreats: Vec<(u64, Position)>,
}

/// A position that was found in the background does not count until the application has polled.
/// Otherwise what a commit stores would depend on how quickly a broker had answered.
struct UnseenPosition {
    as_of_poll: u64,
    /// What counts meanwhile.
    before: Option<Position>,
    /// `before` is a start from the settings, which only a commit by hand stores.
    is_given_start: bool,
}

/// Who wants to commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommitKind {
    ByHand,
    Automatic,
    /// Like `Automatic`, but a polled record counts only once its offset has been stored.
    Stored,
}

/// Names one record in flight. After a truncation, two of them may have the same offset.
#[derive(Debug, Clone, Copy)]
pub struct Receipt {
    ownership: Ownership,
    number: u64,
}

/// What it meant that a record came back.
#[derive(Debug, PartialEq, Eq)]
pub enum Returned {
    /// A seek, a revocation or `close` had given it up already.
    TooLate,
    Accepted,
    /// It was dropped, and is the first to have been. Commits stay at this offset until a seek.
    HoldsCommitsAt(i64),
}

impl Receipt {
    pub fn ownership(self) -> Ownership {
        self.ownership
    }

    /// A record that is handed out later has a higher one.
    pub fn number(self) -> u64 {
        self.number
    }
}

/// Handing out and finishing.
impl ProgressTracker {
    /// `given_start` is the position, if the settings or a checkpoint name one.
    pub fn add(&mut self, token: Token, given_start: Option<Position>) {
        let unseen = given_start.map(|start| UnseenPosition {
            as_of_poll: self.polls,
            before: Some(start),
            is_given_start: true,
        });
        let work = Work { unseen, oldest_stamp: token.serial(), ..Work::default() };
        self.partitions.insert(token.ownership(), work);
    }

    pub fn remove(&mut self, ownership: Ownership) {
        self.partitions.remove(ownership);
        self.note_revocation(ownership);
        self.in_hand.take_if(|(holder, _)| *holder == ownership);
    }

    /// The application is back for more, so it has finished the batch in hand.
    pub fn note_polls(&mut self, count: u64) {
        self.polls += count;
        self.finish_batch();
    }

    pub fn finish_batch(&mut self) {
        self.in_hand = None;
    }

    /// The application has been told the position, or has asked for the partition's next record.
    pub fn mark_position_seen(&mut self, ownership: Ownership) {
        self.partitions[ownership].unseen = None;
    }

    /// `from` is the position before the batch, and `until` the offset after its last record.
    pub fn hand_out_batch(&mut self, ownership: Ownership, from: Position, until: i64) {
        self.in_hand = Some((ownership, from));
        let work = &mut self.partitions[ownership];
        work.delivered_until = Some(until);
        work.transaction_start.get_or_insert(from);
        work.store.note_batch(from, until);
        work.acks.forget_inherited();
        if self.reminder == Reminder::NothingPolled {
            self.reminder = Reminder::Polled;
        }
    }

    pub fn end_transaction(&mut self) {
        self.partitions.values_mut().for_each(|work| work.transaction_start = None);
    }

    /// Gives `None` for a record that an earlier owner has acknowledged, which is passed over.
    pub fn hand_out_record(&mut self, ownership: Ownership, record: Position) -> Option<Receipt> {
        self.note_streamed(ownership, record);
        if self.partitions[ownership].acks.is_inherited(record) {
            return None;
        }
        let receipt = self.issue_receipt(ownership);
        self.note_in_flight(receipt, record);
        Some(receipt)
    }

    /// Streams have been through `record` and all before it. Those that are not noted as in flight
    /// count as acknowledged.
    pub fn note_streamed(&mut self, ownership: Ownership, record: Position) {
        let Work { acks, in_flight, dropped, delivered_until, store, .. } =
            &mut self.partitions[ownership];
        let first_unfinished = || in_flight.first().unwrap_or(record).or_earlier(*dropped).offset;
        acks.note_streamed(record, first_unfinished);
        *delivered_until = Some(record.offset + 1);
        store.note_streamed_record();
    }

    #[inline]
    pub fn issue_receipt(&mut self, ownership: Ownership) -> Receipt {
        self.last_receipt += 1;
        Receipt { ownership, number: self.last_receipt }
    }

    /// `receipt` must be the last that was issued.
    #[inline]
    pub fn note_in_flight(&mut self, receipt: Receipt, record: Position) {
        self.partitions[receipt.ownership].in_flight.push(receipt.number, record);
    }

    /// Whether the partition's next records need more than a receipt each, which rules a streak out.
    pub fn has_exceptions(&self, ownership: Ownership) -> bool {
        !self.with_released.is_empty() || self.partitions[ownership].acks.must_see_each_record()
    }

    #[inline]
    pub fn settle_record(&mut self, receipt: Receipt, is_acknowledged: bool) -> Returned {
        let work = self.partitions.get_mut(receipt.ownership).filter(|work| !work.is_sealed);
        let Some(work) = work else { return Returned::TooLate };
        let Some(record) = work.in_flight.remove(receipt.number) else {
            let was_in_flight = work.of_deleted_topic.remove(&receipt.number);
            return if was_in_flight { Returned::Accepted } else { Returned::TooLate };
        };
        if is_acknowledged || work.dropped.is_some_and(|first| first.offset <= record.offset) {
            return Returned::Accepted;
        }
        work.dropped = Some(record);
        Returned::HoldsCommitsAt(record.offset)
    }

    pub fn seal(&mut self, ownership: Ownership) {
        self.partitions[ownership].is_sealed = true;
        self.note_revocation(ownership);
    }

    pub fn is_sealed(&self, ownership: Ownership) -> bool {
        self.partitions[ownership].is_sealed
    }
}

/// Moves of the position. Each takes the token that the move has brought.
impl ProgressTracker {
    /// For a seek, or a topic that was created again. Tells whether a dropped record was among it.
    pub fn forget_work(&mut self, token: Token) -> bool {
        self.in_hand.take_if(|(holder, _)| *holder == token.ownership());
        self.note_revocation(token.ownership());
        let work = &mut self.partitions[token.ownership()];
        let Work { is_sealed, is_revoked, first_offset, dropped, mut sought, .. } = *work;
        sought.revoked = self.last_receipt;
        *work = Work {
            is_sealed,
            is_revoked,
            first_offset,
            committed_ack_list: std::mem::take(&mut work.committed_ack_list),
            sought,
            oldest_stamp: token.serial(),
            ..Work::default()
        };
        dropped.is_some()
    }

    /// A lookup has moved the position. `from` is `None` if there was none in this topic.
    pub fn moved_in_background(&mut self, token: Token, from: Option<Position>, to: Position) {
        let (polls, work) = (self.polls, &mut self.partitions[token.ownership()]);
        if work.unseen.as_ref().is_none_or(|unseen| unseen.as_of_poll != polls) {
            work.unseen =
                Some(UnseenPosition { as_of_poll: polls, before: from, is_given_start: false });
        }
        if from.is_some_and(|from| to.offset <= from.offset) {
            work.note_retreat(token.serial(), to);
            self.moved_back(token.ownership(), to);
        }
    }

    /// Unfinished work beyond `to` now holds commits back at `to`, since the offsets that it had
    /// will be handed out again.
    pub fn moved_back(&mut self, ownership: Ownership, to: Position) {
        let work = &mut self.partitions[ownership];
        work.superseded.retain(|number| work.in_flight.contains(*number));
        let superseded = work.in_flight.iter().filter(|(_, record)| record.offset >= to.offset);
        work.superseded.extend(superseded.map(|(number, _)| number));
        let in_hand = self.in_hand.iter_mut().filter(|(holder, _)| *holder == ownership);
        let unseen = work.unseen.iter_mut().filter_map(|unseen| unseen.before.as_mut());
        let unfinished = work.in_flight.positions_mut().chain(&mut work.dropped).chain(unseen);
        let unfinished = unfinished.chain(&mut work.transaction_start);
        for position in unfinished.chain(in_hand.map(|(_, position)| position)) {
            *position = position.or_earlier(to);
        }
        work.delivered_until = work.delivered_until.min(Some(to.offset));
        work.store.moved_back(to);
        work.acks.moved_back(to.offset);
    }

    /// No offset of the old topic may hold back, or stand for, one of the new topic.
    pub fn topic_recreated(&mut self, token: Token) {
        let work = &mut self.partitions[token.ownership()];
        let mut in_flight = std::mem::take(&mut work.of_deleted_topic);
        let numbers = work.in_flight.iter().map(|(number, _)| number);
        in_flight.extend(numbers.filter(|number| !work.released.contains_key(number)));
        let sought = work.sought;
        self.forget_work(token);
        let work = &mut self.partitions[token.ownership()];
        (work.of_deleted_topic, work.first_offset) = (in_flight, None);
        work.sought = sought;
    }

    pub fn note_missed_recreation(&mut self, ownership: Ownership) {
        self.partitions[ownership].has_missed_recreation = true;
    }

    pub fn note_position(&mut self, ownership: Ownership, position: Position) {
        self.partitions[ownership].first_offset.get_or_insert(position.offset);
    }

    /// Where reading must resume if a batch with this stamp is given back from `wanted` on. It is
    /// `None` if the batch has been given up.
    pub fn resume_point(&self, of: Ownership, stamp: u64, wanted: Position) -> Option<Position> {
        let work = &self.partitions[of];
        let lowest_since = work.retreats.iter().find(|(first_stamp, _)| *first_stamp > stamp);
        (stamp >= work.oldest_stamp).then(|| wanted.or_earlier(lowest_since.map(|(_, to)| *to)))
    }
}

/// How far the application has come. Of the three answers, a checkpoint stores `finished_prefix`,
/// the snapshot shows `processed`, and a commit stores `committable`.
impl ProgressTracker {
    /// The first record from a stream that is in flight or was dropped.
    pub fn first_unacknowledged(&self, ownership: Ownership) -> Option<Position> {
        let work = &self.partitions[ownership];
        work.in_flight.first().map(|first| first.or_earlier(work.dropped)).or(work.dropped)
    }

    /// `position`, or the first unacknowledged record before it. The batch in hand counts as finished.
    pub fn finished_prefix(&self, ownership: Ownership, position: Position) -> Position {
        position.or_earlier(self.first_unacknowledged(ownership))
    }

    /// Like `finished_prefix`, but the batch in hand is unfinished.
    pub fn processed(&self, ownership: Ownership, position: Position) -> Position {
        let in_hand = self.in_hand.filter(|(holder, _)| *holder == ownership);
        self.finished_prefix(ownership, position).or_earlier(in_hand.map(|(_, from)| from))
    }

    /// Like `processed`, but without any move that the application has not seen.
    pub fn committable(&self, of: Ownership, at: Position, kind: CommitKind) -> Option<Position> {
        let unseen = self.partitions[of].unseen.as_ref();
        let seen = match unseen.filter(|unseen| unseen.as_of_poll == self.polls) {
            Some(unseen) if unseen.is_given_start && kind == CommitKind::Automatic => None,
            Some(unseen) => unseen.before,
            None => Some(at),
        };
        Some(self.processed(of, seen?))
    }

    /// How many records the application holds, which leaves out the released ones.
    #[inline]
    pub fn in_flight(&self, ownership: Ownership) -> usize {
        let work = &self.partitions[ownership];
        work.in_flight.len() - work.released.len() + work.of_deleted_topic.len()
    }

    /// The offset of the first record that the application holds or has dropped, with a number that
    /// changes when another record takes its place. A released one counts unless it `is_withheld`.
    pub fn first_held(&self, ownership: Ownership, is_withheld: bool) -> Option<(i64, u64)> {
        let work = &self.partitions[ownership];
        let in_hand = self.in_hand.filter(|(holder, _)| *holder == ownership);
        let held =
            work.in_flight.iter().find(|(it, _)| !is_withheld || !work.released.contains_key(it));
        let held = held.map(|(number, record)| (record.offset, number));
        let dropped = work.dropped.map(|record| (record.offset, work.sought.revoked));
        [in_hand.map(|(_, from)| (from.offset, self.polls)), held, dropped]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn has_missed_recreation(&self, ownership: Ownership) -> bool {
        self.partitions[ownership].has_missed_recreation
    }

    pub fn transaction_start(&self, ownership: Ownership) -> Option<Position> {
        self.partitions[ownership].transaction_start
    }

    pub fn first_offset(&self, ownership: Ownership) -> Option<i64> {
        self.partitions[ownership].first_offset
    }

    pub fn delivered_until(&self, ownership: Ownership) -> Option<i64> {
        self.partitions[ownership].delivered_until
    }

    /// The partition of the batch in hand.
    pub fn in_hand(&self) -> Option<Ownership> {
        self.in_hand.map(|(holder, _)| holder)
    }

    pub fn polls(&self) -> u64 {
        self.polls
    }
}

impl Work {
    /// Keeps the list rising, so that the first retreat after a stamp is also the lowest.
    fn note_retreat(&mut self, first_stamp: u64, to: Position) {
        self.retreats.retain(|(_, earlier)| earlier.offset < to.offset);
        self.retreats.push((first_stamp, to));
        if self.retreats.len() > MAX_RETREATS {
            self.retreats[0].0 = self.retreats.remove(1).0;
        }
    }
}
