//! Showing a plan, saving it, and starting its moves.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use gracchus::admin::{Admin, PartitionReplica, ReplicationFactorChange};
use gracchus::{ErrorKind, TopicPartition};
use serde_json::Value;

use super::plan::{Destination, Layout, Move, Plan};
use super::plan_file;
use crate::args::reassign::PlanArgs;
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;
use crate::output::table::Table;
use crate::stderr;

type Moves = BTreeMap<TopicPartition, Move>;

pub async fn run(
    layout: &Layout,
    Plan { mut moves, under_way }: Plan,
    flags: &PlanArgs,
    cluster: &Cluster,
    json: bool,
    failures: &mut ItemFailures,
) -> Result<(), Failure> {
    if let Some(path) = &flags.save {
        let plan = plan_file::text(moves.iter().map(|(at, it)| (at, &it.new)));
        write_new(path, &plan, "--save")?;
    }
    if under_way > 0 {
        stderr::note(format_args!("partitions that are moving already: {under_way}"));
    }
    if moves.is_empty() {
        stderr::note("there is no move to start");
        return Ok(());
    }
    // The way back is known before anything changes, in case the command is interrupted.
    let rollback = plan_file::text(moves.iter().map(|(at, it)| (at, &it.old)));
    match &flags.rollback {
        Some(path) => write_new(path, &rollback, "--rollback")?,
        None if flags.execute => stderr::note(format_args!(
            "to go back, give this to `gracchus reassign apply -`: {}",
            rollback.replace('\n', "")
        )),
        None => {}
    }
    if flags.execute {
        stderr::drain().await;
        let admin = &layout.client.admin();
        start_between_brokers(admin, &mut moves, failures).await;
        start_between_dirs(admin, &mut moves, cluster.timeout, failures).await;
        if moves.is_empty() {
            return Ok(());
        }
    }
    table(&moves).print(json).await?;
    summarize(&moves, flags.execute);
    Ok(())
}

/// An existing file may be the only record of where the partitions were, so it is never replaced.
fn write_new(path: &Path, text: &str, flag: &str) -> Result<(), Failure> {
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            if path.is_file() && std::fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
                return Ok(());
            }
            Err(Failure::new(format!("{path:?} exists; give {flag} a new file")))
        }
        written => written.map_err(|error| Failure::new(format!("cannot write {path:?}: {error}"))),
    }
}

/// Removes the moves that fail.
async fn start_between_brokers(admin: &Admin, moves: &mut Moves, failures: &mut ItemFailures) {
    let mut targets = BTreeMap::from_iter(
        (moves.iter().filter(|(_, it)| it.old.replicas != it.new.replicas))
            .map(|(at, it)| (at.clone(), it.new.replicas.clone())),
    );
    // The plan may rest on a broker's stale view. Where the controller can, it makes sure that no
    // partition gets another number of replicas than the plan shows.
    let same_size = targets.iter().filter(|(at, new)| moves[*at].old.replicas.len() == new.len());
    let same_size = Vec::from_iter(same_size.map(|(at, new)| (at.clone(), new.clone())));
    let mut results =
        admin.reassign_partitions(same_size, ReplicationFactorChange::Forbid).await.into_map();
    results.retain(|_, it| !it.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unsupported));
    targets.retain(|at, _| !results.contains_key(at));
    results.extend(admin.reassign_partitions(targets, ReplicationFactorChange::Allow).await);
    for (at, result) in results {
        if failures.check("start a move", result).is_none() {
            moves.remove(&at);
        }
    }
}

/// A broker learns of a new replica a moment after the controller has assigned it.
async fn start_between_dirs(
    admin: &Admin,
    moves: &mut Moves,
    timeout: Duration,
    failures: &mut ItemFailures,
) {
    let (began, mut left) = (Instant::now(), BTreeMap::new());
    for (at, it) in moves.iter() {
        let dirs = it.new.dirs.iter();
        left.extend(dirs.map(|(id, dir)| (PartitionReplica::new(at, *id), dir.clone())));
    }
    // The library pauses before it calls a replica unknown, so this does not spin.
    while !left.is_empty() {
        for (replica, result) in admin.alter_replica_log_dirs(&left).await {
            let is_early =
                result.as_ref().is_err_and(|it| it.kind() == ErrorKind::UnknownPartition);
            if is_early && began.elapsed() < timeout {
                continue;
            }
            let (at, dir) = (replica.partition(), left.remove(&replica).unwrap_or_default());
            if failures.check(format_args!("move a replica to {dir:?}"), result).is_none()
                && let Some(it) = moves.get_mut(at)
            {
                it.old.dirs.remove(&replica.broker());
                it.new.dirs.remove(&replica.broker());
            }
        }
    }
    moves.retain(|_, it| it.old != it.new);
}

fn table(moves: &Moves) -> Table<5> {
    let rows = moves.iter().map(|(at, Move { old, new })| {
        let dirs = Value::from_iter(new.dirs.iter().map(|(id, dir)| format!("{id}:{dir}")));
        let [old, new] = [old, new].map(|it: &Destination| it.replicas.as_slice().into());
        [at.topic().into(), at.partition().into(), old, new, dirs]
    });
    Table { columns: ["topic", "partition", "old", "new", "log_dirs"], rows: rows.collect() }
}

fn summarize(moves: &Moves, were_started: bool) {
    let lists = || moves.values().map(|it| (&it.old.replicas, &it.new.replicas));
    let resized = lists().filter(|(old, new)| old.len() != new.len()).count();
    if resized > 0 {
        tracing::warn!("partitions whose replication factor changes: {resized}");
    }
    let copies = lists().map(|(old, new)| new.iter().filter(|id| !old.contains(id)).count());
    match copies.sum::<usize>() {
        0 => {}
        copies if were_started => {
            stderr::note(format_args!("replicas to copy: {copies}; `gracchus reassign` lists them"))
        }
        copies => stderr::note(format_args!("replicas to copy: {copies}")),
    }
    if !were_started {
        note_not_executed();
    } else if lists().any(|(old, new)| old.first() != new.first()) {
        stderr::note("after the moves, `gracchus elect` hands over to the new preferred leaders");
    }
}
