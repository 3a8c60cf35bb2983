//! The consumer: a handle for the application, and the tasks that work for it.

mod assignment;
mod batch;
mod bounds;
mod builder;
mod checkpoint;
mod commits;
mod decoding;
mod discovery;
mod event;
mod fetch;
mod group;
mod inbox;
mod loader;
mod loan;
mod metrics;
mod pattern;
mod poll;
mod positions;
mod record;
mod seek;
mod shard;
mod start;
mod state;
mod streams;
mod subscription_state;

use std::fmt;
use std::sync::Arc;

pub use batch::{Batch, Records};
pub use bounds::{Progress, Stop};
use builder::Config;
pub use builder::{ConsumerBuilder, Isolation};
pub use checkpoint::Checkpoint;
pub use commits::Commit;
use commits::Commits;
pub use event::{Event, OffsetReset, ResetCause};
pub use group::{GroupMember, GroupProtocol};
pub use metrics::ConsumerMetrics;
pub use record::{Header, Headers, OwnedRecord, Record, TimestampType};
pub use start::{OffsetResetStrategy, Start};
use state::Shared;
pub use streams::{
    Deserializer, PartitionStream, PartitionStreams, PendingRecord, RecordStream, TypedRecord,
    TypedStream,
};
#[cfg(feature = "json")]
pub use streams::{Json, JsonError};
pub use subscription_state::{
    FetchState, SubscriptionState, SubscriptionType, TopicPartitionState,
};
use tokio::time::{Instant, timeout, timeout_at};

use crate::Result;
use crate::cluster::Cluster;
use crate::runtime::{Task, now};

/// Reads records from a set of partitions. It comes from
/// [`Client::consumer`](crate::Client::consumer).
///
/// It fetches ahead in the background, within its memory budget. Calls that need no network are
/// synchronous.
///
/// End it with [`close`](Self::close). Dropping it returns at once and commits nothing new, so
/// an error path never commits records that were not handled. Nor does it leave the group, which
/// then waits out the session timeout.
pub struct Consumer {
    shared: Arc<Shared>,
    reader: poll::Reader,
    tasks: Vec<Task>,
}

impl Consumer {
    fn start(cluster: Arc<Cluster>, config: Config) -> Self {
        let (commits, queue) =
            config.group.clone().map(|group| Commits::new(&cluster, group)).unzip();
        let shared = Arc::new(Shared::new(cluster, config, commits));
        let mut tasks = vec![shared.spawn("position", positions::run(shared.clone()))];
        if let Some(queue) = queue {
            tasks.push(shared.spawn("commit", commits::send_in_order(shared.clone(), queue)));
        }
        if let Some(group) = shared.config.group.clone() {
            tasks.push(shared.spawn("group", group::run(shared.clone(), group)));
        }
        if let Some(stop) = shared.config.stop.clone() {
            tasks.push(shared.spawn("stop", bounds::run(shared.clone(), stop)));
        }
        if shared.config.auto_commit() {
            tasks.push(shared.spawn("auto-commit", commits::auto_commit(shared.clone())));
        }
        Self { shared, reader: poll::Reader::default(), tasks }
    }

    /// A snapshot of the subscription, and of each partition's position, committed offset, pause
    /// and reset strategy.
    pub fn state(&self) -> SubscriptionState {
        self.shared.lock().subscriptions.clone()
    }

    /// A snapshot of the consumer's counters.
    pub fn metrics(&self) -> ConsumerMetrics {
        let state = self.shared.lock();
        let read_committed = self.shared.config.read_committed();
        let lag = state
            .subscriptions
            .partitions()
            .filter_map(|(partition, state)| Some((partition.clone(), state.lag(read_committed)?)));
        ConsumerMetrics {
            buffered_bytes: state.brokers.buffered_bytes(),
            lag: lag.collect(),
            since_last_progress: now() - state.last_progress,
            ..state.metrics.clone()
        }
    }

    /// Finishes the commits under way and, with auto-commit, commits all that was handed out.
    /// Then it leaves the group. Use [`give_back`](Self::give_back) first if some of that was not
    /// handled. Where records are acknowledged, it ends the streams, waits for the records in
    /// flight, and commits what is finished.
    ///
    /// It ends within the close timeout whatever the cluster does, and fails if a commit has not
    /// been confirmed, or a record was dropped unacknowledged and no stream has said so. Cancelling
    /// it is like dropping the consumer: a commit that was already sent may still be stored.
    pub async fn close(mut self) -> Result<()> {
        let deadline = Instant::now() + self.shared.config.close_timeout;
        self.shared.begin_close();
        let patience = self.shared.config.drain_timeout.min(self.shared.config.close_timeout / 2);
        let drained = self.shared.wait_for(|state| {
            state.subscriptions.partitions().all(|(_, p)| p.in_flight() == 0).then_some(Ok(()))
        });
        let _ = timeout(patience, drained).await;
        let committed = self.shared.finish_commits(deadline).await;
        self.shared.leave_group(deadline).await;
        self.tasks.clear();
        let _ = timeout_at(deadline, fetch::close_sessions(&self.shared)).await;
        let state = &mut *self.shared.lock();
        committed.and(state.inbox.unseen_abandonment(&mut state.subscriptions).map_or(Ok(()), Err))
    }
}

impl Drop for Consumer {
    /// Streams and their records may outlive the consumer, and must not keep its buffers.
    fn drop(&mut self) {
        self.tasks.clear();
        self.shared.update(|state| {
            state.closed = true;
            state.subscriptions.unsubscribe();
        });
        self.shared.interest.set(Default::default());
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer")
            .field("group", &self.shared.config.group)
            .field("assignment", &self.assignment())
            .finish_non_exhaustive()
    }
}
