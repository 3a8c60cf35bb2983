//! Waiting for records.

use std::time::Duration;

use super::consumer::Consumer;
use crate::{Batch, Error, Event, OwnedRecord, Result};

/// Reading. Each of these calls marks the records before it as processed, and can be
/// [interrupted](super::ConsumerHandle::interrupt). No record is lost when one is interrupted or
/// times out. With a timeout of zero, a call gives what is at hand.
impl Consumer {
    /// Waits for records or another [`Event`]. See [`crate::Consumer::poll`].
    pub fn poll(&mut self) -> Result<Event> {
        self.handle.read(self.inner.poll())
    }

    /// Like [`poll`](Self::poll), but gives `None` after `timeout`.
    pub fn poll_timeout(&mut self, timeout: Duration) -> Result<Option<Event>> {
        self.handle.read_timeout(self.inner.poll(), timeout)
    }

    /// Waits for records, and gives `None` only at the end of a bounded read. See
    /// [`crate::Consumer::next_batch`].
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.handle.read(self.inner.next_batch())
    }

    /// Like [`next_batch`](Self::next_batch), with at most `limit` records.
    pub fn next_batch_up_to(&mut self, limit: usize) -> Result<Option<Batch>> {
        self.handle.read(self.inner.next_batch_up_to(limit))
    }

    /// Like [`next_batch`](Self::next_batch), for at most `timeout`.
    pub fn next_batch_timeout(&mut self, timeout: Duration) -> Result<Next<Batch>> {
        self.handle.read_timeout(self.inner.next_batch(), timeout).map(Next::of)
    }

    /// Like [`next_batch`](Self::next_batch), for one record.
    #[inline]
    pub fn recv(&mut self) -> Result<Option<OwnedRecord>> {
        self.handle.read(self.inner.recv())
    }

    /// Like [`recv`](Self::recv), for at most `timeout`.
    #[inline]
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Next<OwnedRecord>> {
        self.handle.read_timeout(self.inner.recv(), timeout).map(Next::of)
    }

    /// Calls [`recv`](Self::recv) for each item.
    pub fn iter(&mut self) -> Iter<'_> {
        Iter { consumer: self, has_failed: false }
    }
}

/// How a read with a timeout has ended.
///
/// ```no_run
/// use std::time::Duration;
/// use gracchus::blocking::Next;
///
/// # fn example(mut consumer: gracchus::blocking::Consumer) -> gracchus::Result<()> {
/// loop {
///     match consumer.recv_timeout(Duration::from_secs(1))? {
///         Next::Ready(record) => println!("{}", record.offset()),
///         Next::TimedOut => println!("nothing new"),
///         Next::End => break,
///     }
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "the records in it count as processed at the next call"]
pub enum Next<T> {
    /// The next record or batch.
    Ready(T),
    /// Nothing came in time.
    TimedOut,
    /// A bounded read has reached its [stop](crate::ConsumerBuilder::stop), or a share consumer has
    /// [stopped acquiring](crate::share::ShareHandle::stop_acquiring).
    End,
}

impl<T> Next<T> {
    /// The record or batch, if there is one.
    pub fn ready(self) -> Option<T> {
        if let Self::Ready(item) = self { Some(item) } else { None }
    }

    pub(super) fn of(in_time: Option<Option<T>>) -> Self {
        in_time.map_or(Self::TimedOut, |item| item.map_or(Self::End, Self::Ready))
    }
}

/// A consumer's records. It comes from [`Consumer::iter`], and ends at the end of a bounded read or
/// after an error that [is fatal](Error::is_fatal). It goes on after any other error.
///
/// Taking a record marks those before it as processed, so handle each before taking the next.
#[derive(Debug)]
#[must_use = "no record is read until it is iterated"]
pub struct Iter<'a> {
    consumer: &'a mut Consumer,
    has_failed: bool,
}

impl Iterator for Iter<'_> {
    type Item = Result<OwnedRecord>;

    #[inline]
    fn next(&mut self) -> Option<Result<OwnedRecord>> {
        if self.has_failed {
            return None;
        }
        let next = self.consumer.recv();
        self.has_failed = next.as_ref().is_err_and(Error::is_fatal);
        next.transpose()
    }
}

impl<'a> IntoIterator for &'a mut Consumer {
    type Item = Result<OwnedRecord>;
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}
