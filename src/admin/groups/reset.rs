//! Moving a group's offsets in two steps: plan, then execute.

use std::collections::BTreeMap;

use super::Offsets;
use crate::admin::{Admin, OffsetSpec, Results};
use crate::{Error, ErrorKind, Result, TopicPartition};

/// What a reset would do. It comes from [`Admin::plan_reset`] or [`Admin::plan_shift`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct ResetPlan {
    group: String,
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

/// The move of one committed offset.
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
        let group = group.as_ref().to_owned();
        self.require_no_members(&group).await?;
        let commits = self.group_offsets(&group).await?;
        self.plan_from(group, &commits, places).await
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
        let group = group.as_ref().to_owned();
        self.require_no_members(&group).await?;
        let commits = self.group_offsets(&group).await?;
        let mut places = Vec::new();
        for (at, distance) in distances {
            let Some(commit) = commits.get(&at) else {
                let message = format!("group {group:?} has no committed offset to shift");
                return Err(Error::new(ErrorKind::NoOffset, message).with_partition(&at));
            };
            places.push((at, OffsetSpec::Offset(commit.offset.saturating_add(distance).max(0))));
        }
        self.plan_from(group, &commits, places).await
    }

    async fn plan_from(
        &self,
        group: String,
        commits: &Offsets,
        places: impl IntoIterator<Item = (impl Into<TopicPartition>, OffsetSpec)>,
    ) -> Result<ResetPlan> {
        let mut changes = BTreeMap::new();
        for (at, new) in self.list_offsets(places).await {
            let old = commits.get(&at).map(|commit| commit.offset);
            changes.insert(at, OffsetChange { old, new: new? });
        }
        Ok(ResetPlan { group, changes })
    }

    /// Commits a plan's new offsets, and fails as a whole if the group has gained members. If it
    /// is cancelled, any of them may have been stored, and the plan can be executed again.
    pub async fn execute_reset(&self, plan: &ResetPlan) -> Result<Results<TopicPartition>> {
        let offsets: Vec<_> = plan.changes.iter().map(|(at, to)| (at.clone(), to.new)).collect();
        self.alter_group_offsets(&plan.group, offsets).await
    }
}
