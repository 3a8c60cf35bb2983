//! Watching, steering and interrupting a consumer from other threads.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::interrupt::Interrupt;
use super::runtime::{Runtime, without_timeout};
use crate::Result;
use crate::health::Health;

/// Watches and steers a [`Consumer`](super::Consumer) from any thread, while another reads it. It is
/// cheap to clone, and dereferences to a [`crate::ConsumerHandle`] for `pause`, `seek` and the like.
///
/// ```no_run
/// use gracchus::ErrorKind;
///
/// # fn wait_for_ctrl_c() {}
/// # fn example(mut consumer: gracchus::blocking::Consumer) -> gracchus::Result<()> {
/// let handle = consumer.handle();
/// std::thread::spawn(move || {
///     wait_for_ctrl_c();
///     handle.interrupt();
/// });
/// for record in consumer.iter() {
///     match record {
///         Err(error) if error.kind() == ErrorKind::Interrupted => break,
///         record => println!("{}", record?.offset()),
///     }
/// }
/// consumer.close()
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct ConsumerHandle {
    inner: crate::ConsumerHandle,
    pub(super) interrupt: Arc<Interrupt>,
    pub(super) runtime: Runtime,
}

impl ConsumerHandle {
    pub(super) fn new(consumer: &crate::Consumer, runtime: &Runtime) -> Self {
        Self { inner: consumer.handle(), interrupt: Arc::default(), runtime: runtime.clone() }
    }

    /// Makes the call that is waiting for records fail with
    /// [`Interrupted`](crate::ErrorKind::Interrupted), or the next such call if none is waiting. No
    /// record is lost, and the consumer can go on. Other calls, such as a commit, are not affected.
    ///
    /// A [`Processor`](super::Processor) takes it as the signal to stop.
    pub fn interrupt(&self) {
        self.interrupt.raise();
    }

    /// See [`crate::Consumer::health`].
    pub fn health(&self) -> Health {
        let _entered = self.runtime.enter();
        self.inner.health()
    }

    /// Commits what is finished, and waits until the group has stored it. See
    /// [`crate::ConsumerHandle::commit`].
    pub fn commit(&self) -> Result<()> {
        self.runtime.call(async { self.inner.commit().await })
    }

    /// The async handle inside.
    pub fn as_async(&self) -> &crate::ConsumerHandle {
        &self.inner
    }

    /// Waits for records until it is interrupted.
    #[inline]
    pub(super) fn read<T: Send>(&self, read: impl Future<Output = Result<T>> + Send) -> Result<T> {
        self.runtime.call_eagerly(self.interrupt.or_else(read), None).map(without_timeout)
    }

    #[inline]
    pub(super) fn read_timeout<T: Send>(
        &self,
        read: impl Future<Output = Result<T>> + Send,
        timeout: Duration,
    ) -> Result<Option<T>> {
        self.runtime.call_eagerly(self.interrupt.or_else(read), Some(timeout))
    }
}

impl Deref for ConsumerHandle {
    type Target = crate::ConsumerHandle;

    fn deref(&self) -> &crate::ConsumerHandle {
        &self.inner
    }
}
