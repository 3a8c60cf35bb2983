//! `gracchus groups`, and what `lag` and `reset` share with it.

mod changes;
mod members;
pub mod share;

use gracchus::ErrorKind;
use gracchus::admin::{Admin, GroupFilter, GroupListing};
use serde_json::Value;

use crate::args::groups::{GroupAction, GroupFilters, GroupsArgs};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;

pub async fn run(args: &GroupsArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    if args.action.is_some() && !(args.filters.types.is_empty() && args.filters.states.is_empty()) {
        return Err(Failure::usage(
            "--type and --state only filter the list of groups, and follow list",
        ));
    }
    let admin = &cluster.connect().await?.admin();
    match &args.action {
        None => list(admin, &args.filters, json).await,
        Some(GroupAction::List(filters)) => list(admin, filters, json).await,
        Some(GroupAction::Describe { names }) => members::describe(admin, names, json).await,
        Some(GroupAction::RemoveMembers(args)) => members::remove(admin, args, json).await,
        Some(GroupAction::Delete { names }) => changes::delete(admin, names).await,
        Some(GroupAction::DeleteOffsets { group, topics }) => {
            changes::delete_offsets(admin, group, topics, json).await
        }
    }
}

async fn list(admin: &Admin, args: &GroupFilters, json: bool) -> Result<(), Failure> {
    let filter = match args.types.is_empty() {
        true => GroupFilter::all(),
        false => GroupFilter::all().types(args.types.iter().map(|name| name.as_str().into())),
    };
    let groups = admin.list_groups_matching(&filter).await?;
    // Before Kafka 2.6 a listing has no states, so they are also filtered here.
    let stateless = groups.iter().filter(|group| group.state().is_none()).map(GroupListing::id);
    let described = admin.describe_groups(stateless).await;

    let (mut rows, mut failures) = (Vec::new(), ItemFailures::default());
    for group in &groups {
        let state = match described.get(group.id()) {
            None => group.state(),
            Some(Err(error)) if error.kind() == ErrorKind::UnknownGroup => continue,
            Some(info) => {
                let state = info.as_ref().map(|info| info.state()).map_err(Clone::clone);
                failures.check(format_args!("describe {:?}", group.id()), state)
            }
        };
        let is_wanted = |wanted: &String| state.is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        if args.states.is_empty() || args.states.iter().any(is_wanted) {
            let protocol_type = Some(group.protocol_type()).filter(|name| !name.is_empty());
            let group_type = group.group_type().to_string();
            rows.push([group.id().into(), group_type.into(), state.into(), protocol_type.into()]);
        }
    }
    Table { columns: ["group", "type", "state", "protocol_type"], rows }.print(json).await?;
    failures.finish()
}

pub fn no_offsets(group: &str) -> Failure {
    Failure::new(format!("group {group:?} has no committed offsets"))
}

pub fn shell_word(text: &str) -> String {
    match text.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// Drops the first column, which has the group, from a table about one group.
pub fn without_group<const N: usize, const M: usize>(table: Table<N>) -> Table<M> {
    const { assert!(M + 1 == N) };
    let rest = |mut row: [Value; N]| std::array::from_fn(|at| row[at + 1].take());
    let columns = std::array::from_fn(|at| table.columns[at + 1]);
    Table { columns, rows: table.rows.into_iter().map(rest).collect() }
}
