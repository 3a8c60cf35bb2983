//! Flags and settings that a share group has no use for, and what to use instead.

use gracchus::admin::ConfigEntry;

use super::Task;
use super::start::Configs;
use crate::args::{Point, Position};
use crate::cluster::{START_MODE, STOP_MODE};
use crate::commands::consume::scan;

const WITHOUT_GROUP: &str = "drop --share and --group";
const ISOLATION: &str = "share.isolation.level";

pub fn check(task: &Task<'_>) -> Result<(), String> {
    let Task { args, cluster, .. } = task;
    let hands_out = || {
        format!(
            "the group hands out the records of all partitions. To choose partitions, {WITHOUT_GROUP}"
        )
    };
    let has_no_order = || {
        "a share group has no order, and so no position to stop at. Use --count N, or --idle-timeout 10s to exit once no more records come".to_owned()
    };
    let reset = task.reset_command(&args.topics[0], "POSITION");
    let moves_whole = || {
        format!(
            "a member cannot choose its own position. To move the whole group, stop its members and run {reset}"
        )
    };
    let names_place =
        matches!(args.from, Some(Position::Offsets(_) | Position::At(Point::Time(_))));

    let (name, reason) = if args.until.is_some() {
        ("--until", has_no_order())
    } else if scan::until(cluster).is_some() {
        (STOP_MODE, has_no_order())
    } else if args.merge_by_timestamp {
        ("--merge-by-timestamp", format!("a share group has no order. To merge, {WITHOUT_GROUP}"))
    } else if names_place {
        ("--from with a time or offsets", moves_whole())
    } else if args.from.is_none() && scan::from(cluster).is_some_and(|it| it != Position::Committed)
    {
        (
            START_MODE,
            "the start belongs to the group. Give a new group --from earliest or --from latest"
                .into(),
        )
    } else if args.tail.is_some() {
        (
            "--tail",
            format!(
                "a member cannot choose its own position. To look at the last records, {WITHOUT_GROUP}"
            ),
        )
    } else if !args.partitions.is_empty() {
        ("--partition", hands_out())
    } else if args.shard.is_some() {
        ("--shard", "the group already divides the records. Drop --shard, and start as many members as you need".into())
    } else if args.checkpoint.is_some() {
        ("--checkpoint", "the brokers keep track of each record. Drop --checkpoint, and the next run still goes on with what is left".into())
    } else if args.assign {
        ("--assign", "only a member gets records. Drop --assign".into())
    } else if !cluster.commits() {
        (
            "enable.auto.commit=false",
            format!(
                "a record that is not accepted comes again until it is out of deliveries, and is then lost to the group. To only look, {WITHOUT_GROUP}"
            ),
        )
    } else {
        return Ok(());
    };
    Err(format!("{name} does not go with --share: {reason}"))
}

/// Whoever asks for committed records must not get aborted ones. `configs` are the group's, if known.
pub fn check_isolation(task: &Task<'_>, configs: Option<&Configs>) -> Result<(), String> {
    let Some(asked) = task.cluster.setting::<String>("isolation.level") else { return Ok(()) };
    let level = configs.and_then(|configs| configs.get(ISOLATION)).and_then(ConfigEntry::value);
    if level.unwrap_or("read_uncommitted").eq_ignore_ascii_case(&asked) {
        return Ok(());
    }
    Err(format!(
        "isolation.level does not go with --share: it is a config of the group, for all its \
         members. Drop the setting, and run {}",
        task.command("configs group", &format!("--set {ISOLATION}={asked}"))
    ))
}
