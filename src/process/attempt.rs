//! What a handler is given.

use std::error::Error;
use std::fmt;
use std::future::pending;
use std::ops::Deref;
use std::sync::Arc;

use super::failure::Failure;
use super::postponement::Postponement;
use crate::share::{RecordLock, ShareBatch, ShareHandle};
use crate::{Deserializer, OwnedRecord, PendingRecord, Revocation};

/// One try at handling one record. It reads as an [`OwnedRecord`].
///
/// A test of a handler can make one from a record, with `into`.
///
/// ```
/// use gracchus::process::{Attempt, Failure};
///
/// # async fn render(_: &[u8]) -> std::io::Result<()> { Ok(()) }
/// async fn handle(record: Attempt) -> Result<(), Failure> {
///     let scene = record.value().ok_or_else(|| Failure::permanent("the record has no value"))?;
///     tokio::select! {
///         rendered = render(scene) => Ok(rendered?),
///         revoked = record.revoked() => Err(revoked),
///     }
/// }
/// ```
#[derive(Clone)]
pub struct Attempt {
    record: OwnedRecord,
    number: u32,
    source: Source,
    postponement: Postponement,
}

#[derive(Clone)]
enum Source {
    Test,
    Partition(Revocation),
    ShareGroup(Arc<Delivery>),
}

/// What the records of one batch from a share group have in common.
pub(super) struct Delivery {
    pub consumer: ShareHandle,
    lock: RecordLock,
    count: u32,
}

impl Delivery {
    pub fn of(batch: &ShareBatch, consumer: ShareHandle) -> Self {
        Self { consumer, lock: batch.lock().clone(), count: batch.delivery_count() }
    }

    pub fn is_revoked(&self) -> bool {
        self.lock.is_lost() || self.consumer.is_stopping()
    }

    pub async fn revoked(&self) {
        tokio::select! {
            biased;
            _ = self.lock.lost() => {}
            () = self.consumer.stopping() => {}
        }
    }
}

impl Attempt {
    pub(super) fn new(record: &PendingRecord, number: u32, postponement: Postponement) -> Self {
        let source = Source::Partition(record.revocation());
        Self { record: OwnedRecord::clone(record), number, source, postponement }
    }

    pub(super) fn of_share(
        record: &OwnedRecord,
        number: u32,
        delivery: Arc<Delivery>,
        postponement: Postponement,
    ) -> Self {
        Self { record: record.clone(), number, source: Source::ShareGroup(delivery), postponement }
    }

    /// Which try this is, counted from 1. The count starts again when the record is delivered again.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// How often a share group has delivered the record, counted from 1. Retries do not raise it.
    /// Other consumers keep no such count.
    pub fn delivery_count(&self) -> Option<u32> {
        if let Source::ShareGroup(delivery) = &self.source { Some(delivery.count) } else { None }
    }

    /// The record, to keep.
    pub fn into_record(self) -> OwnedRecord {
        self.record
    }

    /// Parses the record. One that does not parse never will, so that failure is
    /// [permanent](Failure::permanent).
    ///
    /// A parser's error may quote from the record, so it is not logged. It goes into the dead letter,
    /// and is the [cause](Failure::cause) of the failure.
    ///
    /// If the deserializer is only [missing](Deserializer::missing) something, such as a schema, the
    /// failure is not permanent, and this try does not count, whatever the handler returns. The run
    /// fetches what is missing, and calls the handler again. So parse first, and pass a failure on.
    pub fn parse<D>(&self, mut deserializer: D) -> Result<D::Output, Failure>
    where
        D: Deserializer<Error: Into<Box<dyn Error + Send + Sync>>>,
    {
        deserializer.deserialize(&self.record).map_err(|error| match deserializer.missing(&error) {
            Some(missing) => {
                self.postponement.ask_for(missing);
                Failure::from(error)
            }
            None => Failure::of_parser(error),
        })
    }

    /// Whether the record's partition is being taken back, its lock in a share group is lost, or the
    /// run is stopping.
    ///
    /// The handler may still finish, and is waited for. If it returns an error instead, the record
    /// is left to its next owner, and is neither retried here nor made a dead letter.
    pub fn is_revoked(&self) -> bool {
        match &self.source {
            Source::Partition(revocation) => revocation.is_revoked(),
            Source::ShareGroup(delivery) => delivery.is_revoked(),
            Source::Test => false,
        }
    }

    /// Waits until the record [is revoked](Self::is_revoked), and gives the error to return in
    /// order to leave it unfinished. It is safe to cancel.
    pub async fn revoked(&self) -> Failure {
        match &self.source {
            Source::Partition(revocation) => revocation.revoked().await,
            // Boxed, so that other consumers' handlers do not carry the room for it.
            Source::ShareGroup(delivery) => Box::pin(delivery.revoked()).await,
            Source::Test => pending().await,
        }
        Failure::from("the record was revoked")
    }
}

/// A first try, which is never revoked.
impl From<OwnedRecord> for Attempt {
    fn from(record: OwnedRecord) -> Self {
        Self { record, number: 1, source: Source::Test, postponement: Postponement::default() }
    }
}

impl Deref for Attempt {
    type Target = OwnedRecord;

    fn deref(&self) -> &OwnedRecord {
        &self.record
    }
}

impl fmt::Debug for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attempt")
            .field("record", &self.record)
            .field("number", &self.number)
            .finish_non_exhaustive()
    }
}
