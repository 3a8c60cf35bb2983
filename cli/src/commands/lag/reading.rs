//! One look at the lag of some groups, and at who owns their partitions.

use std::collections::{BTreeMap, BTreeSet};

use gracchus::admin::{Admin, GroupFilter, GroupType, OffsetSpec};
use gracchus::{Error, ErrorKind, TopicPartition};

use crate::args::lag::LagArgs;
use crate::commands::groups::no_offsets;
use crate::commands::groups::share::share_groups_among;
use crate::failure::{Failure, ItemFailures};

#[derive(Debug, Clone)]
pub struct Row {
    pub group: String,
    pub partition: TopicPartition,
    /// For a share group it is the start offset. It is `None` for a partition that the group has
    /// been assigned, but has no offset in.
    pub committed: Option<i64>,
    /// It may be unknown only where there is no commit.
    pub end: Option<i64>,
    /// The broker's count of the offsets that a share group has yet to finish with.
    pub unfinished: Option<i64>,
    /// Only a share group can have several.
    pub members: Vec<String>,
}

impl Row {
    pub fn lag(&self) -> Option<i64> {
        self.unfinished.or_else(|| Some(self.end?.saturating_sub(self.committed?).max(0)))
    }

    /// The members' ids with commas between them. It is text even for several, since programs
    /// count on that.
    pub fn member_ids(&self) -> Option<String> {
        (!self.members.is_empty()).then(|| self.members.join(","))
    }

    /// Several ids would not fit on a screen.
    pub fn member_for_person(&self) -> Option<String> {
        match self.members.len() {
            ..2 => self.member_ids(),
            count => Some(format!("{count} members")),
        }
    }
}

type Place = (String, TopicPartition);

#[derive(Debug, Default)]
pub struct Reading {
    /// They are sorted by group and partition.
    pub rows: Vec<Row>,
    /// Whether some failure may pass.
    pub is_disturbed: bool,
    pub(super) group_failures: Vec<Failure>,
    /// Each partition is reported once, however many groups read it.
    unknown_ends: BTreeMap<TopicPartition, Error>,
    /// What the rows lack, such as some owners. These are no failures.
    pub(super) warnings: Vec<String>,
    /// Why some partitions of share groups have no figures.
    pub notes: Vec<String>,
}

impl Reading {
    pub async fn take(admin: &Admin, args: &LagArgs, with_owners: bool) -> Self {
        let mut reading = Self::default();
        let (groups, mut others) = chosen_groups(admin, args).await.unwrap_or_else(|error| {
            reading.fail(error);
            Default::default()
        });
        let (mut commits, mut ends, mut answered) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (group, lags) in admin.lag_of_groups(groups).await {
            let Ok(lags) = lags.map_err(|error| reading.fail(error)) else { continue };
            if lags.is_empty() && !args.all {
                others.push(group.clone());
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
        let share_groups = share_groups_among(admin, &others).await;
        for group in others.iter().filter(|group| !args.all && !share_groups.contains_key(*group)) {
            // An empty table would make a misspelt group look caught up.
            reading.group_failures.push(no_offsets(group));
        }
        answered.retain(|group| !share_groups.contains_key(group));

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
            let (members, (group, partition)) = (Vec::from_iter(owners.remove(&place)), place);
            let row = Row { group, partition, committed, end: None, unfinished: None, members };
            reading.add(row, &ends);
        }
        reading.add_share_groups(admin, share_groups, args).await;
        reading.rows.sort_by(|a, b| a.group.cmp(&b.group));
        reading
    }

    pub(super) fn add(&mut self, row: Row, ends: &BTreeMap<TopicPartition, gracchus::Result<i64>>) {
        match ends.get(&row.partition).cloned().transpose() {
            Ok(end) => self.rows.push(Row { end, ..row }),
            Err(error) => self.fail_partition(row.partition, error),
        }
    }

    pub(super) fn fail_partition(&mut self, partition: TopicPartition, error: Error) {
        self.is_disturbed |= error.is_retriable();
        self.unknown_ends.insert(partition, error);
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.is_disturbed |= error.is_retriable();
        self.group_failures.push(error.into());
    }

    async fn find_owners(&mut self, admin: &Admin, groups: Vec<String>) -> BTreeMap<Place, String> {
        let (mut owners, mut failure) = (BTreeMap::new(), None);
        for (name, group) in admin.describe_groups(groups).await {
            match group {
                Ok(group) => {
                    for member in group.members() {
                        let owned = member.assignment().iter().map(|at| (name.clone(), at.clone()));
                        owners.extend(owned.map(|place| (place, member.id().to_owned())));
                    }
                }
                Err(error) if error.kind() == ErrorKind::UnknownGroup => {}
                Err(error) => failure = Some(error),
            }
        }
        self.warnings.extend(failure.map(|error| format!("some owners are unknown: {error}")));
        owners
    }

    /// Everything that went wrong, or needs explaining.
    pub fn problems(&self) -> Vec<String> {
        let groups = self.group_failures.iter().map(ToString::to_string);
        let partitions = self.unknown_ends.values().map(ToString::to_string);
        groups.chain(partitions).chain(self.warnings.clone()).chain(self.notes.clone()).collect()
    }

    /// Reports what went wrong, and gives the exit status.
    pub fn finish(self) -> Result<(), Failure> {
        self.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        self.unknown_ends.values().for_each(|error| tracing::error!("{error}"));
        let mut failures = ItemFailures::default();
        self.group_failures.into_iter().for_each(|failure| failures.add(failure));
        if let count @ 1.. = self.unknown_ends.len() {
            failures.add(Failure::new(format!("the lag is unknown for {count} of the partitions")));
        }
        failures.finish()
    }
}

/// Gives the groups that may have commits, and those that are known to be share groups.
async fn chosen_groups(
    admin: &Admin,
    args: &LagArgs,
) -> gracchus::Result<(Vec<String>, Vec<String>)> {
    if !args.all {
        return Ok((args.groups.clone(), Vec::new()));
    }
    let (mut committing, mut sharing) = (Vec::new(), Vec::new());
    for group in admin.list_groups_matching(&GroupFilter::all()).await? {
        let is_share = *group.group_type() == GroupType::Share;
        if is_share { &mut sharing } else { &mut committing }.push(group.id().to_owned());
    }
    Ok((committing, sharing))
}
