//! Flags that cannot work together, and what to use instead.

use std::collections::BTreeMap;

use super::plan::Plan;
use crate::args::{Point, Position, Until, warn_if_likely_offset};
use crate::cluster::Cluster;
use crate::failure::Failure;

const WITHOUT_JOINING: &str =
    "Add --assign to commit to the group without joining, or drop --group to only read";

pub fn check(plan: &Plan<'_>, cluster: &Cluster) -> Result<(), Failure> {
    if plan.joins {
        check_joining(plan, cluster).map_err(Failure::usage)?;
    }
    if plan.shard.is_some() && !plan.partitions.is_empty() {
        return Err(Failure::usage(
            "--shard and --partition both choose partitions; use one of them",
        ));
    }
    if plan.merges && plan.until.is_none() {
        return Err(Failure::usage(
            "--merge-by-timestamp would wait for every silent partition; add --until end",
        ));
    }
    match &plan.from {
        Position::Offsets(offsets) => check_all_are_read(plan, plan.from_name, offsets)?,
        Position::At(Point::Time(millis)) => warn_if_likely_offset(plan.from_name, *millis),
        _ => {}
    }
    match &plan.until {
        Some(Until::Offsets(offsets)) => check_all_are_read(plan, plan.until_name, offsets)?,
        Some(Until::Time(millis)) => warn_if_likely_offset(plan.until_name, *millis),
        _ => {}
    }
    if ends_before_start(plan) {
        return Err(Failure::usage(format!(
            "{} lies before {}, so nothing would be read; swap them",
            plan.until_name, plan.from_name
        )));
    }
    Ok(())
}

fn check_joining(plan: &Plan<'_>, cluster: &Cluster) -> Result<(), String> {
    if !matches!(plan.from, Position::Committed) {
        return Err(format!(
            "{} would rewind the group at every rebalance. Add --assign to commit to the \
             group without joining, drop --group to only read, or choose where a new group \
             starts with -X auto.offset.reset=earliest|latest",
            plan.from_name
        ));
    }
    let problem = if !plan.partitions.is_empty() {
        "--partition cannot choose for a member, whose partitions come from its group"
    } else if plan.shard.is_some() {
        "--shard cannot choose for a member, whose partitions come from its group"
    } else if plan.merges {
        "--merge-by-timestamp needs all partitions, and a member may get only some"
    } else if plan.checkpoint.is_some() {
        "--checkpoint cannot follow partitions from member to member, as the group's commits do"
    } else if plan.until.is_some() && !cluster.commits() {
        return Err(format!(
            "{} ends a member when its group has committed that far. Drop \
             enable.auto.commit=false, or add --assign to read without joining",
            plan.until_name
        ));
    } else {
        return Ok(());
    };
    Err(format!("{problem}. {WITHOUT_JOINING}"))
}

fn check_all_are_read(
    plan: &Plan<'_>,
    flag: &str,
    offsets: &BTreeMap<i32, i64>,
) -> Result<(), Failure> {
    match offsets.keys().find(|&&partition| !plan.reads_number(partition)) {
        Some(unread) => Err(Failure::usage(format!(
            "{flag} names partition {unread}, which --partition leaves out"
        ))),
        None => Ok(()),
    }
}

fn ends_before_start(plan: &Plan<'_>) -> bool {
    match (&plan.from, &plan.until) {
        (Position::At(Point::Time(start)), Some(Until::Time(stop))) => stop < start,
        (Position::Offsets(starts), Some(Until::Offsets(stops))) => {
            stops.iter().any(|(partition, stop)| starts.get(partition).is_some_and(|at| stop < at))
        }
        _ => false,
    }
}
