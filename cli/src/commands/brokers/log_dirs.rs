//! `gracchus brokers log-dirs`

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};

use gracchus::admin::{Admin, BrokerInfo, LogDir};
use indicatif::HumanBytes;
use serde_json::Value;

use super::check_runs;
use crate::args::brokers::LogDirsArgs;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;

pub async fn run(admin: &Admin, args: &LogDirsArgs, json: bool) -> Result<(), Failure> {
    let (cluster, mut failures) = (admin.describe_cluster().await?, ItemFailures::default());
    let mut ids = args.brokers.clone();
    ids.retain(|id| check_runs(&cluster, *id).map_err(|failure| failures.add(failure)).is_ok());
    if args.brokers.is_empty() {
        ids.extend(cluster.brokers().iter().map(BrokerInfo::id));
    }
    for (name, topic) in admin.describe_topics(&args.topics).await {
        failures.check(format_args!("describe {name:?}"), topic);
    }
    let mut dirs = Vec::new();
    for (id, result) in admin.describe_log_dirs(ids).await {
        let own = failures.check(format_args!("list the directories of broker {id}"), result);
        dirs.extend(own.into_iter().flatten().map(|dir| (id, dir)));
    }
    for (id, dir) in &dirs {
        let health = dir.error().cloned().map_or(Ok(()), Err);
        failures.check(format_args!("read {:?} on broker {id}", dir.path()), health);
    }
    match args.replicas || !args.topics.is_empty() {
        true => replicas(&dirs, &args.topics, json).print(json).await?,
        false => totals(&dirs, json).print(json).await?,
    }
    failures.finish()
}

fn totals(dirs: &[(i32, LogDir)], json: bool) -> Table<7> {
    let rows = dirs.iter().map(|(id, dir)| {
        let state = match dir.error() {
            Some(_) => "offline",
            None if dir.is_cordoned() => "cordoned",
            None => "online",
        };
        let size = dir.replicas().values().map(|log| log.bytes()).fold(0, i64::saturating_add);
        let [size, free, total] =
            [Some(size), dir.usable_bytes(), dir.total_bytes()].map(|it| size_cell(it, json));
        let count = dir.replicas().len();
        [(*id).into(), state.into(), count.into(), size, free, total, dir.path().into()]
    });
    let columns = ["broker", "state", "replicas", "size", "free", "total", "dir"];
    Table { columns, rows: rows.collect() }
}

fn replicas(dirs: &[(i32, LogDir)], topics: &[String], json: bool) -> Table<7> {
    let topics = BTreeSet::from_iter(topics.iter().map(String::as_str));
    let mut logs = Vec::new();
    for (id, dir) in dirs {
        logs.extend(dir.replicas().iter().map(|(at, log)| (at, *id, log)));
    }
    logs.retain(|(at, ..)| topics.is_empty() || topics.contains(at.topic()));
    logs.sort_by_key(|(at, id, log)| (*at, *id, log.is_future()));
    let rows = logs.into_iter().map(|(at, id, log)| {
        [
            at.topic().into(),
            at.partition().into(),
            id.into(),
            size_cell(Some(log.bytes()), json),
            log.offset_lag().into(),
            log.is_future().into(),
            log.dir().into(),
        ]
    });
    let columns = ["topic", "partition", "broker", "size", "lag", "future", "dir"];
    Table { columns, rows: rows.collect() }
}

/// A program gets a number of bytes, and a person a rounded size.
pub fn size_cell(bytes: Option<i64>, json: bool) -> Value {
    match bytes.and_then(|bytes| u64::try_from(bytes).ok()) {
        Some(bytes) if !json && io::stdout().is_terminal() => HumanBytes(bytes).to_string().into(),
        bytes => bytes.into(),
    }
}
