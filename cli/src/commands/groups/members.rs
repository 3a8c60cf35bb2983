//! `groups describe` and `groups remove-members`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};

use gracchus::admin::{
    Admin, BrokerInfo, GroupFilter, GroupInfo, GroupType, MemberInfo, ShareGroupInfo,
    ShareMemberInfo,
};
use gracchus::{Error, ErrorKind, GroupProtocol, TopicPartition};
use serde_json::Value;

use super::share::{is_share_group, share_groups_among};
use super::without_group;
use crate::args::groups::RemoveMembersArgs;
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;
use crate::output::table::Table;
use crate::stderr;

/// What is shown of a group of any type.
struct Group<'a> {
    kind: GroupType,
    state: &'a str,
    assignor: Option<&'a str>,
    epoch: Option<i32>,
    coordinator: Option<&'a BrokerInfo>,
    members: Vec<Member<'a>>,
}

#[derive(Clone, Copy)]
struct Member<'a> {
    id: &'a str,
    client_id: &'a str,
    host: &'a str,
    assignment: &'a [TopicPartition],
    instance_id: Option<&'a str>,
}

impl<'a> Group<'a> {
    fn of_consumers(group: &'a GroupInfo) -> Self {
        let member = |it: &'a MemberInfo| Member {
            id: it.id(),
            client_id: it.client_id(),
            host: it.host(),
            assignment: it.assignment(),
            instance_id: it.instance_id(),
        };
        let is_classic = group.protocol() == GroupProtocol::Classic;
        Self {
            kind: if is_classic { GroupType::Classic } else { GroupType::Consumer },
            state: group.state(),
            assignor: group.assignor(),
            epoch: group.epoch(),
            coordinator: group.coordinator(),
            members: group.members().iter().map(member).collect(),
        }
    }

    fn of_share(group: &'a ShareGroupInfo) -> Self {
        let member = |it: &'a ShareMemberInfo| Member {
            id: it.id(),
            client_id: it.client_id(),
            host: it.host(),
            assignment: it.assignment(),
            instance_id: None,
        };
        Self {
            kind: GroupType::Share,
            state: group.state(),
            assignor: group.assignor(),
            epoch: Some(group.epoch()),
            coordinator: group.coordinator(),
            members: group.members().iter().map(member).collect(),
        }
    }
}

pub async fn describe(admin: &Admin, names: &[String], json: bool) -> Result<(), Failure> {
    let described = admin.describe_groups(names).await;
    let is_unknown = |error: &Error| error.kind() == ErrorKind::UnknownGroup;
    let unknown = described.iter().filter(|(_, group)| group.as_ref().is_err_and(is_unknown));
    let share_groups = share_groups_among(admin, unknown.map(|(name, _)| name)).await;

    let (mut groups, mut failures) = (Vec::new(), ItemFailures::default());
    let mut others = OtherKinds::default();
    for (name, group) in &described {
        let group = match share_groups.get(name) {
            Some(group) => group.as_ref().map(Group::of_share),
            None => group.as_ref().map(Group::of_consumers),
        };
        match group {
            Ok(group) => groups.push((name.as_str(), group)),
            Err(error) => failures.add(others.explain(admin, name, error.clone()).await),
        }
    }
    let members =
        groups.iter().flat_map(|(name, group)| group.members.iter().map(|it| (*name, *it)));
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
        Err(error)
            if error.kind() == ErrorKind::UnknownGroup && is_share_group(admin, name).await? =>
        {
            return Err(Failure::new(format!(
                "{name:?} is a share group, whose members Kafka cannot remove; \
                stop them, or wait until their sessions end"
            )));
        }
        Err(error) => return Err(OtherKinds::default().explain(admin, name, error).await),
    };
    let mut members =
        Vec::from_iter(Group::of_consumers(&group).members.into_iter().map(|it| (name, it)));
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
    members.retain(|(_, it)| is_removed(it.id) || it.instance_id.is_some_and(is_removed));
    print(members, false, json).await?;
    let mut failures = ItemFailures::default();
    for (member, result) in results {
        failures.check(format_args!("remove {member:?}"), result);
    }
    failures.finish()
}

/// The types of the groups. One that cannot be described, such as a streams group, would otherwise
/// be said not to exist.
#[derive(Debug, Default)]
struct OtherKinds(Option<BTreeMap<String, GroupType>>);

impl OtherKinds {
    /// It lists the groups when it first needs them. That only serves a message, so it may fail.
    async fn explain(&mut self, admin: &Admin, group: &str, error: Error) -> Failure {
        if error.kind() != ErrorKind::UnknownGroup {
            return error.into();
        }
        if self.0.is_none() {
            let listed = admin.without_retries().list_groups_matching(&GroupFilter::all()).await;
            let types = (listed.unwrap_or_default().into_iter())
                .map(|group| (group.id().to_owned(), group.group_type().clone()));
            self.0 = Some(types.collect());
        }
        match self.0.as_ref().and_then(|types| types.get(group)) {
            None | Some(GroupType::Classic | GroupType::Consumer | GroupType::Share) => {
                error.into()
            }
            Some(kind) => Failure::new(format!(
                "{group:?} is a {kind} group, which this command does not support"
            )),
        }
    }
}

async fn print(
    members: Vec<(&str, Member<'_>)>,
    with_group: bool,
    json: bool,
) -> Result<(), Failure> {
    if members.is_empty() {
        return Ok(());
    }
    let is_for_person = !json && io::stdout().is_terminal();
    let row = |(group, member): (&str, Member)| {
        let partitions = match member.assignment {
            partitions @ [_, ..] if is_for_person => abridged(partitions).into(),
            partitions => Value::from_iter(partitions.iter().map(ToString::to_string)),
        };
        let [group, id, client_id, host] =
            [group, member.id, member.client_id, member.host].map(Value::from);
        [group, id, client_id, host, partitions, member.instance_id.into()]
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

fn summary(name: &str, group: &Group) -> String {
    let mut facts = vec![match group.members.len() {
        0 => "no members".to_owned(),
        1 => "1 member".to_owned(),
        count => format!("{count} members"),
    }];
    facts.extend(group.assignor.map(|name| format!("assignor {name:?}")));
    facts.extend(group.epoch.map(|epoch| format!("epoch {epoch}")));
    facts.extend(group.coordinator.map(|broker| format!("coordinator {}", broker.id())));
    format!("{} group {name:?} is {}: {}", group.kind, group.state.escape_debug(), facts.join(", "))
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
