//! Changing a group's offsets.

use gracchus_protocol::messages::admin::{
    OffsetDeletePartition, OffsetDeleteRequest, OffsetDeleteTopic,
};
use gracchus_protocol::messages::offset_commit::{OffsetCommitRequest, PartitionCommit};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};

use super::find::{Family, Found, has_members};
use super::{Offsets, coordinator_of};
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination, by_partition};
use crate::{CommittedOffset, Error, ErrorKind, Result, TopicPartition};

impl Admin {
    /// Commits offsets for a group, and fails as a whole if it has members. If it is cancelled,
    /// any of them may have been stored.
    ///
    /// After a lost answer it commits the same offsets again. A member that has joined meanwhile
    /// makes that fail, with [`may_be_written`](Error::may_be_written).
    pub async fn alter_group_offsets(
        &self,
        group: impl AsRef<str>,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, impl Into<CommittedOffset>)>,
    ) -> Result<Results<TopicPartition>> {
        let offsets =
            Offsets::from_iter(offsets.into_iter().map(|(at, to)| (at.into(), to.into())));
        let (group, coordinator) = (group.as_ref(), coordinator_of(group.as_ref())?);
        self.require_no_members(group, "use alter_share_group_offsets").await?;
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
    ///
    /// After a lost answer it asks again. If the group has gone with its last offsets by then, they
    /// count as deleted.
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
        let is_unknown =
            |it: &Result<()>| it.as_ref().is_err_and(|it| it.kind() == ErrorKind::UnknownGroup);
        if results.values().any(is_unknown)
            && let Ok(found @ Found::Share(_)) = self.find_group(group, Family::Share).await
        {
            found.consumer_group(group, "use delete_share_group_offsets")?;
        }
        Ok(Results::of_partitions(results))
    }

    /// A group that does not exist passes. `advice` is for a share group.
    pub(super) async fn require_no_members(&self, group: &str, advice: &str) -> Result<()> {
        let described = match self.find_group(group, Family::Consumers).await? {
            Found::Nothing => return Ok(()),
            found => found.consumer_group(group, advice)?,
        };
        described.members().first().map_or(Ok(()), |member| Err(has_members(group, member.id())))
    }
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
    if to.is_repeat() && response.error == Some(ErrorCode::GroupIdNotFound) {
        return Ok(partitions.into_iter().map(|at| (at, Ok(()))).collect());
    }
    to.outcome(ApiKey::OffsetDelete, response.error, None)?;
    let topics = response.topics.into_iter().map(|it| Topic::named(it.name, it.partitions));
    let answers = by_partition(topics.collect(), |it| it.partition).into_iter();
    Ok(answers.map(|(at, it)| (at, to.outcome(ApiKey::OffsetDelete, it.error, None))).collect())
}
