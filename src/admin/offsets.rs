//! Groups' offsets.

use std::collections::BTreeMap;

use gracchus_protocol::messages::admin::groups::DeleteOffset;
use gracchus_protocol::messages::offset_commit::{OffsetCommitRequest, PartitionCommit};
use gracchus_protocol::messages::offset_fetch::OffsetFetchRequest;
use gracchus_protocol::{ApiKey, Topic};

use super::{Admin, OffsetSpec, Results, groups};
use crate::cluster::{Coordinator, by_partition, policy};
use crate::{CommittedOffset, Error, ErrorKind, Result, TopicPartition};

/// How far a group is behind in one partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lag {
    committed: i64,
    end: i64,
}

impl Lag {
    /// The group's committed offset.
    pub fn committed(&self) -> i64 {
        self.committed
    }

    /// The end of the log.
    pub fn end(&self) -> i64 {
        self.end
    }

    /// The offsets between the two, and zero for a commit beyond the end.
    pub fn lag(&self) -> i64 {
        self.end.saturating_sub(self.committed).max(0)
    }
}

impl Admin {
    /// Every offset that a group has committed. Cancelling it changes nothing.
    pub async fn group_offsets(
        &self,
        group: impl AsRef<str>,
    ) -> Result<BTreeMap<TopicPartition, CommittedOffset>> {
        let coordinator = self.coordinator(group.as_ref())?;
        self.cluster.retry("reading a group's offsets").run(|| fetch_all(&coordinator)).await
    }

    /// The lag in each partition for which a group has committed. Cancelling it changes nothing.
    pub async fn lag(&self, group: impl AsRef<str>) -> Result<Results<TopicPartition, Lag>> {
        let commits = self.group_offsets(group).await?;
        let ends = self
            .list_offsets(commits.keys().map(|at| (at, OffsetSpec::Latest)).collect::<Vec<_>>())
            .await;
        let lag = |(at, end): (_, Result<i64>)| {
            let committed = commits[&at].offset;
            (at, end.map(|end| Lag { committed, end }))
        };
        Ok(Results(ends.into_iter().map(lag).collect()))
    }

    /// Commits offsets for a group, and fails as a whole if it has members. If it is cancelled,
    /// any of them may have been stored.
    pub async fn alter_group_offsets(
        &self,
        group: impl AsRef<str>,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, impl Into<CommittedOffset>)>,
    ) -> Result<Results<TopicPartition>> {
        let offsets = offsets.into_iter().map(|(at, offset)| (at.into(), offset.into())).collect();
        let coordinator = &self.coordinator(group.as_ref())?;
        self.require_no_members(coordinator).await?;
        let results = self.each("committing an offset", offsets, |at, offset, doubt| async move {
            doubt.watch(commit(coordinator, at, offset)).await
        });
        Ok(results.await)
    }

    /// Deletes a group's offsets in topics that it does not subscribe to. It takes Kafka 2.4. If
    /// it is cancelled, any of them may have been deleted.
    pub async fn delete_group_offsets(
        &self,
        group: impl AsRef<str>,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Result<Results<TopicPartition>> {
        let partitions = partitions.into_iter().map(|at| (at.into(), ())).collect();
        let coordinator = &self.coordinator(group.as_ref())?;
        let delete = |at: TopicPartition, (), doubt: super::Doubt| async move {
            let TopicPartition { topic, partition } = TopicPartition::checked(at.clone())?;
            let request = DeleteOffset { group: &coordinator.group, topic: &topic, partition };
            let deleted = doubt.watch(groups::ask(coordinator, &request)).await;
            deleted.map_err(|error| final_if_unknown(error).with_partition(&at))
        };
        Ok(self.each("deleting an offset", partitions, delete).await)
    }

    pub(super) async fn require_no_members(&self, coordinator: &Coordinator) -> Result<()> {
        let group =
            self.cluster.retry("describing a group").run(|| groups::describe(coordinator)).await?;
        let Some(member) = group.as_ref().and_then(|group| group.members().first()) else {
            return Ok(());
        };
        let (group, id) = (&coordinator.group, member.id());
        Err(Error::new(
            ErrorKind::GroupInUse,
            format!("group {group:?} has live members, such as {id}"),
        )
        .with_advice("stop them before changing its offsets"))
    }
}

async fn fetch_all(coordinator: &Coordinator) -> Result<BTreeMap<TopicPartition, CommittedOffset>> {
    let request = OffsetFetchRequest { group: &coordinator.group, topics: None };
    let response = coordinator.call(&request).await?;
    let answers = by_partition(response.topics, |answer| answer.partition);
    if let Some(code) = response.error.or(answers.values().find_map(|answer| answer.error)) {
        return Err(coordinator.refusal(ApiKey::OffsetFetch, code));
    }
    let commits = answers.into_iter().filter_map(|(at, answer)| {
        let commit = CommittedOffset::new(answer.offset?).with_metadata(answer.metadata);
        Some((at, commit.with_leader_epoch(answer.leader_epoch)))
    });
    Ok(commits.collect())
}

async fn commit(coordinator: &Coordinator, at: TopicPartition, to: CommittedOffset) -> Result<()> {
    let at = TopicPartition::checked(at)?;
    let CommittedOffset { offset, leader_epoch, ref metadata } = to;
    if offset < 0 {
        return Err(Error::usage("an offset cannot be negative").with_partition(&at));
    }
    let commit = PartitionCommit { partition: at.partition, offset, leader_epoch, metadata };
    let topics = Topic::group([(&at.topic, commit)]);
    let request = OffsetCommitRequest { group: &coordinator.group, member: None, topics };
    let outcomes = by_partition(coordinator.call(&request).await?, |outcome| outcome.partition);
    let outcome = outcomes.get(&at).ok_or_else(|| policy::omission(ApiKey::OffsetCommit))?;
    outcome.error.map_or(Ok(()), |code| {
        Err(final_if_unknown(coordinator.refusal(ApiKey::OffsetCommit, code)).with_partition(&at))
    })
}

/// Keeps a mistyped partition from being retried until the API timeout.
fn final_if_unknown(error: Error) -> Error {
    if error.error_code() != Some(gracchus_protocol::ErrorCode::UnknownTopicOrPartition) {
        return error;
    }
    error.escalate(ErrorKind::UnknownPartition, "no such partition").retriable(false)
}
