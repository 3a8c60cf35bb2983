//! Watching and steering a consumer from other tasks.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use gracchus_protocol::messages::list_offsets::OffsetTarget;

use super::commit_handle::Commit;
use super::consumer::Consumer;
use super::{queries, subscribe};
use crate::consumer::core::{
    ConsumerMetrics, GroupMember, Health, Position, ResetTarget, State, SubscriptionState,
};
use crate::consumer::shared::Shared;
use crate::runtime::now;
use crate::{CommittedOffset, Error, Result, TimedOffset, TopicPartition};

/// Watches and steers a [`Consumer`] from any task or thread, while another reads it. It comes from
/// [`Consumer::handle`], and is cheap to clone.
///
/// It does not keep the consumer running. Once that is closed or dropped, its health says so, and
/// the calls that would change it fail with [`Closed`](crate::ErrorKind::Closed).
///
/// ```no_run
/// # async fn example(consumer: gracchus::Consumer) -> gracchus::Result<()> {
/// let handle = consumer.handle();
/// tokio::spawn(async move {
///     println!("{}, with a lag of {:?}", handle.health(), handle.metrics().lag());
///     handle.pause(handle.assignment())
/// });
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ConsumerHandle {
    pub(super) shared: Arc<Shared>,
}

impl Consumer {
    /// A handle for other tasks, such as the one that serves a health check.
    pub fn handle(&self) -> ConsumerHandle {
        self.shared.lock().watch_lag();
        ConsumerHandle { shared: self.shared.clone() }
    }
}

impl ConsumerHandle {
    /// See [`Consumer::health`].
    pub fn health(&self) -> Health {
        self.shared.lock().health(now())
    }

    /// See [`Consumer::metrics`].
    pub fn metrics(&self) -> ConsumerMetrics {
        self.shared.lock().metrics(now())
    }

    /// See [`Consumer::state`].
    pub fn state(&self) -> SubscriptionState {
        self.shared.lock().snapshot(now())
    }

    /// The consumer's group, if it has one.
    pub fn group(&self) -> Option<&str> {
        self.shared.config.group.as_deref()
    }

    /// See [`Consumer::group_member`].
    pub fn group_member(&self) -> Option<GroupMember> {
        self.shared.lock().group_member()
    }

    /// See [`Consumer::enforce_rebalance`].
    pub fn enforce_rebalance(&self, reason: impl AsRef<str>) -> Result<()> {
        subscribe::enforce_rebalance(&self.shared, reason.as_ref())
    }

    /// See [`Consumer::assignment`].
    pub fn assignment(&self) -> Vec<TopicPartition> {
        self.shared.lock().assignment()
    }

    /// See [`Consumer::paused`].
    pub fn paused(&self) -> Vec<TopicPartition> {
        self.shared.lock().paused()
    }

    /// See [`Consumer::pause`]. A partition that the group takes back and assigns again is no
    /// longer paused.
    pub fn pause(&self, partitions: impl IntoIterator<Item: Into<TopicPartition>>) -> Result<()> {
        let partitions: Vec<_> = TopicPartition::all_checked(partitions)?;
        self.change(|state| state.set_paused(&partitions, true))
    }

    /// See [`Consumer::resume`].
    pub fn resume(&self, partitions: impl IntoIterator<Item: Into<TopicPartition>>) -> Result<()> {
        let partitions: Vec<_> = TopicPartition::all_checked(partitions)?;
        self.change(|state| state.set_paused(&partitions, false))
    }

    /// See [`Consumer::seek`].
    pub fn seek(&self, partition: impl Into<TopicPartition>, offset: i64) -> Result<()> {
        let partition = TopicPartition::checked(partition)?;
        let to = Position::sought(&partition, &offset.into())?;
        self.change(|state| state.seek(partition, to))
    }

    /// See [`Consumer::seek_to_beginning`].
    pub fn seek_to_beginning(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<()> {
        let partitions: Vec<_> = TopicPartition::all_checked(partitions)?;
        self.change(|state| state.seek_to(Some(&partitions), ResetTarget::Earliest))
    }

    /// See [`Consumer::seek_to_end`].
    pub fn seek_to_end(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<()> {
        let partitions: Vec<_> = TopicPartition::all_checked(partitions)?;
        self.change(|state| state.seek_to(Some(&partitions), ResetTarget::Latest))
    }

    /// See [`Consumer::skip`].
    pub fn skip(&self, error: &Error) -> bool {
        self.shared.lock().skip(error)
    }

    /// Commits what is finished. Unlike [`Consumer::commit`], it leaves out the records of the
    /// last poll, since the task that polled may still be working on them.
    pub fn commit(&self) -> Commit {
        Commit::queue(&self.shared, |state| match state.check_not_ended() {
            Ok(()) => state.commit_from_elsewhere(now()),
            Err(error) => state.refuse_commit(error),
        })
    }

    /// See [`Consumer::committed`].
    pub async fn committed(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<BTreeMap<TopicPartition, CommittedOffset>> {
        queries::committed(&self.shared, TopicPartition::all_checked(partitions)?).await
    }

    /// See [`Consumer::offsets_for_times`].
    pub async fn offsets_for_times(
        &self,
        times: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>,
    ) -> Result<BTreeMap<TopicPartition, Option<TimedOffset>>> {
        queries::offsets_for_times(&self.shared, times).await
    }

    /// See [`Consumer::beginning_offsets`].
    pub async fn beginning_offsets(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<BTreeMap<TopicPartition, i64>> {
        let partitions = TopicPartition::all_checked(partitions)?;
        queries::edge_offsets(&self.shared, partitions, OffsetTarget::Earliest).await
    }

    /// See [`Consumer::end_offsets`].
    pub async fn end_offsets(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<BTreeMap<TopicPartition, i64>> {
        let partitions = TopicPartition::all_checked(partitions)?;
        queries::edge_offsets(&self.shared, partitions, OffsetTarget::Latest).await
    }

    fn change(&self, change: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
        let mut state = self.shared.lock();
        state.check_not_ended().and_then(|()| change(&mut state))
    }
}

impl fmt::Debug for ConsumerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConsumerHandle").field("group", &self.group()).finish_non_exhaustive()
    }
}
