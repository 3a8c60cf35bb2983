//! Committing offsets.
//!
//! A commit joins the queue when it is called, under the consumer's lock, so the queue's order is
//! the order in which positions were read. One request is in flight at a time. A retry can
//! therefore never overwrite a newer commit.

mod handle;
mod queue;
mod sender;
mod transactional;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

pub use handle::Commit;
use queue::{Offsets, Pending};
pub(super) use sender::send_in_order;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout_at};

use super::Consumer;
use super::state::{Shared, State};
use crate::cluster::{Cluster, Coordinator};
use crate::runtime::now;
use crate::{CommittedOffset, Error, ErrorKind, Result, TopicPartition};

/// A broker forgets the offsets of a group without members some time after their last commit.
const RECOMMIT_EVERY: Duration = Duration::from_secs(10 * 60);

type Reply = oneshot::Sender<Result<()>>;
type Queued = mpsc::UnboundedReceiver<Pending<Reply>>;

pub(super) struct Commits {
    pub coordinator: Coordinator,
    queue: mpsc::UnboundedSender<Pending<Reply>>,
}

impl Commits {
    pub fn new(cluster: &Arc<Cluster>, group: Arc<str>) -> (Self, Queued) {
        let (queue, queued) = mpsc::unbounded_channel();
        (Self { coordinator: Coordinator::new(cluster.clone(), group), queue }, queued)
    }
}

impl Consumer {
    /// Commits the position of every partition that has one: all that has been handed out.
    /// Where records are acknowledged, it commits each partition's finished prefix.
    ///
    /// The commit is queued by this call, not by awaiting it, and commits are stored in the order
    /// of their calls. See [`Commit`] for how to leave it in the background.
    pub fn commit(&self) -> Commit {
        let mut state = self.shared.lock();
        state.subscriptions.partitions_mut().for_each(|(_, partition)| partition.mark_processed());
        let offsets = state.processed_offsets(|_, _| true);
        let lost = state.lost_unawares(|_| true);
        self.shared.enqueue(&mut state, offsets, &lost, self.shared.api_deadline())
    }

    /// Like [`commit`](Self::commit), for offsets of your choice: each is the next record to read.
    /// They may be lower than before, and move no position. A group member can commit only
    /// partitions that it owns.
    pub fn commit_offsets(
        &self,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, impl Into<CommittedOffset>)>,
    ) -> Commit {
        let offsets =
            offsets.into_iter().map(|(partition, offset)| checked(partition, offset.into()));
        match offsets.collect::<Result<Offsets>>() {
            Ok(offsets) => {
                let mut state = self.shared.lock();
                let lost = state.lost_unawares(|partition| offsets.contains_key(partition));
                self.shared.enqueue(&mut state, offsets, &lost, self.shared.api_deadline())
            }
            Err(error) => Commit::refused(&self.shared, error),
        }
    }

    /// Asks the group for its offsets, once the commits called before this have ended. A partition
    /// without one is left out. They need not be assigned. Cancelling it changes nothing.
    pub async fn committed(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<BTreeMap<TopicPartition, CommittedOffset>> {
        let partitions: BTreeSet<_> = TopicPartition::all_checked(partitions)?;
        let coordinator = &self.shared.commits.as_ref().ok_or_else(no_group)?.coordinator;
        let mut retry = self.shared.cluster.retry("reading committed offsets");
        while !partitions.is_empty() {
            let attempt = async {
                self.shared.flush_commits().await;
                let mut found = BTreeMap::new();
                for (partition, offset) in coordinator.fetch_offsets(partitions.clone()).await {
                    found.extend(offset?.map(|offset| (partition, offset)));
                }
                Ok(found)
            };
            if let Some(found) = retry.attempt(attempt).await? {
                return Ok(found);
            }
        }
        Ok(BTreeMap::new())
    }
}

fn checked(
    partition: impl Into<TopicPartition>,
    offset: CommittedOffset,
) -> Result<(TopicPartition, CommittedOffset)> {
    let partition = TopicPartition::checked(partition)?;
    let problem = match &offset {
        CommittedOffset { offset: ..0, .. } => "cannot commit a negative offset",
        _ if offset.metadata.len() > i16::MAX as usize => {
            "commit metadata is limited to 32,767 bytes"
        }
        _ => return Ok((partition, offset)),
    };
    Err(Error::usage(problem).with_partition(&partition))
}

fn no_group() -> Error {
    Error::usage("committed offsets need a group").with_advice("give the consumer one")
}

impl State {
    /// Queues what auto-commit owes for partitions that are about to be given up.
    pub(super) fn auto_commit(&mut self, shared: &Shared, going: impl Fn(&TopicPartition) -> bool) {
        if shared.config.auto_commit() && self.has_polled {
            let offsets = self.processed_offsets(|partition, is_new| is_new && going(partition));
            shared.commit_in_background(self, offsets);
        }
    }

