//! Records that have been through a deserializer.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::{Stream, StreamExt};

use super::confirmation::Confirmation;
use super::consumer::ShareConsumer;
use super::record::ShareRecord;
use crate::share::core::Verdict;
use crate::{Deserializer, Result};

impl ShareConsumer {
    /// Parses each record. One that fails is an item that carries its error, and is yours to settle
    /// like any other.
    ///
    /// ```no_run
    /// use gracchus::OwnedRecord;
    ///
    /// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
    /// let as_text = |job: &OwnedRecord| String::from_utf8(job.value().unwrap_or_default().into());
    /// let mut jobs = client.share_consumer("renderers").subscribe(["jobs"])?.deserialize(as_text);
    /// while let Some(job) = jobs.recv().await? {
    ///     match job.parsed() {
    ///         Ok(scene) => {
    ///             println!("rendering {scene}");
    ///             job.accept();
    ///         }
    ///         Err(_) => job.reject(),
    ///     }
    /// }
    /// jobs.close().await
    /// # }
    /// ```
    pub fn deserialize<D: Deserializer>(self, deserializer: D) -> TypedShareConsumer<D> {
        TypedShareConsumer { consumer: self, deserializer }
    }
}

/// A share consumer that gives [`TypedShareRecord`]s, and is a [`Stream`] of them. It comes from
/// [`ShareConsumer::deserialize`]. Its errors are the consumer's, never the deserializer's.
pub struct TypedShareConsumer<D> {
    consumer: ShareConsumer,
    deserializer: D,
}

impl<D> TypedShareConsumer<D> {
    /// The consumer underneath, for its handle, its health or a flush.
    pub fn get_ref(&self) -> &ShareConsumer {
        &self.consumer
    }

    /// Goes back to records that are not parsed. None is lost.
    pub fn into_inner(self) -> ShareConsumer {
        self.consumer
    }

    /// See [`ShareConsumer::close`].
    pub async fn close(self) -> Result<()> {
        self.consumer.close().await
    }
}

impl<D: Deserializer> TypedShareConsumer<D> {
    /// See [`ShareConsumer::recv`].
    pub async fn recv(&mut self) -> Result<Option<TypedShareRecord<D::Output, D::Error>>> {
        Ok(self.consumer.recv().await?.map(|record| self.parse(record)))
    }

    fn parse(&mut self, record: ShareRecord) -> TypedShareRecord<D::Output, D::Error> {
        TypedShareRecord { parsed: self.deserializer.deserialize(&record), record }
    }
}

// The deserializer is never pinned.
impl<D> Unpin for TypedShareConsumer<D> {}

impl<D: Deserializer> Stream for TypedShareConsumer<D> {
    type Item = Result<TypedShareRecord<D::Output, D::Error>>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.consumer.poll_next_unpin(cx).map_ok(|record| self.parse(record))
    }
}

impl<D> fmt::Debug for TypedShareConsumer<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TypedShareConsumer").field(&self.consumer).finish()
    }
}

/// A locked record and what the deserializer made of it. Whether it parsed or not, it is released
/// if it is dropped unsettled.
#[must_use = "a record that is dropped is released, and comes again"]
pub struct TypedShareRecord<T, E> {
    parsed: Result<T, E>,
    record: ShareRecord,
}

impl<T, E> TypedShareRecord<T, E> {
    /// The value, or why there is none.
    pub fn parsed(&self) -> Result<&T, &E> {
        self.parsed.as_ref()
    }

    /// The record itself, with its bytes, its delivery count and its lock.
    pub fn record(&self) -> &ShareRecord {
        &self.record
    }

    /// The value or its error, and the record to settle once that has been dealt with.
    pub fn into_parts(self) -> (Result<T, E>, ShareRecord) {
        (self.parsed, self.record)
    }

    /// See [`ShareRecord::accept`].
    pub fn accept(self) {
        self.record.accept();
    }

    /// See [`ShareRecord::release`].
    pub fn release(self) {
        self.record.release();
    }

    /// See [`ShareRecord::reject`].
    pub fn reject(self) {
        self.record.reject();
    }

    /// See [`ShareRecord::settle`].
    pub fn settle(self, verdict: Verdict) -> Confirmation {
        self.record.settle(verdict)
    }
}

/// The value stays out, as it may be anyone's data.
impl<T, E> fmt::Debug for TypedShareRecord<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TypedShareRecord")
            .field("record", &self.record)
            .field("is_parsed", &self.parsed.is_ok())
            .finish()
    }
}
