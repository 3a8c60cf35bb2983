//! The caller's end of a commit.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use tokio::sync::oneshot;

use crate::consumer::state::Shared;
use crate::{Error, Result};

/// A commit that has been queued. Await it for its result.
///
/// It is retried until the client's API timeout, whether or not it is awaited. Dropping or
/// cancelling it leaves it to finish in the background, and a failure then comes as
/// [`Event::CommitFailed`](crate::Event::CommitFailed). Dropping the consumer ends it, stored or
/// not.
pub struct Commit {
    result: oneshot::Receiver<Result<()>>,
    consumer: Weak<Shared>,
}

impl Commit {
    pub(super) fn new(shared: &Arc<Shared>, result: oneshot::Receiver<Result<()>>) -> Self {
        Self { result, consumer: Arc::downgrade(shared) }
    }

    pub(super) fn refused(shared: &Arc<Shared>, error: Error) -> Self {
        let (reply, result) = oneshot::channel();
        let _ = reply.send(Err(error));
        Self::new(shared, result)
    }
}

impl Future for Commit {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let ended = |_| {
            Err(Error::task_ended("commit").with_advice("close a consumer to finish its commits"))
        };
        Pin::new(&mut self.result).poll(cx).map(|result| result.unwrap_or_else(ended))
    }
}

impl Drop for Commit {
    fn drop(&mut self) {
        self.result.close();
        if let Ok(Err(unheard)) = self.result.try_recv()
            && let Some(shared) = self.consumer.upgrade()
        {
            shared.report_unheard(unheard);
        }
    }
}

impl fmt::Debug for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Commit").finish_non_exhaustive()
    }
}
