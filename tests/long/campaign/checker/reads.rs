//! What members were handed, against what the logs hold.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Deliveries, Delivery, Findings, Kind, Logs};
use crate::history::{Entry, Fact, Group, Id, Place, SECOND, WorkerId};

/// A process that wakes from a freeze hands out what it holds until its timers have run.
const AFTER_THAW: u64 = SECOND;
/// A member tells of a batch only once it has been scheduled again.
const TELLING_DELAY: u64 = SECOND / 4;

pub(super) fn check(
    history: &[Entry],
    logs: &Logs,
    deliveries: &Deliveries<'_>,
    findings: &mut Findings,
) {
    let freezes = freezes(history);
    for ((group, place), deliveries) in deliveries {
        let mut report =
            |kind, what: String| findings.add(kind, format!("{group:?} in {place:?}: {what}"));
        check_records(&logs[place], deliveries, &lists(history, *group, *place), &mut report);
        let is_awake = |delivery: &&Delivery<'_>| {
            !freezes
                .iter()
                .any(|(worker, time)| *worker == delivery.worker && time.contains(&delivery.at))
        };
        check_owners(deliveries.iter().filter(is_awake), &mut report);
    }
}

fn freezes(history: &[Entry]) -> Vec<(WorkerId, Range<u64>)> {
    let (mut freezes, mut since) = (Vec::new(), BTreeMap::new());
    for entry in history {
        match entry.fact {
            Fact::Frozen(worker) => drop(since.insert(worker, entry.at)),
            Fact::Thawed(worker) => freezes.push((worker, since[&worker]..entry.at + AFTER_THAW)),
            _ => {}
        }
    }
    freezes
}

/// The offsets that commits have listed as acknowledged, which a stream's next owner passes over.
fn lists(history: &[Entry], of: Group, within: Place) -> Vec<Range<i64>> {
    let listed = |entry: &Entry| match entry.fact {
        Fact::Listed { group, place, ref offsets } if (group, place) == (of, within) => {
            Some(offsets.clone())
        }
        _ => None,
    };
    history.iter().filter_map(listed).collect()
}

fn check_records(
    log: &BTreeMap<i64, Id>,
    deliveries: &[Delivery<'_>],
    lists: &[Range<i64>],
    report: &mut impl FnMut(Kind, String),
) {
    let (mut seen, mut last_by_owner) = (BTreeSet::new(), BTreeMap::new());
    let may_be_passed = |offset: &i64, by: u64| {
        let has_finished = |it: &Delivery<'_>| {
            it.records.iter().any(|(at, _)| at == offset)
                && it.processed_at.is_some_and(|at| at < by)
        };
        lists.iter().any(|list| list.contains(offset)) && deliveries.iter().any(has_finished)
    };
    for &Delivery { at, worker, ownership, records, .. } in deliveries {
        for &(offset, record) in records {
            let mut report =
                |kind| report(kind, format!("worker {worker} got {record:#x} at {offset}"));
            match log.get(&offset) {
                Some(stored) if *stored == record => {}
                Some(_) => report(Kind::TwoValuesAtOneOffset),
                None => {
                    report(Kind::AbortedRead);
                    continue;
                }
            }
            let before = log.range(..offset).next_back().map(|(offset, _)| *offset);
            match last_by_owner.insert((worker, ownership), offset) {
                Some(last) if last == offset => report(Kind::Duplicated),
                Some(last) if last > offset => report(Kind::Reordered),
                Some(last) if log.range(last + 1..offset).any(|(it, _)| !may_be_passed(it, at)) => {
                    report(Kind::Skipped)
                }
                None if before.is_some_and(|before| !seen.contains(&before)) => {
                    report(Kind::Skipped)
                }
                _ => {}
            }
            seen.insert(offset);
        }
    }
    if let Some(offset) = log.keys().find(|offset| !seen.contains(offset)) {
        report(Kind::Unseen, format!("offset {offset}, and {} in all", log.len() - seen.len()));
    }
}

/// Once a later owner has been handed records, an earlier one must get no more.
fn check_owners<'a>(
    deliveries: impl Iterator<Item = &'a Delivery<'a>>,
    report: &mut impl FnMut(Kind, String),
) {
    let (mut known, mut followed, mut latest) = (BTreeSet::new(), BTreeMap::new(), None);
    for &Delivery { at, worker, ownership, .. } in deliveries {
        let owner = (worker, ownership);
        if ownership == 0 {
            report(Kind::TwoOwners, format!("worker {worker} read at {at} without being assigned"));
        }
        if known.insert(owner)
            && let Some(earlier) = latest.replace(owner)
        {
            followed.insert(earlier, (worker, at));
        }
        if let Some((next, since)) =
            followed.get(&owner).filter(|(_, since)| at > since + TELLING_DELAY)
        {
            report(
                Kind::TwoOwners,
                format!("worker {worker} read at {at}, and {next} since {since}"),
            );
        }
    }
}
