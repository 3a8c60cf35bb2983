//! The transactions of one partition.

use std::collections::BTreeMap;

use crate::batch::{Batch, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ended {
    pub producer_id: i64,
    pub first_offset: i64,
    marker_offset: i64,
    verdict: Verdict,
}

#[derive(Debug, Default)]
pub(crate) struct Transactions {
    /// The first offset, by producer id.
    open: BTreeMap<i64, i64>,
    /// In the order of their markers.
    ended: Vec<Ended>,
}

impl Transactions {
    pub fn observe(&mut self, batch: &Batch) {
        let producer_id = batch.header.producer.id;
        if let Some(verdict) = batch.verdict() {
            let marker_offset = batch.base_offset;
            let end = |first_offset| Ended { producer_id, first_offset, marker_offset, verdict };
            self.ended.extend(self.open.remove(&producer_id).map(end));
        } else if batch.header.is_transactional() && !batch.header.is_control() {
            self.open.entry(producer_id).or_insert(batch.base_offset);
        }
    }

    pub fn is_open(&self, producer_id: i64) -> bool {
        self.open.contains_key(&producer_id)
    }

    pub fn start_of(&self, producer_id: i64) -> Option<i64> {
        self.open.get(&producer_id).copied()
    }

    pub fn first_unstable_offset(&self) -> Option<i64> {
        self.open.values().copied().min()
    }

    /// The aborted transactions that overlap the offsets `from..to`.
    pub fn aborted(&self, from: i64, to: i64) -> impl Iterator<Item = Ended> {
        let later = &self.ended[self.ended.partition_point(|ended| ended.marker_offset < from)..];
        later.iter().copied().filter(move |it| it.verdict == Verdict::Abort && it.first_offset < to)
    }

    pub fn is_aborted(&self, batch: &Batch) -> bool {
        batch.header.is_transactional()
            && self
                .aborted(batch.base_offset, batch.next_offset())
                .any(|ended| ended.producer_id == batch.header.producer.id)
    }

    pub fn truncate(&mut self, end: i64) {
        let kept = self.ended.partition_point(|ended| ended.marker_offset < end);
        // Backwards, so that a producer is left with its earliest transaction.
        for ended in self.ended.drain(kept..).rev() {
            self.open.insert(ended.producer_id, ended.first_offset);
        }
        self.open.retain(|_, first_offset| *first_offset < end);
    }
}
