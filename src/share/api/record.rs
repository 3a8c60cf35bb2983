//! A record that waits to be settled.

use std::fmt;
use std::iter::once;
use std::ops::Deref;
use std::sync::Arc;

use super::confirmation::Confirmation;
use super::holding::{Holding, RecordLock};
use crate::OwnedRecord;
use crate::share::core::{Receipt, Verdict};

/// A record that this member has locked. It reads as an [`OwnedRecord`].
///
/// Records can be settled in any order and from any task. One that is dropped unsettled is released.
/// Until then its lock is renewed, up to
/// [`renew_locks_for`](super::ShareConsumerBuilder::renew_locks_for).
///
/// ```no_run
/// use gracchus::share::{ShareRecord, Verdict};
///
/// # async fn render(_: &ShareRecord) {}
/// async fn work(job: ShareRecord) -> gracchus::Result<()> {
///     tokio::select! {
///         () = render(&job) => {}
///         lost = job.lock().lost() => return Err(lost),
///     }
///     job.settle(Verdict::Accept).await
/// }
/// ```
#[must_use = "a record that is dropped is released, and comes again"]
pub struct ShareRecord {
    record: OwnedRecord,
    /// Settling takes it. A flag would make each move of the record stall on its padding.
    holding: Option<Arc<Holding>>,
}

impl ShareRecord {
    #[inline]
    pub(super) fn new(record: OwnedRecord, holding: Arc<Holding>) -> Self {
        Self { record, holding: Some(holding) }
    }

    fn holding(&self) -> &Holding {
        self.holding.as_ref().expect("settling consumes a record")
    }

    /// How often the group has delivered the record, counted from 1. At the group's
    /// `share.delivery.count.limit`, 5 by default, a release or a lost lock is the end of it.
    /// A count can repeat after a change of leader.
    pub fn delivery_count(&self) -> u32 {
        self.holding().delivery_count
    }

    /// The record's lock, which tells when it is lost.
    pub fn lock(&self) -> &RecordLock {
        &self.holding().lock
    }

    /// The record is done. The broker is told within milliseconds, and nobody waits for that.
    #[inline]
    pub fn accept(mut self) {
        self.mark_settled(Verdict::Accept, None);
    }

    /// Gives the record back, for any member to try again at once. This spends a delivery.
    #[inline]
    pub fn release(mut self) {
        self.mark_settled(Verdict::Release, None);
    }

    /// The record cannot be done, and is not to come again. The group may keep it as a dead letter.
    #[inline]
    pub fn reject(mut self) {
        self.mark_settled(Verdict::Reject, None);
    }

    /// Accepts, releases or rejects the record without delay, and gives the broker's answer to await.
    pub fn settle(mut self, verdict: Verdict) -> Confirmation {
        let receipt = Arc::default();
        self.mark_settled(verdict, Some(&receipt));
        Confirmation(receipt)
    }

    #[inline]
    fn mark_settled(&mut self, verdict: Verdict, receipt: Option<&Arc<Receipt>>) {
        if let Some(holding) = self.holding.take() {
            let (RecordLock { shared, lock }, offset) = (&holding.lock, self.offset());
            shared.lock().settle(lock, once(offset..offset + 1), verdict, receipt);
        }
    }
}

impl Drop for ShareRecord {
    #[inline]
    fn drop(&mut self) {
        if let Some(holding) = &self.holding {
            let (RecordLock { shared, lock }, offset) = (&holding.lock, self.offset());
            shared.lock().drop_unsettled(lock, once(offset..offset + 1));
        }
    }
}

impl Deref for ShareRecord {
    type Target = OwnedRecord;

    #[inline]
    fn deref(&self) -> &OwnedRecord {
        &self.record
    }
}

impl fmt::Debug for ShareRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShareRecord")
            .field("record", &self.record)
            .field("delivery_count", &self.delivery_count())
            .finish_non_exhaustive()
    }
}
