//! Changing a share group's start offsets.

use std::collections::BTreeMap;

use gracchus_protocol::messages::admin::{
    AlterShareGroupOffsetsRequest, DeletableShareOffsets, DeleteShareGroupOffsetsRequest,
    NewShareOffset, NewShareOffsets,
};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};

use crate::admin::groups::coordinator_of;
use crate::admin::groups::find::{Family, has_members};
use crate::admin::{Admin, Results, targets};
use crate::cluster::{Answers, Destination, by_partition};
use crate::types::check_topic_name;
use crate::{Error, Result, TopicPartition};

type StartOffsets = BTreeMap<TopicPartition, i64>;

impl Admin {
    /// Sets a share group's start offsets, and creates the group if it does not exist. The group
    /// forgets what it has done in these partitions, so every record from there on is delivered
    /// anew. It fails as a whole if the group has members. If it is cancelled, any of them may have
    /// been stored.
    ///
    /// After a lost answer it sets the same offsets again. A member that has joined meanwhile
    /// makes that fail, with [`may_be_written`](Error::may_be_written).
    pub async fn alter_share_group_offsets(
        &self,
        group: impl AsRef<str>,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>,
    ) -> Result<Results<TopicPartition>> {
        let offsets = StartOffsets::from_iter(offsets.into_iter().map(|(at, to)| (at.into(), to)));
        let (group, coordinator) = (group.as_ref(), coordinator_of(group.as_ref())?);
        self.require_no_share_members(group, "use alter_group_offsets").await?;
        let targets = Vec::from_iter(offsets.iter().map(|(at, to)| match to {
            ..0 => (at.clone(), Err(Error::usage("an offset cannot be negative"))),
            _ => (at.clone(), TopicPartition::checked(at).map(|_| coordinator.clone())),
        }));
        let alter = |to, partitions| alter(to, group, partitions, &offsets);
        let results = self.change("setting start offsets").each(targets, alter).await;
        Ok(Results::of_partitions(results))
    }

    /// Makes a share group forget whole topics, so that it would [start](Self::set_share_group_start)
    /// in them as a new group does. It fails as a whole if the group has members or does not exist.
    /// If it is cancelled, any of them may have been forgotten.
    ///
    /// A topic in which the group has no offsets gives [`UnknownTopic`](crate::ErrorKind::UnknownTopic).
    /// After a lost answer it asks again, and offsets that are gone by then count as deleted.
    pub async fn delete_share_group_offsets(
        &self,
        group: impl AsRef<str>,
        topics: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Results<String>> {
        let (group, coordinator) = (group.as_ref(), coordinator_of(group.as_ref())?);
        let topics = targets(topics, |name| check_topic_name(name).map(|()| coordinator.clone()));
        let found = self.find_group(group, Family::Share).await?;
        if let [member, ..] = found.share_group(group, "use delete_group_offsets")?.members() {
            return Err(has_members(group, member.id()));
        }
        let delete = |to, topics| delete(to, group, topics);
        Ok(Results(self.change("deleting start offsets").each(topics, delete).await))
    }
}

async fn alter(
    to: Destination<'_>,
    group: &str,
    partitions: Vec<TopicPartition>,
    offsets: &StartOffsets,
) -> Answers<TopicPartition, ()> {
    const API: ApiKey = ApiKey::AlterShareGroupOffsets;
    let topics = Topic::group(partitions.iter().map(|at| {
        (&at.topic, NewShareOffset { partition: at.partition, start_offset: offsets[at] })
    }));
    let topics =
        topics.into_iter().map(|it| NewShareOffsets { name: it.name, partitions: it.partitions });
    let request =
        AlterShareGroupOffsetsRequest { group_id: group.into(), topics: topics.collect() };
    let response = to.send(&request).await?;
    to.outcome(API, response.error, response.message)?;
    let topics = response.responses.into_iter().map(|it| Topic::named(it.name, it.partitions));
    let answers = by_partition(topics.collect(), |it| it.partition).into_iter();
    Ok(answers.map(|(at, it)| (at, to.outcome(API, it.error, it.message))).collect())
}

async fn delete(to: Destination<'_>, group: &str, names: Vec<String>) -> Answers<String, ()> {
    const API: ApiKey = ApiKey::DeleteShareGroupOffsets;
    let topics = names.iter().map(|name| DeletableShareOffsets { name: name.clone() }).collect();
    let request = DeleteShareGroupOffsetsRequest { group_id: group.into(), topics };
    let response = to.send(&request).await?;
    if to.is_repeat() && response.error == Some(ErrorCode::GroupIdNotFound) {
        return Ok(names.into_iter().map(|name| (name, Ok(()))).collect());
    }
    to.outcome(API, response.error, response.message)?;
    let is_gone = |code: &ErrorCode| to.is_repeat() && *code == ErrorCode::UnknownTopicOrPartition;
    let answers = (response.responses.into_iter())
        .map(|it| (it.name, to.outcome(API, it.error.filter(|code| !is_gone(code)), it.message)));
    Ok(answers.collect())
}
