//! Groups' offsets.

use std::collections::BTreeMap;

use gracchus_protocol::messages::admin::{
    OffsetDeletePartition, OffsetDeleteRequest, OffsetDeleteTopic,
};
use gracchus_protocol::messages::offset_commit::{OffsetCommitRequest, PartitionCommit};
use gracchus_protocol::messages::offset_fetch::OffsetFetchRequest;
use gracchus_protocol::{ApiKey, Topic};

use super::describe::coordinator_of;
use crate::admin::{Admin, OffsetSpec, Results};
use crate::cluster::{Answers, Destination, by_partition};
use crate::{CommittedOffset, Error, ErrorKind, Result, TopicPartition};

type Offsets = BTreeMap<TopicPartition, CommittedOffset>;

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
    /// Every offset that a group has committed, without those of an open transaction. Cancelling it
    /// changes nothing.
    pub async fn group_offsets(
        &self,
        group: impl AsRef<str>,
    ) -> Result<BTreeMap<TopicPartition, CommittedOffset>> {
        let (group, call) = (group.as_ref(), self.call("reading a group's offsets"));
        call.one(coordinator_of(group)?, |to| fetch_all(to, group)).await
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
        let offsets =
            Offsets::from_iter(offsets.into_iter().map(|(at, to)| (at.into(), to.into())));
        let (group, coordinator) = (group.as_ref(), coordinator_of(group.as_ref())?);
        self.require_no_members(group).await?;
        let targets = Vec::from_iter(offsets.iter().map(|(at, to)| match to.offset {
            ..0 => (at.clone(), Err(Error::usage("an offset cannot be negative"))),
            _ => (at.clone(), TopicPartition::checked(at).map(|_| coordinator.clone())),
        }));
        let commit = |to, partitions| commit(to, group, partitions, &offsets);
        let results = self.change("committing offsets").each(targets, commit).await;
        Ok(Results::of_partitions(results))
    }

    /// Deletes a group's offsets in topics that it does not subscribe to. It takes Kafka 2.4. If
    /// it is cancelled, any of them may have been deleted.
    pub async fn delete_group_offsets(
        &self,
        group: impl AsRef<str>,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Result<Results<TopicPartition>> {
        let (group, coordinator) = (group.as_ref(), coordinator_of(group.as_ref())?);
        let targets = Vec::from_iter(partitions.into_iter().map(Into::into).map(|at| {
            let target = TopicPartition::checked(&at).map(|_| coordinator.clone());
            (at, target)
        }));
        let delete = |to, partitions| delete(to, group, partitions);
        let results = self.change("deleting offsets").each(targets, delete).await;
        Ok(Results::of_partitions(results))
    }

    pub(super) async fn require_no_members(&self, group: &str) -> Result<()> {
        let described = match self.describe_groups([group]).await.all() {
            Err(error) if error.kind() == ErrorKind::UnknownGroup => return Ok(()),
            described => described?,
        };
        let Some(member) = described.values().find_map(|group| group.members().first()) else {
            return Ok(());
        };
        let id = member.id();
        Err(Error::new(
            ErrorKind::GroupInUse,
            format!("group {group:?} has live members, such as {id}"),
        )
        .with_advice("stop them before changing its offsets"))
    }
}

async fn fetch_all(to: Destination<'_>, group: &str) -> Result<Offsets> {
    // Only a consumer must wait for a transaction's offsets. A busy job nearly always has some.
    let response =
        to.send(&OffsetFetchRequest { group, topics: None, require_stable: false }).await?;
    let answers = by_partition(response.topics, |answer| answer.partition);
    let code = response.error.or(answers.values().find_map(|answer| answer.error));
    to.outcome(ApiKey::OffsetFetch, code, None)?;
    let commits = answers.into_iter().filter_map(|(at, answer)| {
        let commit = CommittedOffset::new(answer.offset?).with_metadata(answer.metadata);
        Some((at, commit.with_leader_epoch(answer.leader_epoch)))
    });
    Ok(commits.collect())
}

async fn commit(
    to: Destination<'_>,
    group: &str,
    partitions: Vec<TopicPartition>,
    offsets: &Offsets,
) -> Answers<TopicPartition, ()> {
    let topics = Topic::group(partitions.iter().map(|at| {
        let CommittedOffset { offset, leader_epoch, ref metadata } = offsets[at];
        (&at.topic, PartitionCommit { partition: at.partition, offset, leader_epoch, metadata })
    }));
    let topics = to.send(&OffsetCommitRequest { group, member: None, topics }).await?;
    let answers = by_partition(topics, |it| it.partition).into_iter();
    Ok(answers.map(|(at, it)| (at, to.outcome(ApiKey::OffsetCommit, it.error, None))).collect())
}

async fn delete(
    to: Destination<'_>,
    group: &str,
    partitions: Vec<TopicPartition>,
) -> Answers<TopicPartition, ()> {
    let topics = Topic::group(
        partitions.iter().map(|at| (&at.topic, OffsetDeletePartition { partition: at.partition })),
    );
    let topics =
        topics.into_iter().map(|it| OffsetDeleteTopic { name: it.name, partitions: it.partitions });
    let request = OffsetDeleteRequest { group_id: group.to_owned(), topics: topics.collect() };
    let response = to.send(&request).await?;
    to.outcome(ApiKey::OffsetDelete, response.error, None)?;
    let topics = response.topics.into_iter().map(|it| Topic::named(it.name, it.partitions));
    let answers = by_partition(topics.collect(), |it| it.partition).into_iter();
    Ok(answers.map(|(at, it)| (at, to.outcome(ApiKey::OffsetDelete, it.error, None))).collect())
}
