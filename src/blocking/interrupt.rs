//! Ending a wait for records from another thread.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use futures_util::task::AtomicWaker;

use crate::{Error, ErrorKind, Result};

/// It stays raised until one wait has ended because of it.
#[derive(Debug, Default)]
pub struct Interrupt {
    is_raised: AtomicBool,
    waiter: AtomicWaker,
}

impl Interrupt {
    pub fn raise(&self) {
        self.is_raised.store(true, Ordering::Release);
        self.waiter.wake();
    }

    pub async fn raised(&self) {
        poll_fn(|cx| self.poll_raised(cx)).await;
    }

    /// Cancels `read`, which must be safe to cancel. The interrupt is looked at first, or a backlog
    /// would hide it.
    #[inline]
    pub async fn or_else<T>(&self, read: impl Future<Output = Result<T>>) -> Result<T> {
        let mut read = pin!(read);
        let interrupted = || Err(Error::new(ErrorKind::Interrupted, "the poll was interrupted"));
        poll_fn(|cx| {
            if self.take() {
                return Poll::Ready(interrupted());
            }
            match read.as_mut().poll(cx) {
                Poll::Pending => self.poll_raised(cx).map(|()| interrupted()),
                ready => ready,
            }
        })
        .await
    }

    fn poll_raised(&self, cx: &mut Context<'_>) -> Poll<()> {
        self.waiter.register(cx.waker());
        if self.take() { Poll::Ready(()) } else { Poll::Pending }
    }

    #[inline]
    fn take(&self) -> bool {
        self.is_raised.load(Ordering::Acquire) && self.is_raised.swap(false, Ordering::AcqRel)
    }
}
