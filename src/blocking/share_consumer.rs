//! A member of a share group whose calls block.

use std::ops::Deref;
use std::time::Duration;
use std::{fmt, iter};

use super::reading::Next;
use super::runtime::Runtime;
use super::share_handle::ShareHandle;
use crate::health::Health;
use crate::share::{self, Confirmation, ShareBatch, ShareRecord};
use crate::{Error, Result};

const IS_THERE: &str = "only a call that consumes the consumer takes it";

/// A member of a share group. It comes from [`Client::share_consumer`](super::Client::share_consumer),
/// and dereferences to a [`share::ShareConsumer`].
///
/// Its records can be settled on any thread, and the client's thread renews their locks. Dropping it
/// waits as [`close`](Self::close) does, so that a program may end without losing what it has settled.
///
/// ```no_run
/// # fn render(_: &gracchus::OwnedRecord) -> std::io::Result<()> { Ok(()) }
/// # fn example(client: gracchus::blocking::Client) -> gracchus::Result<()> {
/// let mut jobs = client.share_consumer("renderers", |jobs| jobs.subscribe(["jobs"]))?;
/// while let Some(job) = jobs.recv()? {
///     match render(&job) {
///         Ok(()) => job.accept(),
///         Err(_) => job.release(),
///     }
/// }
/// jobs.close()
/// # }
/// ```
pub struct ShareConsumer {
    inner: Option<share::ShareConsumer>,
    handle: ShareHandle,
}

/// Reading. Each of these calls can be [interrupted](ShareHandle::interrupt). A record that is acquired
/// for a call that has timed out or was interrupted stays locked, and goes to the next call.
impl ShareConsumer {
    /// Waits for a record, and gives `None` after
    /// [`stop_acquiring`](share::ShareHandle::stop_acquiring). See [`share::ShareConsumer::recv`].
    #[inline]
    pub fn recv(&mut self) -> Result<Option<ShareRecord>> {
        let (inner, handle) = self.parts();
        handle.read(inner.recv(), None).map(Option::flatten)
    }

    /// Like [`recv`](Self::recv), for at most `timeout`.
    #[inline]
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Next<ShareRecord>> {
        let (inner, handle) = self.parts();
        handle.read(inner.recv(), Some(timeout)).map(Next::of)
    }

    /// Waits for [`share::ShareConsumer::next_batch`].
    pub fn next_batch(&mut self) -> Result<Option<ShareBatch>> {
        let (inner, handle) = self.parts();
        handle.read(inner.next_batch(), None).map(Option::flatten)
    }

    /// Waits for [`share::ShareConsumer::next_batch_of`].
    pub fn next_batch_of(&mut self, at_most: usize) -> Result<Option<ShareBatch>> {
        let (inner, handle) = self.parts();
        handle.read(inner.next_batch_of(at_most), None).map(Option::flatten)
    }

    /// Like [`next_batch`](Self::next_batch), for at most `timeout`.
    pub fn next_batch_timeout(&mut self, timeout: Duration) -> Result<Next<ShareBatch>> {
        let (inner, handle) = self.parts();
        handle.read(inner.next_batch(), Some(timeout)).map(Next::of)
    }

    /// See [`share::ShareConsumer::try_next_batch`].
    pub fn try_next_batch(&mut self) -> Result<Option<ShareBatch>> {
        let (inner, handle) = self.parts();
        let _runtime = handle.runtime.enter();
        inner.try_next_batch()
    }

    /// Calls [`recv`](Self::recv) for each item. It also ends after an error that
    /// [is fatal](Error::is_fatal), and goes on after any other.
    pub fn iter(&mut self) -> impl Iterator<Item = Result<ShareRecord>> {
        let mut has_failed = false;
        iter::from_fn(move || {
            let next = if has_failed { return None } else { self.recv() };
            has_failed = next.as_ref().is_err_and(Error::is_fatal);
            next.transpose()
        })
    }
}

impl ShareConsumer {
    pub(super) fn new(inner: share::ShareConsumer, runtime: &Runtime) -> Self {
        Self { handle: ShareHandle::new(&inner, runtime), inner: Some(inner) }
    }

    /// A handle for other threads, which can also interrupt a call for records.
    pub fn handle(&self) -> ShareHandle {
        self.handle.clone()
    }

    /// See [`share::ShareHandle::health`].
    pub fn health(&self) -> Health {
        self.handle.health()
    }

    /// See [`ShareHandle::wait_for`].
    pub fn wait_for(&self, confirmation: Confirmation) -> Result<()> {
        self.handle.wait_for(confirmation)
    }

    /// See [`ShareHandle::flush`].
    pub fn flush(&self) -> Result<()> {
        self.handle.flush()
    }

    /// Sends what is settled, releases the rest, and leaves the group. See
    /// [`share::ShareConsumer::close`].
    pub fn close(mut self) -> Result<()> {
        self.close_once()
    }

    /// The async consumer inside.
    pub fn as_async(&self) -> &share::ShareConsumer {
        self.inner.as_ref().expect(IS_THERE)
    }

    /// The async consumer inside, to keep. It goes on running on the client's thread.
    pub fn into_async(mut self) -> share::ShareConsumer {
        self.inner.take().expect(IS_THERE)
    }

    #[inline]
    fn parts(&mut self) -> (&mut share::ShareConsumer, &ShareHandle) {
        (self.inner.as_mut().expect(IS_THERE), &self.handle)
    }

    fn close_once(&mut self) -> Result<()> {
        self.inner.take().map_or(Ok(()), |inner| self.handle.runtime.call(inner.close()))
    }
}

impl Drop for ShareConsumer {
    fn drop(&mut self) {
        // A failed acknowledgement has been logged. Where no call may wait, it closes in the background.
        let _ = self.close_once();
    }
}

impl Deref for ShareConsumer {
    type Target = share::ShareConsumer;

    fn deref(&self) -> &share::ShareConsumer {
        self.as_async()
    }
}

impl fmt::Debug for ShareConsumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_async().fmt(f)
    }
}
