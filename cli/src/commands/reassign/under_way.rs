//! Listing and cancelling the moves that are under way.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use gracchus::admin::{Admin, BrokerInfo, PartitionReplica, Reassignment};
use gracchus::{Client, TopicPartition};

use super::{is_named, select};
use crate::args::reassign::Selection;
use crate::commands::brokers::size_cell;
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;
use crate::output::table::Table;
use crate::stderr;

/// A move may be stuck on a broker that hangs, and is worth listing all the more.
const SIZE_PATIENCE: Duration = Duration::from_secs(5);

type Moving = BTreeMap<TopicPartition, Reassignment>;

pub async fn list(client: &Client, json: bool) -> Result<(), Failure> {
    let admin = client.admin();
    let moving = admin.list_reassignments().await?;
    if moving.is_empty() {
        stderr::note("no partition is moving");
        return Ok(());
    }
    let sizes = sizes(&admin, &moving).await?;
    let rows = moving.iter().map(|(at, it)| {
        let size_on = |id: &i32| sizes.get(&PartitionReplica::new(at, *id)).copied();
        // The leader's log is the longest, give or take what retention has yet to delete.
        let size = it.original_replicas().iter().filter_map(size_on).max();
        let copied = it.adding_replicas().iter().map(size_on).min().flatten();
        [
            at.topic().into(),
            at.partition().into(),
            it.target_replicas().into(),
            it.adding_replicas().into(),
            it.removing_replicas().into(),
            size_cell(size, json),
            copied.zip(size).map(percent).into(),
        ]
    });
    let columns = ["topic", "partition", "target", "adding", "removing", "size", "percent"];
    Table { columns, rows: rows.collect() }.print(json).await
}

fn percent((copied, size): (i64, i64)) -> i64 {
    if copied >= size { 100 } else { (100.0 * copied as f64 / size as f64) as i64 }
}

/// Those that can be had.
async fn sizes(admin: &Admin, moving: &Moving) -> Result<BTreeMap<PartitionReplica, i64>, Failure> {
    let cluster = admin.describe_cluster().await?;
    let running = BTreeSet::from_iter(cluster.brokers().iter().map(BrokerInfo::id));
    let mut replicas = Vec::new();
    for (at, it) in moving {
        let ids = it.replicas().iter().filter(|id| running.contains(id));
        replicas.extend(ids.map(|id| PartitionReplica::new(at, *id)));
    }
    let logs = admin.timeout(SIZE_PATIENCE).describe_replica_log_dirs(replicas).await;
    if let Some(error) = logs.values().find_map(|logs| logs.as_ref().err()) {
        tracing::warn!("cannot tell how far every move is: {error}");
    }
    let sizes = logs.into_iter().filter_map(|(at, it)| Some((at, it.ok()?.current()?.bytes())));
    Ok(sizes.collect())
}

pub async fn cancel(
    client: &Client,
    selections: &[Selection],
    execute: bool,
    json: bool,
) -> Result<(), Failure> {
    let (admin, mut failures) = (client.admin(), ItemFailures::default());
    let mut moving = admin.list_reassignments().await?;
    if !selections.is_empty() {
        let selected = select(client, selections, &mut failures).await?;
        moving.retain(|at, _| selected.contains_key(at));
        for at in selected.keys().filter(|at| !moving.contains_key(at) && is_named(selections, at))
        {
            failures.add(Failure::new(format!("cannot cancel a move of {at}: it is not moving")));
        }
    }
    if moving.is_empty() {
        stderr::note("there is no move to cancel");
    } else if execute {
        for (at, result) in admin.cancel_reassignments(moving.keys()).await {
            if failures.check("cancel a move", result).is_none() {
                moving.remove(&at);
            }
        }
    }
    if !moving.is_empty() {
        let rows = moving.iter().map(|(at, it)| {
            let (target, back_to) = (it.target_replicas(), it.original_replicas());
            [at.topic().into(), at.partition().into(), target.into(), back_to.into()]
        });
        let columns = ["topic", "partition", "target", "back_to"];
        Table { columns, rows: rows.collect() }.print(json).await?;
        if !execute {
            note_not_executed();
        }
    }
    failures.finish()
}
