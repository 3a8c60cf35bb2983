//! One stream for all partitions.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::Stream;

use super::source::Source;
use super::{Claim, PendingRecord};
use crate::Result;
use crate::consumer::poll::Scope;

/// A consumer's records, each to be acknowledged. It comes from
/// [`Consumer::stream`](crate::Consumer::stream).
///
/// It passes over a partition that has `max_in_flight_per_partition` records out. An error is an
/// item, as it is from a poll, and the stream goes on after it. A [fatal](crate::Error::is_fatal)
/// one is every item from then on.
pub struct RecordStream {
    source: Source,
    _claim: Claim,
}

impl RecordStream {
    pub(super) fn new(claim: Claim) -> Self {
        Self { source: Source::new(claim.0.clone()), _claim: claim }
    }

    /// The next record, or `None` once the stream has ended. It is safe to cancel.
    pub async fn recv(&mut self) -> Result<Option<PendingRecord>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await.transpose()
    }
}

impl Stream for RecordStream {
    type Item = Result<PendingRecord>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.source.poll_record(cx, Scope::All, |_| false)
    }
}

impl fmt::Debug for RecordStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordStream").finish_non_exhaustive()
    }
}
