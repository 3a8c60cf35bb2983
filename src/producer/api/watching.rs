//! Learning a send's outcome beside its owner, with no task to wait for it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Wake, Waker};

use super::delivery::{Delivery, Written};
use crate::Result;
use crate::runtime::lock;

impl Delivery {
    /// Has `report` called once, by whoever ends the send, outside the producer's lock. That does
    /// not count as the application having seen a failure, so a flush still reports it.
    pub(crate) fn on_outcome(&self, report: impl FnOnce(Result<Written>) + Send + 'static) {
        Arc::new(Watcher(Mutex::new(Some((self.twin(), report))))).wake();
    }
}

/// The batch keeps this alive as one of its wakers, until it ends.
struct Watcher<F>(Mutex<Option<(Delivery, F)>>);

impl<F: FnOnce(Result<Written>) + Send + 'static> Wake for Watcher<F> {
    fn wake(self: Arc<Self>) {
        let mut watched = lock(&self.0);
        let Some((delivery, _)) = &mut *watched else { return };
        let Poll::Ready(outcome) = delivery.poll_outcome(&Waker::from(self.clone())) else {
            return;
        };
        let Some((_, report)) = watched.take() else { return };
        drop(watched);
        // A panic here would leave the batch's other waiters unwoken, and end the sender's task.
        let _ = catch_unwind(AssertUnwindSafe(|| report(outcome)));
    }
}
