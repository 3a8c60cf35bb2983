//! The rows of share groups, whose lag the broker counts.

use std::collections::{BTreeMap, BTreeSet};

use gracchus::admin::{Admin, OffsetSpec, ShareGroupInfo};
use gracchus::{ErrorKind, TopicPartition};

use super::reading::{Reading, Row};
use crate::args::lag::LagArgs;
use crate::commands::groups::share::explain_start;
use crate::failure::Failure;

impl Reading {
    pub(super) async fn add_share_groups(
        &mut self,
        admin: &Admin,
        groups: BTreeMap<String, gracchus::Result<ShareGroupInfo>>,
        args: &LagArgs,
    ) {
        let described = |(name, group): (String, gracchus::Result<_>)| {
            Some((name, group.map_err(|error| self.fail(error)).ok()?))
        };
        let groups = BTreeMap::from_iter(groups.into_iter().filter_map(described));
        let mut rows = Vec::new();
        for (group, offsets) in admin.offsets_of_share_groups(groups.keys()).await {
            let offsets = match offsets {
                Ok(offsets) => offsets,
                // It was deleted after it was listed.
                Err(error) if args.all && error.kind() == ErrorKind::UnknownGroup => continue,
                Err(error) => {
                    self.fail(error);
                    continue;
                }
            };
            let (mut readers, first) = (readers(&groups[&group]), rows.len());
            let is_complete = offsets.values().all(Result::is_ok);
            for (partition, offset) in offsets {
                match offset {
                    Ok(offset) => rows.push(Row {
                        group: group.clone(),
                        committed: offset.start_offset(),
                        end: None,
                        unfinished: offset.lag(),
                        members: readers.remove(&partition).unwrap_or_default(),
                        partition,
                    }),
                    Err(error) => self.fail_partition(partition, error),
                }
            }
            if is_complete && !args.all {
                self.explain_missing_starts(admin, &group, &rows[first..], args.watch).await;
            }
        }
        if rows.iter().any(|row| row.committed.is_some() && row.unfinished.is_none()) {
            self.warnings.push(
                "the broker has not counted a share group's lag, as before Kafka 4.2, so it is \
                taken from the start offset and may be too high"
                    .to_owned(),
            );
        }
        let partitions = BTreeSet::from_iter(rows.iter().map(|row| &row.partition));
        let ends =
            admin.list_offsets(partitions.into_iter().map(|at| (at, OffsetSpec::Latest))).await;
        rows.into_iter().for_each(|row| self.add(row, &ends));
    }

    /// A group without any start offset fails, since an empty table would look like no lag. One
    /// that is being watched may get them at any moment.
    async fn explain_missing_starts(
        &mut self,
        admin: &Admin,
        group: &str,
        rows: &[Row],
        is_watched: bool,
    ) {
        let missing = Vec::from_iter(rows.iter().filter(|row| row.committed.is_none()));
        if missing.is_empty() && !rows.is_empty() {
            return;
        }
        let topic = missing.first().map_or("TOPIC", |row| row.partition.topic());
        let has_none = missing.len() == rows.len();
        // A reset of the whole topic would repeat what is finished in its other partitions.
        let (extent, position) = match has_none {
            true => (String::new(), "earliest"),
            false => (format!(" in {} of its partitions", missing.len()), "PARTITION:OFFSET"),
        };
        let start = explain_start(admin, group, &format!("{topic} --share --to {position}")).await;
        let text = format!(
            "share group {group:?} has no start offset{extent} until a member acknowledges a \
            record. {start}"
        );
        if has_none && (rows.is_empty() || !is_watched) {
            self.group_failures.push(Failure::new(text));
        } else {
            self.notes.push(text);
        }
    }
}

/// The ids of the members that read each partition.
fn readers(group: &ShareGroupInfo) -> BTreeMap<&TopicPartition, Vec<String>> {
    let mut readers = BTreeMap::<_, Vec<_>>::new();
    for member in group.members() {
        for partition in member.assignment() {
            readers.entry(partition).or_default().push(member.id().to_owned());
        }
    }
    readers
}
