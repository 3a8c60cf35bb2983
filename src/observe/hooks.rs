//! The application's code that is told what a client does.

use std::sync::Arc;

use super::{
    BatchEnded, BatchFetched, CommitEnded, ConnectionClosed, ConnectionFailed, ConnectionOpened,
    Rebalance, RequestEnded, Throttled,
};

/// Is told what a client, its consumers and its producers do. Write the methods that you need, and
/// give it to [`ClientBuilder::hooks`](crate::ClientBuilder::hooks).
///
/// A hook runs on the thread that did the work, which waits for it. So it should be quick and must
/// not block. Several threads may call it at once. The client holds none of its locks meanwhile, so
/// a hook may take a snapshot of the metrics. A hook's panic is caught, and the work goes on.
///
/// ```no_run
/// use gracchus::observe::{Hooks, Throttled};
///
/// struct WarnOfQuotas;
///
/// impl Hooks for WarnOfQuotas {
///     fn on_throttled(&self, event: &Throttled) {
///         eprintln!("{} asks for {:?} of quiet", event.connection().address(), event.throttle_time());
///     }
/// }
///
/// # async fn example() -> gracchus::Result<()> {
/// let client = gracchus::Client::builder("localhost:9092").hooks(WarnOfQuotas).connect().await?;
/// # Ok(()) }
/// ```
#[allow(unused_variables)]
pub trait Hooks: Send + Sync + 'static {
    /// A connection is open.
    fn on_connection_opened(&self, event: &ConnectionOpened) {}

    /// An attempt to open a connection has failed.
    fn on_connection_failed(&self, event: &ConnectionFailed) {}

    /// A connection that was open has ended.
    fn on_connection_closed(&self, event: &ConnectionClosed) {}

    /// A request has been answered, or has failed.
    fn on_request_ended(&self, event: &RequestEnded) {}

    /// A broker has asked for a pause.
    fn on_throttled(&self, event: &Throttled) {}

    /// A producer's batch has been written, or has failed for good.
    fn on_batch_ended(&self, event: &BatchEnded) {}

    /// A consumer has fetched and decoded some records.
    fn on_batch_fetched(&self, event: &BatchFetched) {}

    /// A consumer's request to commit has been confirmed, or has failed.
    fn on_commit_ended(&self, event: &CommitEnded) {}

    /// A group member has been given partitions, has given some up, or has lost them.
    fn on_rebalance(&self, event: &Rebalance) {}
}

/// Lets the application keep a handle on hooks that it has given away.
impl<H: Hooks + ?Sized> Hooks for Arc<H> {
    fn on_connection_opened(&self, event: &ConnectionOpened) {
        (**self).on_connection_opened(event);
    }

    fn on_connection_failed(&self, event: &ConnectionFailed) {
        (**self).on_connection_failed(event);
    }

    fn on_connection_closed(&self, event: &ConnectionClosed) {
        (**self).on_connection_closed(event);
    }

    fn on_request_ended(&self, event: &RequestEnded) {
        (**self).on_request_ended(event);
    }

    fn on_throttled(&self, event: &Throttled) {
        (**self).on_throttled(event);
    }

    fn on_batch_ended(&self, event: &BatchEnded) {
        (**self).on_batch_ended(event);
    }

    fn on_batch_fetched(&self, event: &BatchFetched) {
        (**self).on_batch_fetched(event);
    }

    fn on_commit_ended(&self, event: &CommitEnded) {
        (**self).on_commit_ended(event);
    }

    fn on_rebalance(&self, event: &Rebalance) {
        (**self).on_rebalance(event);
    }
}
