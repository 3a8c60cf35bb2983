//! What a handler is given.

use std::error::Error;
use std::fmt;
use std::future::pending;
use std::ops::Deref;

use super::failure::Failure;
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
    revocation: Option<Revocation>,
}

impl Attempt {
    pub(super) fn new(record: &PendingRecord, number: u32) -> Self {
        Self { record: OwnedRecord::clone(record), number, revocation: Some(record.revocation()) }
    }

    /// Which try this is, counted from 1. The count starts again when the record is delivered again.
    pub fn number(&self) -> u32 {
        self.number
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
    pub fn parse<D>(&self, mut deserializer: D) -> Result<D::Output, Failure>
    where
        D: Deserializer<Error: Into<Box<dyn Error + Send + Sync>>>,
    {
        deserializer.deserialize(&self.record).map_err(Failure::of_parser)
    }

    /// Whether the record's partition is being taken back, or the run is stopping.
    ///
    /// The handler may still finish, and is waited for. If it returns an error instead, the record
    /// is left to the partition's next owner, and is neither retried here nor made a dead letter.
    pub fn is_revoked(&self) -> bool {
        self.revocation.as_ref().is_some_and(Revocation::is_revoked)
    }

    /// Waits until the record [is revoked](Self::is_revoked), and gives the error to return in
    /// order to leave it unfinished. It is safe to cancel.
    pub async fn revoked(&self) -> Failure {
        match &self.revocation {
            Some(revocation) => revocation.revoked().await,
            None => pending().await,
        }
        Failure::from("the record was revoked")
    }
}

/// A first try, which is never revoked.
impl From<OwnedRecord> for Attempt {
    fn from(record: OwnedRecord) -> Self {
        Self { record, number: 1, revocation: None }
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
