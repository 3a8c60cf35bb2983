//! Moving a group's offsets in two steps: plan, then execute.

use std::collections::BTreeMap;

use crate::admin::{Admin, OffsetSpec, Results};
use crate::{Result, TopicPartition};

/// What a reset would do. It comes from [`Admin::plan_reset`].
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
