//! `groups delete` and `groups delete-offsets`.

use std::collections::BTreeSet;

use gracchus::admin::Admin;
use gracchus::{ErrorKind, TopicPartition};

use super::no_offsets;
use super::share::{is_share_group, start_offsets};
use crate::args::groups::TopicPart;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;

pub async fn delete(admin: &Admin, names: &[String]) -> Result<(), Failure> {
    let mut failures = ItemFailures::default();
    for (name, result) in admin.delete_groups(names).await {
        let cause = match certain_refusal(&result) {
            Some(ErrorKind::GroupInUse) => "it has live members; stop them first",
            Some(ErrorKind::UnknownGroup) => "there is no such group",
            _ => {
                failures.check(format_args!("delete {name:?}"), result);
                continue;
            }
        };
        failures.add(Failure::new(format!("cannot delete {name:?}: {cause}")));
    }
    failures.finish()
}

/// It prints the offsets that it has deleted, from which `reset` can restore them.
pub async fn delete_offsets(
    admin: &Admin,
    group: &str,
    topics: &[TopicPart],
    json: bool,
) -> Result<(), Failure> {
    let commits = admin.group_offsets(group).await?;
    if commits.is_empty() {
        return match is_share_group(admin, group).await? {
            true => delete_start_offsets(admin, group, topics, json).await,
            false => Err(no_offsets(group)),
        };
    }
    let (mut chosen, mut failures) = (BTreeSet::new(), ItemFailures::default());
    let absent =
        |place| Failure::new(format!("group {group:?} has no committed offset in {place}"));
    for TopicPart { topic, partitions } in topics {
        let named = match partitions {
            Some(numbers) => {
                numbers.iter().map(|n| TopicPartition::new(topic.as_str(), *n)).collect()
            }
            None => Vec::from_iter(commits.keys().filter(|at| at.topic() == topic).cloned()),
        };
        if named.is_empty() {
            failures.add(absent(format!("{topic:?}")));
        }
        for at in named {
            if commits.contains_key(&at) {
                chosen.insert(at);
            } else {
                failures.add(absent(at.to_string()));
            }
        }
    }
    let mut rows = Vec::new();
    for (at, result) in admin.delete_group_offsets(group, chosen).await? {
        if certain_refusal(&result) == Some(ErrorKind::GroupInUse) {
            let cause = "live members of the group may read the topic";
            failures.add(Failure::new(format!("cannot delete the offset in {at}: {cause}")));
        } else if failures.check("delete an offset", result).is_some() {
            rows.push([at.topic().into(), at.partition().into(), commits[&at].offset().into()]);
        }
    }
    if !rows.is_empty() {
        Table { columns: ["topic", "partition", "old"], rows }.print(json).await?;
    }
    failures.finish()
}

/// Kafka deletes a share group's offsets only by whole topics.
async fn delete_start_offsets(
    admin: &Admin,
    group: &str,
    topics: &[TopicPart],
    json: bool,
) -> Result<(), Failure> {
    let starts = start_offsets(admin, group).await?;
    let (mut chosen, mut failures) = (Vec::new(), ItemFailures::default());
    for TopicPart { topic, partitions } in topics {
        if partitions.is_some() {
            failures.add(Failure::new(format!(
                "{group:?} is a share group, whose offsets go by whole topics; \
                name {topic:?} without partitions"
            )));
        } else if starts.keys().any(|at| at.topic() == topic) {
            chosen.push(topic);
        } else {
            failures.add(Failure::new(format!("group {group:?} has no start offset in {topic:?}")));
        }
    }
    let mut rows = Vec::new();
    for (topic, result) in admin.delete_share_group_offsets(group, chosen).await? {
        if failures.check(format_args!("delete the offsets in {topic:?}"), result).is_some() {
            let deleted = starts.iter().filter(|(at, _)| at.topic() == topic);
            rows.extend(
                deleted.map(|(at, old)| [at.topic().into(), at.partition().into(), (*old).into()]),
            );
        }
    }
    if !rows.is_empty() {
        Table { columns: ["topic", "partition", "old"], rows }.print(json).await?;
    }
    failures.finish()
}

fn certain_refusal(result: &gracchus::Result<()>) -> Option<ErrorKind> {
    result.as_ref().err().filter(|error| !error.may_be_written()).map(gracchus::Error::kind)
}
