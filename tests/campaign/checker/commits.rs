//! What coordinators stored, against what members had processed by then.

use std::collections::BTreeMap;

use super::{Deliveries, Delivery, Findings, Kind, Logs};
use crate::history::{Entry, Fact, Id};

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
        if latest.insert((group, place), offset) > Some(offset) {
            report(Kind::CommitBackwards);
        }
        // Copiers tell of no deliveries. Their commits are judged by the copy.
        let covered = finished.get(&(group, place)).and_then(|all| all.range(..offset).next_back());
        if covered.is_some_and(|(_, finished_at)| *finished_at > entry.at) {
            report(Kind::CommitAhead);
        }
    }
}

/// For each record, when it and all before it had been processed.
fn prefixes_finished(log: &BTreeMap<i64, Id>, deliveries: &[Delivery<'_>]) -> BTreeMap<i64, u64> {
    let mut times: BTreeMap<_, _> = log.keys().map(|offset| (*offset, u64::MAX)).collect();
    for Delivery { records, processed_at, .. } in deliveries {
        for (offset, _) in *records {
            times
                .entry(*offset)
                .and_modify(|time| *time = processed_at.unwrap_or(u64::MAX).min(*time));
        }
    }
    let mut latest = 0;
    for time in times.values_mut() {
        latest = latest.max(*time);
        *time = latest;
    }
    times
}
