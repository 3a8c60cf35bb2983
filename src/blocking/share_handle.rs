//! Watching, steering and interrupting a share consumer from other threads.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::interrupt::Interrupt;
use super::runtime::Runtime;
use crate::Result;
use crate::health::Health;
use crate::share::{self, Confirmation};

/// Watches and steers a [`ShareConsumer`](super::ShareConsumer) from any thread. It is cheap to clone,
/// and dereferences to a [`share::ShareHandle`] for `stop_acquiring`, `metrics` and the like.
#[derive(Debug, Clone)]
pub struct ShareHandle {
    inner: share::ShareHandle,
    pub(super) interrupt: Arc<Interrupt>,
    pub(super) runtime: Runtime,
}

impl ShareHandle {
    pub(super) fn new(consumer: &share::ShareConsumer, runtime: &Runtime) -> Self {
        Self { inner: consumer.handle(), interrupt: Arc::default(), runtime: runtime.clone() }
    }

    /// Makes the call that is waiting for records fail with
    /// [`Interrupted`](crate::ErrorKind::Interrupted), or the next such call if none is waiting. The
    /// consumer can go on. A [`ShareProcessor`](super::ShareProcessor) takes it as the signal to stop.
    ///
    /// To end a loop of your own, [`stop_acquiring`](share::ShareHandle::stop_acquiring) is better,
    /// since the records that have been acquired are still handed out.
    pub fn interrupt(&self) {
        self.interrupt.raise();
    }

    /// See [`share::ShareHandle::health`].
    pub fn health(&self) -> Health {
        let _entered = self.runtime.enter();
        self.inner.health()
    }

    /// Waits for the broker's answer to a [`settle`](share::ShareRecord::settle).
    pub fn wait_for(&self, confirmation: Confirmation) -> Result<()> {
        self.runtime.call(confirmation)
    }

    /// Waits for [`share::ShareHandle::flush`].
    pub fn flush(&self) -> Result<()> {
        self.runtime.call(self.inner.flush())
    }

    /// The async handle inside.
    pub fn as_async(&self) -> &share::ShareHandle {
        &self.inner
    }

    /// Waits for records until it is interrupted. Gives `None` after the timeout.
    #[inline]
    pub(super) fn read<T: Send>(
        &self,
        read: impl Future<Output = Result<T>> + Send,
        timeout: Option<Duration>,
    ) -> Result<Option<T>> {
        self.runtime.call_eagerly(self.interrupt.or_else(read), timeout)
    }
}

impl Deref for ShareHandle {
    type Target = share::ShareHandle;

    fn deref(&self) -> &share::ShareHandle {
        &self.inner
    }
}
