//! One look at the lag of some groups, and at who owns their partitions.

use std::collections::{BTreeMap, BTreeSet};

use gracchus::admin::{Admin, GroupFilter, GroupType, OffsetSpec};
use gracchus::{Error, ErrorKind, TopicPartition};

use crate::args::lag::LagArgs;
use crate::commands::groups::{OtherKinds, no_offsets};
use crate::failure::{Failure, ItemFailures};

#[derive(Debug, Clone)]
pub struct Row {
    pub group: String,
    pub partition: TopicPartition,
    /// `None` for a partition that a member owns, but in which the group has not committed.
    pub committed: Option<i64>,
    /// It may be unknown only where there is no commit.
    pub end: Option<i64>,
    pub member: Option<String>,
}

impl Row {
    pub fn lag(&self) -> Option<i64> {
        Some(self.end?.saturating_sub(self.committed?).max(0))
    }
}

type Place = (String, TopicPartition);

#[derive(Debug, Default)]
pub struct Reading {
    /// They are sorted by group and partition.
    pub rows: Vec<Row>,
    /// Whether some failure may pass.
    pub is_disturbed: bool,
    group_failures: Vec<Failure>,
    /// Each partition is reported once, however many groups read it.
    unknown_ends: BTreeMap<TopicPartition, Error>,
    /// Why some owners are not shown. The lag is right without them.
    warning: Option<String>,
}

impl Reading {
    pub async fn take(admin: &Admin, args: &LagArgs, with_owners: bool) -> Self {
        let mut reading = Self::default();
        let groups = chosen_groups(admin, args).await.unwrap_or_else(|error| {
            reading.fail(error);
            Vec::new()
        });
        let (mut commits, mut ends, mut answered) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        let mut others = OtherKinds::default();
        for (group, lags) in admin.lag_of_groups(groups).await {
            let Ok(lags) = lags.map_err(|error| reading.fail(error)) else { continue };
            if lags.is_empty() && !args.all {
                // An empty table would make a misspelt group look caught up.
                let refusal = others.refuse_share_group(admin, &group).await.err();
                reading.group_failures.push(refusal.unwrap_or_else(|| no_offsets(&group)));
            }
            for (at, lag) in lags {
                commits.insert(
                    (group.clone(), at.clone()),
                    lag.as_ref().ok().map(|it| it.committed()),
                );
                ends.insert(at, lag.map(|lag| lag.end()));
            }
            answered.push(group);
        }

        let mut owners = BTreeMap::new();
        if with_owners {
            owners = reading.find_owners(admin, answered).await;
        }
        let unasked = owners.keys().map(|(_, at)| at).filter(|at| !ends.contains_key(*at));
        let places = BTreeSet::from_iter(unasked).into_iter().map(|at| (at, OffsetSpec::Latest));
        // No lag depends on these ends, so they are not worth waiting for.
        let more = admin.without_retries().list_offsets(places).await;
        ends.extend(more.into_iter().filter(|(_, end)| end.is_ok()));
        for place in owners.keys() {
            commits.entry(place.clone()).or_insert(None);
        }
        for (place, committed) in commits {
            let (member, (group, partition)) = (owners.remove(&place), place);
            match ends.get(&partition).cloned().transpose() {
                Ok(end) => reading.rows.push(Row { group, partition, committed, end, member }),
                Err(error) => {
                    reading.is_disturbed |= error.is_retriable();
                    reading.unknown_ends.insert(partition, error);
                }
            }
        }
        reading
    }

    fn fail(&mut self, error: Error) {
        self.is_disturbed |= error.is_retriable();
        self.group_failures.push(error.into());
    }

    async fn find_owners(&mut self, admin: &Admin, groups: Vec<String>) -> BTreeMap<Place, String> {
        let mut owners = BTreeMap::new();
        for (name, group) in admin.describe_groups(groups).await {
            match group {
                Ok(group) => {
                    for member in group.members() {
                        let owned = member.assignment().iter().map(|at| (name.clone(), at.clone()));
                        owners.extend(owned.map(|place| (place, member.id().to_owned())));
                    }
                }
                Err(error) if error.kind() == ErrorKind::UnknownGroup => {}
                Err(error) => self.warning = Some(format!("some owners are unknown: {error}")),
            }
        }
        owners
    }

    /// Everything that went wrong.
    pub fn problems(&self) -> Vec<String> {
        let groups = self.group_failures.iter().map(ToString::to_string);
        let partitions = self.unknown_ends.values().map(ToString::to_string);
        groups.chain(partitions).chain(self.warning.clone()).collect()
    }

    /// Reports what went wrong, and gives the exit status.
    pub fn finish(self) -> Result<(), Failure> {
        self.warning.iter().for_each(|warning| tracing::warn!("{warning}"));
        self.unknown_ends.values().for_each(|error| tracing::error!("{error}"));
        let mut failures = ItemFailures::default();
        self.group_failures.into_iter().for_each(|failure| failures.add(failure));
        if let count @ 1.. = self.unknown_ends.len() {
            failures.add(Failure::new(format!("the lag is unknown for {count} of the partitions")));
        }
        failures.finish()
    }
}

async fn chosen_groups(admin: &Admin, args: &LagArgs) -> gracchus::Result<Vec<String>> {
    if !args.all {
        return Ok(args.groups.clone());
    }
    let groups = admin.list_groups_matching(&GroupFilter::all()).await?;
    let committing = groups.iter().filter(|group| *group.group_type() != GroupType::Share);
    Ok(committing.map(|group| group.id().to_owned()).collect())
}
