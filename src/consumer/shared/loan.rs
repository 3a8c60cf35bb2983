//! Letting `recv` hand out single records without taking the lock for each.
//!
//! Nothing about a consumer can change until somebody takes its lock. So `recv` may borrow the rest
//! of a decoded batch, and count in an atomic cursor how much of it has been handed out. Whoever
//! takes the lock next stops that cursor and moves the position by the count, before anything else.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::OwnedRecord;
use crate::consumer::core::{Lendable, Ownership, State};
use crate::read::PartitionBlock;

/// The index of the next record on loan. No other memory depends on it, so it is `Relaxed`.
#[derive(Default)]
pub struct Cursor(AtomicUsize);

const STOPPED: usize = usize::MAX;

/// What `recv` keeps of a loan.
pub struct Loan {
    block: Arc<PartitionBlock>,
    left: Range<usize>,
}

/// What the lock keeps of a loan.
pub(super) struct Lent {
    ownership: Ownership,
    first: usize,
}

impl Loan {
    pub(super) fn begin(records: Lendable, cursor: &Cursor) -> (Self, Lent) {
        let Lendable { ownership, block, indexes } = records;
        cursor.0.store(indexes.start, Ordering::Relaxed);
        let lent = Lent { ownership, first: indexes.start };
        (Self { block, left: indexes }, lent)
    }

    /// Gives `None` once the records are used up, or somebody has taken the lock.
    #[inline]
    pub fn take(&mut self, cursor: &Cursor) -> Option<OwnedRecord> {
        let index = self.left.next()?;
        cursor.0.compare_exchange(index, index + 1, Ordering::Relaxed, Ordering::Relaxed).ok()?;
        Some(OwnedRecord { block: self.block.clone(), index })
    }
}

impl Lent {
    pub fn end(self, cursor: &Cursor, state: &mut State) {
        state.take_lent(self.ownership, cursor.0.swap(STOPPED, Ordering::Relaxed) - self.first);
    }
}
