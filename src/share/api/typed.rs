//! Records that have been through a deserializer.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{Stream, StreamExt};

use super::confirmation::Confirmation;
use super::consumer::ShareConsumer;
use super::record::ShareRecord;
use crate::missing::Waiting;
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
        TypedShareConsumer { held: None, consumer: self, deserializer, waiting: Waiting::default() }
    }
}

/// A share consumer that gives [`TypedShareRecord`]s, and is a [`Stream`] of them. It comes from
/// [`ShareConsumer::deserialize`]. Its errors never say that a record is bad.
///
/// While the deserializer is [missing](Deserializer::missing) something, it gives no records, and
/// keeps the locks that it has.
pub struct TypedShareConsumer<D> {
    /// The record that waits. Releasing it would spend one of its deliveries.
    held: Option<ShareRecord>,
    consumer: ShareConsumer,
    deserializer: D,
    waiting: Waiting,
}

impl<D> TypedShareConsumer<D> {
    /// The consumer underneath, for its handle, its health or a flush.
    pub fn get_ref(&self) -> &ShareConsumer {
        &self.consumer
    }

    /// Goes back to records that are not parsed. None is lost.
    pub fn into_inner(self) -> ShareConsumer {
        self.held.into_iter().for_each(ShareRecord::release);
        self.consumer
    }

    /// See [`ShareConsumer::close`].
    pub async fn close(self) -> Result<()> {
        self.into_inner().close().await
    }
}

impl<D: Deserializer> TypedShareConsumer<D> {
    /// See [`ShareConsumer::recv`].
    pub async fn recv(&mut self) -> Result<Option<TypedShareRecord<D::Output, D::Error>>> {
        loop {
            poll_fn(|cx| self.waiting.poll(cx)).await?;
            let record = match self.take_held() {
                Some(record) => Some(record),
                None => self.consumer.recv().await?,
            };
            let Some(record) = record else { return Ok(None) };
            if let Some(parsed) = self.parse(record) {
                return Ok(Some(parsed));
            }
        }
    }

    fn take_held(&mut self) -> Option<ShareRecord> {
        self.held.take().filter(|record| !record.lock().is_lost())
    }

    /// Gives `None` if the record has to wait.
    fn parse(&mut self, record: ShareRecord) -> Option<TypedShareRecord<D::Output, D::Error>> {
        let parsed = self.deserializer.deserialize(&record);
        let missing = parsed.as_ref().err().and_then(|error| self.deserializer.missing(error));
        let Some(wait) = self.waiting.needed(missing, &record) else {
            return Some(TypedShareRecord { parsed, record });
        };
        let consumer = self.consumer.handle();
        if consumer.is_stopping() {
            record.release();
        } else {
            self.held = Some(record);
            self.waiting.begin(async move { consumer.wait_for(wait).await });
        }
        None
    }
}

// The deserializer is never pinned.
impl<D> Unpin for TypedShareConsumer<D> {}

impl<D: Deserializer> Stream for TypedShareConsumer<D> {
    type Item = Result<TypedShareRecord<D::Output, D::Error>>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            ready!(self.waiting.poll(cx))?;
            let record = match self.take_held() {
                Some(record) => Some(record),
                None => ready!(self.consumer.poll_next_unpin(cx)?),
            };
            let Some(record) = record else { return Poll::Ready(None) };
            if let Some(parsed) = self.parse(record) {
                return Poll::Ready(Some(Ok(parsed)));
            }
        }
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
