//! Which batches belong to aborted transactions.

use std::cmp::Reverse;
use std::collections::BTreeSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AbortedTransaction {
    pub producer_id: i64,
    pub first_offset: i64,
}

/// Follows one response's aborted list through its batches, which must come in order.
#[derive(Debug)]
pub struct AbortFilter {
    /// The next to begin is last.
    upcoming: Vec<AbortedTransaction>,
    open: BTreeSet<i64>,
}

impl AbortFilter {
    pub fn new(mut upcoming: Vec<AbortedTransaction>) -> Self {
        upcoming.sort_by_key(|transaction| Reverse(transaction.first_offset));
        Self { upcoming, open: BTreeSet::new() }
    }

    /// Whether this producer is inside an aborted transaction at `last_offset`.
    pub fn is_aborted(&mut self, producer_id: i64, last_offset: i64) -> bool {
        while let Some(begun) = self.upcoming.pop_if(|next| next.first_offset <= last_offset) {
            self.open.insert(begun.producer_id);
        }
        self.open.contains(&producer_id)
    }

    pub fn end_transaction(&mut self, producer_id: i64) {
        self.open.remove(&producer_id);
    }
}
