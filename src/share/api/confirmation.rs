//! Learning whether an acknowledgement took effect.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::Result;
use crate::share::core::Receipt;

/// The broker's answer to an acknowledgement, from [`ShareRecord::settle`](super::ShareRecord::settle).
/// The acknowledgement is sent whether or not this is awaited.
///
/// After `Ok`, a record that was accepted or rejected does not come again. An error of kind
/// [`LockLost`](crate::ErrorKind::LockLost) says that the acknowledgement was too late, and that the
/// record may come again. If the answer was lost or the leader has changed, the error says that it
/// [may have been written](crate::Error::may_be_written).
#[must_use = "to settle a record without waiting, call accept, release or reject"]
pub struct Confirmation(pub(super) Arc<Receipt>);

impl Future for Confirmation {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        self.0.poll(cx.waker())
    }
}

impl fmt::Debug for Confirmation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Confirmation").finish_non_exhaustive()
    }
}
