//! What coordinators stored, against what members had processed by then.

use std::collections::BTreeMap;

use super::liveness::{RECOVERY_LIMIT, healed_at};
use super::{Deliveries, Delivery, Findings, Kind, Logs};
use crate::history::{Entry, Fact, Group, Id, Place};

const NEVER: u64 = u64::MAX;

pub(super) fn check(
    history: &[Entry],
    logs: &Logs,
    deliveries: &Deliveries<'_>,
    findings: &mut Findings,
) {
    let finished: BTreeMap<_, _> =
        deliveries.iter().map(|(key, all)| (*key, prefixes_finished(&logs[&key.1], all))).collect();
    let mut latest = BTreeMap::new();
    for entry in history {
        let Fact::GroupCommit { group, place, offset } = entry.fact else { continue };
        let mut report =
            |kind| findings.add(kind, format!("{group:?} in {place:?}: {offset} at {}", entry.at));
        // Nothing fences a dead sinker's last commit, and nothing starts from it.
        if latest.insert((group, place), offset) > Some(offset) && group != Group::Sinkers {
            report(Kind::CommitBackwards);
        }
        // Copiers tell of no deliveries. Their commits are judged by the copy, and those of
        // handlers by their tries.
        let covered = finished.get(&(group, place)).and_then(|all| all.range(..offset).next_back());
        if covered.is_some_and(|(_, finished_at)| *finished_at > entry.at) {
            report(Kind::CommitAhead);
        }
    }
    check_all_is_committed(history, &finished, findings);
}

/// A group that reads on but has ceased to commit has stalled too.
fn check_all_is_committed(
    history: &[Entry],
    finished: &BTreeMap<(Group, Place), BTreeMap<i64, u64>>,
    findings: &mut Findings,
) {
    let Some(healed) = healed_at(history) else { return };
    let last_finished = |(key, times): (&(Group, Place), &BTreeMap<i64, u64>)| {
        let (offset, at) = times.iter().rfind(|(_, at)| **at != NEVER)?;
        Some((*key, (*offset, healed.max(*at) + RECOVERY_LIMIT)))
    };
    let mut waiting: BTreeMap<_, _> = finished.iter().filter_map(last_finished).collect();
    for entry in history {
        if let Fact::GroupCommit { group, place, offset } = entry.fact
            && waiting
                .get(&(group, place))
                .is_some_and(|&(last, due)| offset > last && entry.at <= due)
        {
            waiting.remove(&(group, place));
        }
    }
    for ((group, place), (offset, _)) in waiting {
        findings.add(Kind::Stall, format!("{group:?} did not commit {place:?}@{offset} in time"));
    }
}

/// For each record, when it and all before it had been processed.
fn prefixes_finished(log: &BTreeMap<i64, Id>, deliveries: &[Delivery<'_>]) -> BTreeMap<i64, u64> {
    let mut times: BTreeMap<_, _> = log.keys().map(|offset| (*offset, NEVER)).collect();
    for Delivery { records, processed_at, .. } in deliveries {
        for (offset, _) in *records {
            times
                .entry(*offset)
                .and_modify(|time| *time = processed_at.unwrap_or(NEVER).min(*time));
        }
    }
    let mut latest = 0;
    for time in times.values_mut() {
        latest = latest.max(*time);
        *time = latest;
    }
    times
}
