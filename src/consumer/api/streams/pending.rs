//! A record that waits to be acknowledged.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::OwnedRecord;
use crate::consumer::core::InFlight;
use crate::consumer::shared::Shared;

/// A record from a stream, which counts as processed only once it is [acknowledged](Self::ack).
/// It reads as an [`OwnedRecord`], and counts against the memory budget while it lives.
///
/// Dropping it unacknowledged holds its partition's commits back at its offset until a seek or a
/// new assignment, so it is delivered again after a restart. The stream reports that as an error
/// of kind [`Unacknowledged`](crate::ErrorKind::Unacknowledged).
#[must_use = "a record that is not acknowledged holds its partition's commits back"]
pub struct PendingRecord {
    in_flight: InFlight,
    shared: Arc<Shared>,
    is_acknowledged: bool,
}

impl PendingRecord {
    pub(super) fn new(in_flight: InFlight, shared: &Arc<Shared>) -> Self {
        Self { in_flight, shared: shared.clone(), is_acknowledged: false }
    }

    /// Marks the record as finished. Its offset is committed once all before it are finished too.
    ///
    /// Gives `false` if it is too late for that: the partition has been sought since, or its last
    /// commit before a revocation or `close` has been made. The record may then be delivered again.
    pub fn ack(mut self) -> bool {
        self.is_acknowledged = true;
        self.shared.lock().acknowledge(&self.in_flight)
    }
}

impl Drop for PendingRecord {
    fn drop(&mut self) {
        if !self.is_acknowledged {
            self.shared.lock().drop_unacknowledged(&self.in_flight);
        }
    }
}

impl Deref for PendingRecord {
    type Target = OwnedRecord;

    fn deref(&self) -> &OwnedRecord {
        &self.in_flight.record
    }
}

impl fmt::Debug for PendingRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.in_flight.record.fmt(f)
    }
}