    /// Until the application has seen a loss, its commits speak of the ownership that has ended,
    /// even if the partition has come back since.
    fn lost_unawares(&self, include: impl Fn(&TopicPartition) -> bool) -> BTreeSet<TopicPartition> {
        let lost = self.inbox.unseen_losses().filter(|_| self.membership.is_subscribed());
        lost.filter(|partition| include(partition)).cloned().collect()
    }

    /// Commits partitions that have reached their stop, without waiting for the interval. With
    /// auto-commit off, that covers only a tail in which the application was given no record.
    pub(super) fn commit_finished(&mut self, shared: &Shared) {
        let due = |partition: &TopicPartition, is_new: bool| {
            let state =
                self.subscriptions.get(partition).ok().filter(|_| is_new && self.has_polled);
            state.is_some_and(|state| {
                state.is_finished()
                    && !state.has_commits_under_way()
                    && (shared.config.auto_commit() || state.deliveries_are_committed())
            })
        };
        let offsets = self.processed_offsets(due);
        shared.commit_in_background(self, offsets);
    }

    /// `include` gets each partition, and whether its processed offset is yet to be committed.
    fn processed_offsets(&self, include: impl Fn(&TopicPartition, bool) -> bool) -> Offsets {
        let offsets = self.subscriptions.partitions().filter_map(|(partition, state)| {
            let processed = state.committable()?;
            include(partition, !state.is_committed()).then(|| (partition.clone(), processed.into()))
        });
        offsets.collect()
    }
}

impl Shared {
    pub(super) fn api_deadline(&self) -> std::time::Instant {
        now() + self.cluster.config.api_timeout
    }

    /// Takes the state to show that the lock is held.
    pub(super) fn enqueue(
        self: &Arc<Self>,
        state: &mut State,
        offsets: Offsets,
        lost: &BTreeSet<TopicPartition>,
        deadline: std::time::Instant,
    ) -> Commit {
        let (reply, result) = oneshot::channel();
        if self.commits.is_none() {
            return Commit::refused(self, no_group());
        }
        self.send(state, offsets, lost, deadline, reply);
        Commit::new(self, result)
    }

    fn send(
        &self,
        state: &mut State,
        offsets: Offsets,
        lost: &BTreeSet<TopicPartition>,
        deadline: std::time::Instant,
        reply: Reply,
    ) {
        let mut owners = BTreeMap::new();
        for (partition, commit) in offsets.iter().filter(|(p, _)| !lost.contains(p)) {
            if let Ok(assigned) = state.subscriptions.get_mut(partition) {
                assigned.commit_began();
                state.checkpoints.commit_began(partition, commit.offset);
                owners.insert(partition.clone(), assigned.token());
            }
        }
        if let Some(commits) = &self.commits {
            // If the task has ended, the dropped reply says so.
            drop(
                commits.queue.send(
                    Pending::new(offsets, owners, deadline, reply)
                        .made_as_member(state.membership.is_subscribed())
                        .refusing(lost),
                ),
            );
        }
    }

    /// Commits with nobody waiting. A failure becomes an event.
    fn commit_in_background(&self, state: &mut State, offsets: Offsets) {
        self.send(state, offsets, &BTreeSet::new(), self.api_deadline(), oneshot::channel().0);
    }

    /// Waits for the commits that are queued now to succeed or fail.
    pub(super) async fn flush_commits(&self) {
        let done = self.mark_commit_queue(&mut self.lock());
        let _ = done.await;
    }

    /// Gives what ends once the commits that are queued now have.
    pub(super) fn mark_commit_queue(&self, state: &mut State) -> oneshot::Receiver<Result<()>> {
        let (reply, done) = oneshot::channel();
        self.send(state, Offsets::new(), &BTreeSet::new(), self.api_deadline(), reply);
        done
    }

    /// The commits of `close`.
    pub(super) async fn finish_commits(self: &Arc<Self>, deadline: Instant) -> Result<()> {
        if self.commits.is_none() {
            return Ok(());
        }
        let last = {
            let mut state = self.lock();
            let due = self.config.auto_commit() && state.has_polled;
            let offsets = state.processed_offsets(|_, is_new| due && is_new);
            self.enqueue(&mut state, offsets, &BTreeSet::new(), deadline.into_std())
        };
        timeout_at(deadline, last).await.unwrap_or_else(|_| {
            let limit = self.config.close_timeout;
            let message =
                format!("closed after {limit:?} with a commit that the group has not confirmed");
            Err(Error::new(ErrorKind::Timeout, message))
        })?;
        self.lock().unseen_commit_failure.take().map_or(Ok(()), Err)
    }
}

/// Commits what is processed, on an interval. It needs no poll to do so.
pub(super) async fn auto_commit(shared: Arc<Shared>) {
    let mut last_full = now();
    loop {
        sleep(shared.config.auto_commit_interval).await;
        let full = now() >= last_full + RECOMMIT_EVERY;
        if full {
            last_full = now();
        }
        {
            let mut state = shared.lock();
            let offsets = state.processed_offsets(|_, is_new| state.has_polled && (is_new || full));
            shared.commit_in_background(&mut state, offsets);
        }
        shared.flush_commits().await;
    }
}
