//! Moving a group's offsets in two steps: plan, then execute.

use std::collections::BTreeMap;

use super::find::Family;
use crate::admin::{Admin, OffsetSpec, Results};
use crate::{Error, ErrorKind, Result, TopicPartition};

type OldOffsets = BTreeMap<TopicPartition, i64>;

/// What a reset would do. It comes from [`Admin::plan_reset`] or [`Admin::plan_shift`], or for a
/// share group from [`Admin::plan_share_group_reset`] or [`Admin::plan_share_group_shift`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct ResetPlan {
    group: String,
    family: Family,
    changes: BTreeMap<TopicPartition, OffsetChange>,
}

impl ResetPlan {
    /// The group's id.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// The change in each partition.
    pub fn changes(&self) -> &BTreeMap<TopicPartition, OffsetChange> {
        &self.changes
    }
}

/// The move of one committed offset, or of a share group's start offset.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OffsetChange {
    old: Option<i64>,
    new: i64,
}

impl OffsetChange {
    /// What was committed when the plan was made, if anything.
    pub fn old_offset(&self) -> Option<i64> {
        self.old
    }

    /// What the reset commits.
    pub fn new_offset(&self) -> i64 {
        self.new
    }
}

impl Admin {
    /// Works out a reset. It fails if the group has members, or if any place cannot be found.
    /// Neither it nor cancelling it changes anything.
    pub async fn plan_reset(
        &self,
        group: impl AsRef<str>,
        places: impl IntoIterator<Item = (impl Into<TopicPartition>, OffsetSpec)>,
    ) -> Result<ResetPlan> {
        let old = self.commits_to_reset(group.as_ref(), "use plan_share_group_reset").await?;
        self.plan_from(group.as_ref(), Family::Consumers, &old, places).await
    }

    /// Works out a reset that moves each committed offset by a distance, which is negative to go
    /// back. It stops at the ends of the log. It fails as [`plan_reset`](Self::plan_reset) does, and
    /// for a partition without a commit. Neither it nor cancelling it changes anything.
    ///
    /// The plan holds the offsets to commit, so executing it twice does not shift twice. If an
    /// execution fails, execute the same plan again rather than make a new one.
    pub async fn plan_shift(
        &self,
        group: impl AsRef<str>,
        distances: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>,
    ) -> Result<ResetPlan> {
        let distances = Vec::from_iter(distances.into_iter().map(|(at, by)| (at.into(), by)));
        let old = self.commits_to_reset(group.as_ref(), "use plan_share_group_shift").await?;
        let places = shifted(group.as_ref(), "committed offset", &old, distances)?;
        self.plan_from(group.as_ref(), Family::Consumers, &old, places).await
    }

    /// Like [`plan_reset`](Self::plan_reset), for a share group. Executing the plan creates the
    /// group if it does not exist, and has every record from the new offsets on delivered anew.
    pub async fn plan_share_group_reset(
        &self,
        group: impl AsRef<str>,
        places: impl IntoIterator<Item = (impl Into<TopicPartition>, OffsetSpec)>,
    ) -> Result<ResetPlan> {
        let places = Vec::from_iter(places.into_iter().map(|(at, spec)| (at.into(), spec)));
        let old = self.starts_to_reset(group.as_ref(), &places, "use plan_reset").await?;
        self.plan_from(group.as_ref(), Family::Share, &old, places).await
    }

    /// Like [`plan_shift`](Self::plan_shift), for a share group. It counts from each
    /// [start offset](super::ShareOffset::start_offset), which may be behind records that the group
    /// has finished with. Those from the new offset on are delivered anew.
    pub async fn plan_share_group_shift(
        &self,
        group: impl AsRef<str>,
        distances: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>,
    ) -> Result<ResetPlan> {
        let distances = Vec::from_iter(distances.into_iter().map(|(at, by)| (at.into(), by)));
        let old = self.starts_to_reset(group.as_ref(), &distances, "use plan_shift").await?;
        let places = shifted(group.as_ref(), "start offset", &old, distances)?;
        self.plan_from(group.as_ref(), Family::Share, &old, places).await
    }

    async fn commits_to_reset(&self, group: &str, advice: &str) -> Result<OldOffsets> {
        self.require_no_members(group, advice).await?;
        let commits = self.group_offsets(group).await?;
        Ok(commits.into_iter().map(|(at, commit)| (at, commit.offset)).collect())
    }

    /// A failure in a partition that is not to be reset does not count.
    async fn starts_to_reset<T>(
        &self,
        group: &str,
        partitions: &[(TopicPartition, T)],
        advice: &str,
    ) -> Result<OldOffsets> {
        self.require_no_share_members(group, advice).await?;
        let offsets = match self.share_group_offsets(group).await {
            Err(error) if error.kind() == ErrorKind::UnknownGroup => return Ok(OldOffsets::new()),
            offsets => offsets?,
        };
        let mut starts = OldOffsets::new();
        for (at, _) in partitions {
            let start = offsets.get(at).cloned().transpose()?.and_then(|it| it.start_offset());
            starts.extend(start.map(|start| (at.clone(), start)));
        }
        Ok(starts)
    }

    async fn plan_from(
        &self,
        group: &str,
        family: Family,
        old: &OldOffsets,
        places: impl IntoIterator<Item = (impl Into<TopicPartition>, OffsetSpec)>,
    ) -> Result<ResetPlan> {
        let mut changes = BTreeMap::new();
        for (at, new) in self.list_offsets(places).await {
            let old = old.get(&at).copied();
            changes.insert(at, OffsetChange { old, new: new? });
        }
        Ok(ResetPlan { group: group.to_owned(), family, changes })
    }

    /// Commits a plan's new offsets, and fails as a whole if the group has gained members. If it
    /// is cancelled, any of them may have been stored, and the plan can be executed again.
    pub async fn execute_reset(&self, plan: &ResetPlan) -> Result<Results<TopicPartition>> {
        let offsets: Vec<_> = plan.changes.iter().map(|(at, to)| (at.clone(), to.new)).collect();
        match plan.family {
            Family::Consumers => self.alter_group_offsets(&plan.group, offsets).await,
            Family::Share => self.alter_share_group_offsets(&plan.group, offsets).await,
        }
    }
}

/// `what` is the group's word for the offsets in `old`.
fn shifted(
    group: &str,
    what: &str,
    old: &OldOffsets,
    distances: Vec<(TopicPartition, i64)>,
) -> Result<Vec<(TopicPartition, OffsetSpec)>> {
    let place = |(at, distance)| {
        let Some(offset) = old.get(&at) else {
            let message = format!("group {group:?} has no {what} to shift");
            return Err(Error::new(ErrorKind::NoOffset, message).with_partition(&at));
        };
        Ok((at, OffsetSpec::Offset(offset.saturating_add(distance).max(0))))
    };
    distances.into_iter().map(place).collect()
}
