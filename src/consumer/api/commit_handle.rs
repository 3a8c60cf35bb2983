//! The caller's end of a commit.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::Result;
use crate::consumer::core::{CommitId, State};
use crate::consumer::shared::Shared;

/// A commit that has been queued. Await it for its result.
///
/// It is retried until the client's API timeout, whether or not it is awaited. Dropping or
/// cancelling it leaves it to finish in the background, and a failure then comes as
/// [`Event::CommitFailed`](crate::Event::CommitFailed). Dropping the consumer ends it, stored or
/// not.
///
/// ```no_run
/// # async fn example(consumer: gracchus::Consumer) -> gracchus::Result<()> {
/// consumer.commit(); // Goes on in the background.
/// consumer.commit().await?; // Waits until the group has stored it.
/// # Ok(()) }
/// ```
pub struct Commit {
    shared: Arc<Shared>,
    id: CommitId,
}

impl Commit {
    pub(super) fn new(shared: &Arc<Shared>, id: CommitId) -> Self {
        Self { shared: shared.clone(), id }
    }

    pub(super) fn queue(shared: &Arc<Shared>, commit: impl FnOnce(&mut State) -> CommitId) -> Self {
        Self::new(shared, commit(&mut shared.lock()))
    }
}

impl Future for Commit {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        self.shared.lock().poll_commit(self.id, cx.waker()).map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Commit {
    fn drop(&mut self) {
        self.shared.lock().abandon_commit(self.id);
    }
}

impl fmt::Debug for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Commit").finish_non_exhaustive()
    }
}
