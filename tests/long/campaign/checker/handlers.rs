//! What handlers did, against the logs, the dead letters and their group's commits.

use std::collections::{BTreeMap, BTreeSet};

use super::{Findings, Kind, Logs, roles};
use crate::history::{CONCURRENCY, Entry, Fact, Group, Id, Place, Role, WorkerId, key_of};

/// When each record was first handled. For a dead letter it is when the record first failed, since
/// nobody tells when a dead letter is confirmed.
type Finished = BTreeMap<(Place, i64), u64>;

pub(super) fn check(history: &[Entry], logs: &Logs, findings: &mut Findings) {
    if !roles(history).values().any(|role| *role == Role::Handler) {
        return;
    }
    let finished = finished(history, logs, findings);
    for (place, log) in logs.iter().filter(|(place, _)| !place.0.is_copy()) {
        if let Some(offset) = log.keys().find(|it| !finished.contains_key(&(*place, **it))) {
            findings.add(Kind::Unseen, format!("{place:?}@{offset} is neither handled nor dead"));
        }
    }
    check_order(history, logs, &finished, findings);
    check_overlaps(history, findings);
    check_commits(history, logs, &finished, findings);
}

fn finished(history: &[Entry], logs: &Logs, findings: &mut Findings) -> Finished {
    let mut dead = BTreeSet::<Id>::new();
    for entry in history {
        if let Fact::DeadLetters(records) = &entry.fact {
            dead.extend(records);
        }
    }
    let (mut finished, mut never_failed) = (Finished::new(), dead.clone());
    for &Entry { at, ref fact, .. } in history {
        let Fact::Tried { place, offset, is_handled } = *fact else { continue };
        let Some(record) = logs[&place].get(&offset) else { continue };
        if !is_handled {
            never_failed.remove(record);
        }
        if is_handled || dead.contains(record) {
            let first = finished.entry((place, offset)).or_insert(at);
            *first = at.min(*first);
        }
    }
    for record in never_failed {
        findings.add(Kind::Unexpected, format!("{record:#x} is a dead letter, but never failed"));
    }
    finished
}

/// A record begins once the one before it with its key is finished. Within one ownership it follows
/// that very record, so that what is repeated of a key is its end, in order.
fn check_order(history: &[Entry], logs: &Logs, finished: &Finished, findings: &mut Findings) {
    // For each key, the offset of the last try in this ownership, and whether it succeeded.
    let mut last_tries = BTreeMap::<(WorkerId, Place), BTreeMap<u8, (i64, bool)>>::new();
    for &Entry { at, by, ref fact } in history {
        match *fact {
            Fact::Assigned(ref places) => {
                places.iter().for_each(|place| drop(last_tries.remove(&(by, *place))));
            }
            Fact::Tried { place, offset, is_handled: true } => {
                let tries = last_tries.entry((by, place)).or_default().values_mut();
                tries.filter(|last| last.0 == offset).for_each(|last| last.1 = true);
            }
            Fact::Trying { place, offset, record } => {
                let (log, key) = (&logs[&place], key_of(record));
                let before = log.range(..offset).rfind(|(_, other)| key_of(**other) == key);
                let before = before.map(|(offset, _)| *offset);
                let is_open = |it| finished.get(&(place, it)).is_none_or(|then| *then > at);
                let last = last_tries.entry((by, place)).or_default().insert(key, (offset, false));
                let kind = match (log.get(&offset), last) {
                    (None, _) => Kind::AbortedRead,
                    (Some(stored), _) if *stored != record => Kind::TwoValuesAtOneOffset,
                    _ if before.is_some_and(is_open) => Kind::Reordered,
                    (_, Some((last, true))) if last == offset => Kind::Duplicated,
                    (_, Some((last, _))) if last > offset => Kind::Reordered,
                    (_, Some((last, _))) if last < offset && Some(last) != before => Kind::Skipped,
                    _ => continue,
                };
                findings.add(kind, format!("worker {by} began {record:#x} at {place:?}@{offset}"));
            }
            _ => {}
        }
    }
}

/// A member that the group has dropped may overlap another, but never itself.
fn check_overlaps(history: &[Entry], findings: &mut Findings) {
    let mut running = BTreeMap::<WorkerId, Vec<(Place, i64, u8)>>::new();
    for Entry { by, fact, .. } in history {
        match *fact {
            Fact::Trying { place, offset, record } => {
                let (running, key) = (running.entry(*by).or_default(), key_of(record));
                if running.len() >= CONCURRENCY
                    || running.iter().any(|other| (other.0, other.2) == (place, key))
                {
                    let detail = format!("worker {by} began {place:?}@{offset} beside {running:?}");
                    findings.add(Kind::Overlap, detail);
                }
                running.push((place, offset, key));
            }
            Fact::Tried { place, offset, .. } => {
                running.entry(*by).or_default().retain(|it| (it.0, it.1) != (place, offset));
            }
            _ => {}
        }
    }
}

fn check_commits(history: &[Entry], logs: &Logs, finished: &Finished, findings: &mut Findings) {
    let mut passed = BTreeMap::new();
    for &Entry { at, ref fact, .. } in history {
        let (place, offsets) = match *fact {
            Fact::GroupCommit { group: Group::Handlers, place, offset } => {
                // Commits come in order, so only what this one is the first to pass is in question.
                let from = passed.insert(place, offset).unwrap_or(0);
                (place, from.min(offset)..offset)
            }
            Fact::Listed { group: Group::Handlers, place, ref offsets } => (place, offsets.clone()),
            _ => continue,
        };
        let is_open = |it: &i64| finished.get(&(place, *it)).is_none_or(|then| *then > at);
        if let Some(open) = logs[&place].range(offsets).map(|(offset, _)| *offset).find(is_open) {
            findings.add(Kind::CommitAhead, format!("{fact:?} at {at} covers offset {open}"));
        }
    }
}
