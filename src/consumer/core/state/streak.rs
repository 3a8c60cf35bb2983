//! A stream's shortcut through the records of one decoded batch.
//!
//! Once a stream has been given a record, all that was checked for it holds for the next one too,
//! until some transition changes the state. So the rest of the batch is a *streak*: its records are
//! only noted as in flight, and the position moves over all of them when it ends. Even that note is
//! put off until the next transition, and is never made if that is the record's acknowledgement.
//!
//! A streak lasts through its own transitions, [`State::acknowledge`] and [`State::standing`], which
//! do not look at the position. [`State::end_streak`] must come before any other.

use std::ops::Range;
use std::sync::Arc;

use super::{InFlight, State};
use crate::OwnedRecord;
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::position::Position;
use crate::consumer::core::progress::Receipt;
use crate::consumer::core::readers::Scope;
use crate::read::{BlockCharges, ChargedRecord, PartitionBlock};

pub struct Streak {
    scope: Scope,
    ownership: Ownership,
    block: Arc<PartitionBlock>,
    charges: Option<Arc<BlockCharges>>,
    /// An acknowledged record of the block. Reusing its handles spares four atomic operations.
    spare: Option<ChargedRecord>,
    first: usize,
    left: Range<usize>,
    /// The receipt of the last record, if that is in flight and has yet to be noted so.
    unnoted: Option<Receipt>,
}

impl Streak {
    /// `None` before it has handed any record out.
    fn last_record(&self) -> Option<Position> {
        let (index, records) = ((self.first..self.left.start).last()?, &self.block.records);
        Some(Position { offset: records.get(index)?.offset(), epoch: records.leader_epoch() })
    }
}

impl State {
    /// The stream of `scope` has just been given `last`.
    pub(super) fn begin_streak(&mut self, scope: Scope, last: &InFlight) {
        let ownership = last.receipt.ownership();
        let looks_at_each = self.watermarks.is_some()
            || self.alignment.is_some()
            || self.progress.has_exceptions(ownership);
        if looks_at_each || self.inbox.has_errors() || self.has_changed_partitions() {
            return;
        }
        let rest = self.prefetch.lendable(ownership, self.bounds.stop(ownership).offset());
        self.streak = rest.map(|(block, left)| {
            let (charges, first) = (last.charged.charges.clone(), left.start);
            Streak { scope, ownership, block, charges, spare: None, first, left, unnoted: None }
        });
    }

    /// `None` if the stream must ask in the usual way.
    #[inline(always)]
    pub fn next_of_streak(&mut self, scope: Scope) -> Option<InFlight> {
        self.note_last_of_streak();
        let streak = self.streak.as_mut().filter(|streak| streak.scope == scope)?;
        if self.progress.in_flight(streak.ownership) >= self.config.max_in_flight {
            return None;
        }
        let (index, receipt) = (streak.left.next()?, self.progress.issue_receipt(streak.ownership));
        streak.unnoted = Some(receipt);
        let mut charged = streak.spare.take().unwrap_or_else(|| ChargedRecord {
            record: OwnedRecord { block: streak.block.clone(), index },
            charges: streak.charges.clone(),
        });
        charged.record.index = index;
        Some(InFlight { charged, receipt })
    }

    /// Tells whether this settles the record. Nobody has then seen it in flight, so nobody waits for it.
    #[inline(always)]
    pub(super) fn acknowledge_unnoted(&mut self, receipt: Receipt) -> bool {
        let is_it = |last: &mut Receipt| last.number() == receipt.number();
        self.streak.as_mut().is_some_and(|streak| streak.unnoted.take_if(is_it).is_some())
    }

    #[inline(always)]
    pub(super) fn note_last_of_streak(&mut self) {
        if let Some(streak) = &mut self.streak
            && let Some(receipt) = streak.unnoted.take()
            && let Some(record) = streak.last_record()
        {
            self.progress.note_in_flight(receipt, record);
        }
    }

    /// Gives the record back if the streak has no use for it, to be dropped without the lock.
    #[inline]
    pub fn offer_to_streak(&mut self, finished: ChargedRecord) -> Option<ChargedRecord> {
        match &mut self.streak {
            Some(streak) if Arc::ptr_eq(&streak.block, &finished.record.block) => {
                streak.spare.replace(finished)
            }
            _ => Some(finished),
        }
    }

    /// Leaves the state as if each of the streak's records had been asked for in the usual way.
    #[inline]
    pub fn end_streak(&mut self) {
        if self.streak.is_some() {
            self.move_over_streak();
        }
    }

    fn move_over_streak(&mut self) {
        self.note_last_of_streak();
        let Some(streak) = self.streak.take() else { return };
        let Some(last) = streak.last_record() else { return };
        let (ownership, count) = (streak.ownership, streak.left.start - streak.first);
        self.progress.note_streamed(ownership, last);
        if streak.scope == Scope::All {
            self.progress.note_polls(count as u64);
        }
        let position = self.subscriptions[ownership].position();
        if let Some(served) = position.and_then(|at| self.prefetch.take_lent(ownership, at, count))
        {
            self.advance(served);
        }
    }
}
