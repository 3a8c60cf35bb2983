//! What a consumer and its tasks share, behind one short lock.
//!
//! Under the lock there is no await, no decoding and no callback of the application's.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use tokio::sync::Notify;
use tracing::Instrument;

use super::bounds::Bounds;
use super::builder::Config;
use super::checkpoint::Checkpoints;
use super::commits::Commits;
use super::discovery::Discovery;
use super::fetch::{Brokers, Buffers};
use super::group::Membership;
use super::inbox::Inbox;
use super::loan::Cursor;
use super::streams::{Delivery, Ledger};
use super::subscription_state::Token;
use super::{ConsumerMetrics, SubscriptionState};
use crate::cluster::{Backoff, Cluster, Interest, Topics};
use crate::runtime::{Task, Vigil, lock, now};
use crate::{Error, Result, TopicPartition};

pub(super) struct Shared {
    pub config: Config,
    pub cluster: Arc<Cluster>,
    pub interest: Interest,
    /// Present if there is a group.
    pub commits: Option<Commits>,
    pub span: tracing::Span,
    state: Mutex<State>,
    pub cursor: Cursor,
    /// Wakes a poll.
    pub deliverable: Arc<Notify>,
    /// Wakes the fetchers, and callers who wait for a position.
    pub changed: Notify,
    /// Wakes the task that finds leaders and positions.
    pub review: Notify,
    /// Wakes the group member.
    pub group_changed: Notify,
}

pub(super) struct State {
    pub subscriptions: SubscriptionState,
    pub discovery: Discovery,
    pub bounds: Bounds,
    pub checkpoints: Checkpoints,
    pub delivery: Delivery,
    pub ledger: Ledger,
    /// Those whose metadata the next review is to dispute.
    pub disputed_topics: Topics,
    pub membership: Membership,
    pub buffers: Buffers,
    /// Where the cursor stood when records were lent, while that loan lasts.
    pub lent_from: Option<usize>,
    pub is_working_ahead: bool,
    pub brokers: Brokers,
    pub inbox: Inbox,
    pub metrics: ConsumerMetrics,
    pub last_progress: Instant,
    /// Auto-commit waits for the first poll, so that merely making a consumer moves no group.
    pub has_polled: bool,
    /// The last failure of a commit that nobody awaited, until a later commit succeeds.
    pub unseen_commit_failure: Option<Error>,
    /// Set when the consumer is closed or dropped, which ends its streams.
    pub closed: bool,
    /// Set for good when a background task has died.
    pub fatal: Option<Error>,
}

impl Shared {
    pub fn new(cluster: Arc<Cluster>, config: Config, commits: Option<Commits>) -> Self {
        let state = State {
            subscriptions: SubscriptionState::new(config.reset()),
            discovery: Discovery::default(),
            bounds: Bounds::new(&config),
            checkpoints: Checkpoints::new(&config),
            delivery: Delivery::default(),
            ledger: Ledger::default(),
            disputed_topics: Topics::new(),
            membership: Membership::default(),
            buffers: Buffers::default(),
            lent_from: None,
            is_working_ahead: false,
            brokers: Brokers::new(config.memory_budget),
            inbox: Inbox::default(),
            metrics: ConsumerMetrics::default(),
            last_progress: now(),
            has_polled: false,
            unseen_commit_failure: None,
            closed: false,
            fatal: None,
        };
        Self {
            span: tracing::info_span!("consumer", group = config.group.as_deref()),
            interest: cluster.interest(),
            config,
            cluster,
            commits,
            state: Mutex::new(state),
            cursor: Cursor::default(),
            deliverable: Arc::default(),
            changed: Notify::new(),
            review: Notify::new(),
            group_changed: Notify::new(),
        }
    }

    /// The only way to the state, since it first ends any loan of records. It wakes nobody.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        state.end_loan(&self.cursor);
        state
    }

    /// Makes a change, frees the buffers that it made stale, and wakes everyone.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        state.drop_stale_buffers();
        drop(state);
        self.wake_all();
        result
    }

    pub fn wake_all(&self) {
        self.deliverable.notify_waiters();
        self.changed.notify_waiters();
        self.review.notify_one();
        self.group_changed.notify_one();
    }

    /// Waits until `check` has an answer, or a background task dies.
    pub async fn wait_for<T>(
        &self,
        mut check: impl FnMut(&mut State) -> Option<Result<T>>,
    ) -> Result<T> {
        loop {
            let changed = pin!(self.changed.notified());
            let answer = {
                let mut state = self.lock();
                state.fatal.clone().map(Err).or_else(|| check(&mut state))
            };
            match answer {
                Some(answer) => return answer,
                None => changed.await,
            }
        }
    }

    /// Runs `work` in the background. If it does not reach its end, every waiter gets an error.
    pub fn spawn(
        self: &Arc<Self>,
        name: &'static str,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Task {
        Task::spawn(
            &self.cluster.runtime,
            self.vigil(name).over(work).instrument(self.span.clone()),
        )
    }

    pub fn vigil(self: &Arc<Self>, task: &'static str) -> Vigil {
        let shared = self.clone();
        Vigil::new(move || {
            shared.lock().fatal.get_or_insert_with(|| Error::task_ended(task));
            shared.wake_all();
        })
    }
}

impl State {
    pub fn drop_stale_buffers(&mut self) {
        self.buffers.drop_stale(&mut self.subscriptions);
        self.ledger.drop_stale(&self.subscriptions);
    }

    /// Notes that work on a partition failed, unless the partition has moved on. The work is tried
    /// again in any case; an error that will not pass by itself also goes to the application.
    pub fn fail(
        &mut self,
        partition: &TopicPartition,
        token: Token,
        error: Error,
        now: Instant,
        backoff: &Backoff,
    ) {
        let Some(state) = self.subscriptions.current(partition, token) else { return };
        tracing::debug!(%partition, %error, "will retry");
        if !error.is_retriable() && self.buffers.holds(partition, token) {
            // What was fetched before the failure is delivered before it.
            state.health.back_off(now, backoff);
        } else if let Some(error) = state.health.fail(error, now, backoff) {
            self.inbox.raise_at(partition, token, error.with_partition(partition));
        } else if state.health.disputes_metadata(now) {
            self.disputed_topics.insert(partition.topic.clone());
        }
    }
}
