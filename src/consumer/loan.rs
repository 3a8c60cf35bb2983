//! Handing out single records without taking the lock for each.
//!
//! Nothing about a consumer can change until somebody takes its lock. So `recv` borrows the rest of
//! a block and counts what it takes, and whoever locks next ends the loan and books that count first.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::OwnedRecord;
use super::batch::Source;
use super::state::State;

/// The index of the next record on loan. It orders nothing but itself.
#[derive(Default)]
pub(super) struct Cursor(AtomicUsize);

const ENDED: usize = usize::MAX;

/// The reader's side of a loan.
pub(super) struct Loan {
    source: Arc<Source>,
    left: Range<usize>,
}

impl Loan {
    #[inline]
    pub fn take(&mut self, cursor: &Cursor) -> Option<OwnedRecord> {
        let index = self.left.next()?;
        cursor.0.compare_exchange(index, index + 1, Ordering::Relaxed, Ordering::Relaxed).ok()?;
        Some(OwnedRecord { source: self.source.clone(), index })
    }
}

impl State {
    /// Lends the records that follow the last one handed out, unless an error must come first.
    pub(super) fn lend(&mut self, cursor: &Cursor) -> Option<Loan> {
        let (source, left) = self.buffers.lendable(&self.subscriptions)?;
        (!self.inbox.has_errors()).then(|| {
            cursor.0.store(left.start, Ordering::Relaxed);
            self.lent_from = Some(left.start);
            Loan { source, left }
        })
    }

    /// Leaves the state as if each record that was taken had come from a poll.
    #[inline]
    pub(super) fn end_loan(&mut self, cursor: &Cursor) {
        if let Some(first) = self.lent_from.take() {
            self.book(cursor.0.swap(ENDED, Ordering::Relaxed) - first);
        }
    }

    fn book(&mut self, taken: usize) {
        self.membership.polls += taken as u64;
        // The last one may still be in the application's hands.
        for count in [taken.saturating_sub(1), taken.min(1)].into_iter().filter(|count| *count > 0)
        {
            self.buffers.mark_processed(&mut self.subscriptions);
            if let Some(batch) = self.buffers.take_lent(count, &mut self.subscriptions) {
                self.metrics.count(&batch);
            }
        }
    }
}
