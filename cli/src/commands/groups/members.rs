//! `groups describe` and `groups remove-members`.

use std::io::{self, IsTerminal};

use gracchus::admin::{Admin, GroupInfo, MemberInfo};
use gracchus::{Error, ErrorKind, GroupProtocol, TopicPartition};
use serde_json::Value;

use super::{OtherKinds, not_supported, without_group};
use crate::args::groups::RemoveMembersArgs;
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;
use crate::output::table::Table;
use crate::stderr;

pub async fn describe(admin: &Admin, names: &[String], json: bool) -> Result<(), Failure> {
    let (mut groups, mut failures) = (Vec::new(), ItemFailures::default());
    let mut others = OtherKinds::default();
    for (name, group) in admin.describe_groups(names).await {
        match group {
            Ok(group) => groups.push((name, group)),
            Err(error) => failures.add(explain(admin, &mut others, &name, error).await),
        }
    }
    let members = (groups.iter())
        .flat_map(|(name, group)| group.members().iter().map(move |it| (name.as_str(), it)));
    print(members.collect(), names.len() > 1, json).await?;
    if io::stderr().is_terminal() {
        groups.iter().for_each(|(name, group)| stderr::note(summary(name, group)));
    }
    failures.finish()
}

pub async fn remove(admin: &Admin, args: &RemoveMembersArgs, json: bool) -> Result<(), Failure> {
    let name = args.group.as_str();
    let group = match admin.describe_groups([name]).await.all() {
        Ok(mut groups) => groups.remove(name).expect("each name has a result"),
        Err(error) => return Err(explain(admin, &mut OtherKinds::default(), name, error).await),
    };
    let mut members = Vec::from_iter(group.members().iter().map(|member| (name, member)));
    if args.all && !args.execute {
        print(members, false, json).await?;
        note_not_executed();
        return Ok(());
    }
    let results = match args.all {
        true => admin.remove_all_group_members(name).await?,
        false => admin.remove_group_members(name, &args.members).await?,
    };
    let is_removed = |id: &str| matches!(results.get(id), Some(Ok(())));
    members.retain(|(_, it)| is_removed(it.id()) || it.instance_id().is_some_and(is_removed));
    print(members, false, json).await?;
    let mut failures = ItemFailures::default();
    for (member, result) in results {
        failures.check(format_args!("remove {member:?}"), result);
    }
    failures.finish()
}

async fn explain(admin: &Admin, others: &mut OtherKinds, group: &str, error: Error) -> Failure {
    if error.kind() == ErrorKind::UnknownGroup
        && let Some(kind) = others.type_of(admin, group).await
    {
        return not_supported(group, kind);
    }
    error.into()
}

async fn print(
    members: Vec<(&str, &MemberInfo)>,
    with_group: bool,
    json: bool,
) -> Result<(), Failure> {
    if members.is_empty() {
        return Ok(());
    }
    let is_for_person = !json && io::stdout().is_terminal();
    let row = |(group, member): (&str, &MemberInfo)| {
        let partitions = match member.assignment() {
            partitions @ [_, ..] if is_for_person => abridged(partitions).into(),
            partitions => Value::from_iter(partitions.iter().map(ToString::to_string)),
        };
        let [group, id, client_id, host] =
            [group, member.id(), member.client_id(), member.host()].map(Value::from);
        [group, id, client_id, host, partitions, member.instance_id().into()]
    };
    let columns = ["group", "member", "client_id", "host", "partitions", "instance_id"];
    let table = Table { columns, rows: members.into_iter().map(row).collect() };
    match with_group {
        true => table.print(json).await,
        false => without_group::<6, 5>(table).print(json).await,
    }
}

/// Writes sorted partitions as `orders:0-2,5 refunds:1`.
fn abridged(partitions: &[TopicPartition]) -> String {
    let run = |run: &[TopicPartition]| match run {
        [first, .., last] => format!("{}-{}", first.partition(), last.partition()),
        _ => run[0].partition().to_string(),
    };
    let topics = partitions.chunk_by(|a, b| a.topic() == b.topic()).map(|partitions| {
        let runs = partitions.chunk_by(|a, b| a.partition().checked_add(1) == Some(b.partition()));
        format!("{}:{}", partitions[0].topic(), Vec::from_iter(runs.map(run)).join(","))
    });
    Vec::from_iter(topics).join(" ")
}

fn summary(name: &str, group: &GroupInfo) -> String {
    let kind = if group.protocol() == GroupProtocol::Classic { "classic" } else { "consumer" };
    let mut facts = vec![match group.members().len() {
        0 => "no members".to_owned(),
        1 => "1 member".to_owned(),
        count => format!("{count} members"),
    }];
    facts.extend(group.assignor().map(|name| format!("assignor {name:?}")));
    facts.extend(group.epoch().map(|epoch| format!("epoch {epoch}")));
    facts.extend(group.coordinator().map(|broker| format!("coordinator {}", broker.id())));
    format!("{kind} group {name:?} is {}: {}", group.state().escape_debug(), facts.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_partitions_are_abridged() {
        let partitions = [("a", 0), ("a", 1), ("a", 2), ("a", 5), ("b", 6), ("b", i32::MAX)];
        assert_eq!(abridged(&partitions.map(TopicPartition::from)), "a:0-2,5 b:6,2147483647");
    }
}
