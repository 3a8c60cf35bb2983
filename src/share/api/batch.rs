//! Records that can be settled with one call.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::confirmation::Confirmation;
use super::holding::{Holding, RecordLock};
use super::record::ShareRecord;
use crate::share::core::{Offsets, Piece, Receipt, Verdict};
use crate::{Batch, OwnedRecord, Record, Records};

/// Records of one partition that this member has locked. It reads as a [`Batch`].
///
/// Settle them all at once, or iterate over the batch itself to get a [`ShareRecord`] for each.
/// Whatever is dropped unsettled is released.
///
/// ```no_run
/// # async fn example(mut jobs: gracchus::share::ShareConsumer) -> gracchus::Result<()> {
/// while let Some(batch) = jobs.next_batch().await? {
///     for record in &batch {
///         println!("{} has {:?}", record.offset(), record.value());
///     }
///     batch.accept();
/// }
/// # Ok(()) }
/// ```
#[must_use = "records that are dropped are released, and come again"]
pub struct ShareBatch {
    /// Those that are unsettled. Only the reader and [`ShareRecords`] ever see it empty.
    batch: Batch,
    holding: Arc<Holding>,
}

impl ShareBatch {
    pub(super) fn new(piece: Piece, lock: RecordLock) -> Self {
        let Piece { batch, delivery_count, charges } = piece;
        Self { batch, holding: Arc::new(Holding { lock, delivery_count, _charges: charges }) }
    }

    /// See [`ShareRecord::delivery_count`]. It is the same for all records of a batch.
    pub fn delivery_count(&self) -> u32 {
        self.holding.delivery_count
    }

    /// See [`ShareRecord::lock`].
    #[inline]
    pub fn lock(&self) -> &RecordLock {
        &self.holding.lock
    }

    /// [Accepts](ShareRecord::accept) every record.
    pub fn accept(mut self) {
        self.settle_rest(Verdict::Accept, None);
    }

    /// [Releases](ShareRecord::release) every record.
    pub fn release(mut self) {
        self.settle_rest(Verdict::Release, None);
    }

    /// [Rejects](ShareRecord::reject) every record.
    pub fn reject(mut self) {
        self.settle_rest(Verdict::Reject, None);
    }

    /// [Settles](ShareRecord::settle) every record. The answer holds for all of them.
    pub fn settle(mut self, verdict: Verdict) -> Confirmation {
        let receipt = Arc::default();
        self.settle_rest(verdict, Some(&receipt));
        Confirmation(receipt)
    }

    #[inline]
    pub(super) fn take_first(&mut self) -> Option<ShareRecord> {
        let record =
            OwnedRecord { index: self.batch.range.next()?, block: self.batch.block.clone() };
        Some(ShareRecord::new(record, self.holding.clone()))
    }

    pub(super) fn take_up_to(&mut self, records: usize) -> Self {
        let start = self.batch.range.start;
        self.batch.range.start += records.min(self.batch.len());
        let batch = Batch::of(self.batch.block.clone(), start..self.batch.range.start);
        Self { batch, holding: self.holding.clone() }
    }

    fn settle_rest(&mut self, verdict: Verdict, receipt: Option<&Arc<Receipt>>) {
        let runs = self.runs();
        self.batch.range = 0..0;
        let RecordLock { shared, lock } = self.lock();
        shared.lock().settle(lock, runs, verdict, receipt);
    }

    /// The offsets between the records are gaps, which have been settled as such.
    fn runs(&self) -> Vec<Offsets> {
        let offsets = self.batch.iter().map(|record| record.offset());
        let ends = offsets.clone().next().zip(offsets.clone().next_back());
        match ends.map(|(first, last)| first..last + 1) {
            Some(span) if span.end.abs_diff(span.start) == self.batch.len() as u64 => vec![span],
            _ => offsets.map(|offset| offset..offset + 1).collect(),
        }
    }
}

impl Drop for ShareBatch {
    fn drop(&mut self) {
        if !self.batch.range.is_empty() {
            let RecordLock { shared, lock } = self.lock();
            let runs = self.runs();
            shared.lock().drop_unsettled(lock, runs);
        }
    }
}

impl Deref for ShareBatch {
    type Target = Batch;

    fn deref(&self) -> &Batch {
        &self.batch
    }
}

impl fmt::Debug for ShareBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShareBatch")
            .field("partition", self.topic_partition())
            .field("len", &self.len())
            .field("delivery_count", &self.delivery_count())
            .finish()
    }
}

impl<'a> IntoIterator for &'a ShareBatch {
    type Item = Record<'a>;
    type IntoIter = Records<'a>;

    #[inline]
    fn into_iter(self) -> Records<'a> {
        self.batch.iter()
    }
}

impl IntoIterator for ShareBatch {
    type Item = ShareRecord;
    type IntoIter = ShareRecords;

    fn into_iter(self) -> ShareRecords {
        ShareRecords(self)
    }
}

/// The records of a [`ShareBatch`], each to be settled by itself. Those that are left when it is
/// dropped are released.
#[derive(Debug)]
pub struct ShareRecords(ShareBatch);

impl Iterator for ShareRecords {
    type Item = ShareRecord;

    #[inline]
    fn next(&mut self) -> Option<ShareRecord> {
        self.0.take_first()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.batch.range.size_hint()
    }
}

impl ExactSizeIterator for ShareRecords {}
