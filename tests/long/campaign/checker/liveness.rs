//! Whether all went on once the faults had ended.

use std::collections::{BTreeMap, BTreeSet};

use super::{Deliveries, Findings, Kind, roles};
use crate::history::{Entry, Fact, KEYS, Role, SECOND, WorkerId, key_of};

/// A few times the longest timeout of a worker, or of the cluster.
pub const RECOVERY_LIMIT: u64 = 45 * SECOND;
/// A session that a fault has doomed may last this long after it: a request's timeout and its own.
pub(super) const SETTLING_TIME: u64 = 10 * SECOND;

pub(super) fn check(history: &[Entry], deliveries: &Deliveries<'_>, findings: &mut Findings) {
    let Some(healed) = healed_at(history) else {
        return findings.add(Kind::Unexpected, "the history ends before the faults do".into());
    };
    for worker in stalled_writers(history) {
        findings.add(Kind::Stall, format!("worker {worker} did not write on after the faults"));
    }
    for (worker, role) in stalled_readers(history) {
        findings.add(
            Kind::Stall,
            format!("worker {worker}, {role:?}, got nothing new after the faults"),
        );
    }
    let sending = |entry: &Entry| match entry.fact {
        Fact::Sending { record, .. } => Some((record, entry.at)),
        _ => None,
    };
    let sent_at: BTreeMap<_, _> = history.iter().filter_map(sending).collect();
    for ((group, place), deliveries) in deliveries {
        let mut seen = BTreeSet::new();
        let mut reads =
            deliveries.iter().flat_map(|it| it.records.iter().map(|record| (it.at, record)));
        let due = |record| healed.max(sent_at.get(record).copied().unwrap_or(0)) + RECOVERY_LIMIT;
        if let Some((at, (offset, _))) =
            reads.find(|(at, (offset, record))| seen.insert(offset) && *at > due(record))
        {
            findings.add(Kind::Stall, format!("{group:?} read {place:?}@{offset} only at {at}"));
        }
    }
}

pub(super) fn healed_at(history: &[Entry]) -> Option<u64> {
    history.iter().find(|entry| entry.fact == Fact::Healed).map(|entry| entry.at)
}

/// The writers that outlived the faults, and have had no success in time with a send made since.
/// One that writes by key needs a success with every key.
pub fn stalled_writers(history: &[Entry]) -> BTreeSet<WorkerId> {
    let healed = healed_at(history).unwrap_or(u64::MAX);
    let (mut waiting, mut begun_since) = (BTreeSet::new(), BTreeSet::new());
    for &Entry { at, by, ref fact } in history {
        match *fact {
            Fact::Started(Role::Idempotent | Role::Transactional) => {
                waiting.insert((by, None));
            }
            Fact::Started(Role::Keyed) => waiting.extend((0..KEYS).map(|key| (by, Some(key)))),
            Fact::Ended(worker) if at < healed => waiting.retain(|(other, _)| *other != worker),
            Fact::Sending { record, transaction, .. } if at > healed => {
                begun_since.insert(transaction.unwrap_or(record));
            }
            Fact::SendingByKey { record } if at > healed => drop(begun_since.insert(record)),
            Fact::Written { record: id, .. } | Fact::Committed { transaction: id }
                if begun_since.contains(&id) && at <= healed + RECOVERY_LIMIT =>
            {
                waiting.remove(&(by, None));
                waiting.remove(&(by, Some(key_of(id))));
            }
            _ => {}
        }
    }
    waiting.into_iter().map(|(worker, _)| worker).collect()
}

/// The members and copiers that outlived the faults, and have not in time read or copied a record
/// that was sent once the groups had settled. An earlier record proves nothing: it may come from a
/// buffer, or just before the member drops out for good.
///
/// Each group has more partitions than members, and all are written to, so none may stay idle.
pub fn stalled_readers(history: &[Entry]) -> BTreeMap<WorkerId, Role> {
    let mut waiting = roles(history);
    waiting.retain(|_, role| {
        matches!(
            role,
            Role::Member(_)
                | Role::Handler
                | Role::Sharer { .. }
                | Role::Copier
                | Role::Mirror
                | Role::Sinker
        )
    });
    let Some(healed) = healed_at(history) else { return waiting };
    let sent_once_settled = |entry: &Entry| match entry.fact {
        Fact::Sending { record, .. } if entry.at >= healed + SETTLING_TIME => Some(record),
        _ => None,
    };
    let new: BTreeSet<_> = history.iter().filter_map(sent_once_settled).collect();
    for Entry { at, by, fact } in history.iter().filter(|it| it.at <= healed + RECOVERY_LIMIT) {
        match fact {
            Fact::Ended(worker) if *at < healed => drop(waiting.remove(worker)),
            Fact::Polled { records, .. } | Fact::Acquired { records, .. }
                if records.iter().any(|(_, id)| new.contains(id)) =>
            {
                waiting.remove(by);
            }
            Fact::Copied { record } | Fact::Trying { record, .. } if new.contains(record) => {
                waiting.remove(by);
            }
            _ => {}
        }
    }
    waiting
}
