//! What writers were told, against what the logs hold.

use std::collections::{BTreeMap, BTreeSet};

use super::{Findings, Kind, Logs};
use crate::history::{Entry, Fact, Id, Place, Topic, author};

struct Send {
    place: Place,
    transaction: Option<Id>,
}

/// What a writer was told of a send. It was told nothing if the outcome is unknown.
#[derive(Debug, Clone, Copy)]
pub(super) enum Told {
    Written { offset: Option<i64>, at: u64 },
    NotWritten,
}

pub(super) fn outcomes(history: &[Entry]) -> BTreeMap<Id, Told> {
    let outcome = |&Entry { at, ref fact, .. }: &Entry| match *fact {
        Fact::Written { record, offset } => {
            Some((record, Told::Written { offset: Some(offset), at }))
        }
        Fact::Proved { record } => Some((record, Told::Written { offset: None, at })),
        Fact::NotWritten { record } => Some((record, Told::NotWritten)),
        _ => None,
    };
    history.iter().filter_map(outcome).collect()
}

pub(super) fn check(history: &[Entry], logs: &Logs, findings: &mut Findings) {
    let (mut sends, mut committed) = (BTreeMap::new(), BTreeMap::new());
    for entry in history {
        match entry.fact {
            Fact::Sending { place, record, transaction } => {
                sends.insert(record, Send { place, transaction });
            }
            Fact::Committed { transaction } => drop(committed.insert(transaction, true)),
            Fact::Aborted { transaction } => drop(committed.insert(transaction, false)),
            _ => {}
        }
    }
    let stored = check_logs(logs, &sends, findings);
    check_outcomes(&sends, &outcomes(history), &committed, &stored, logs, findings);
    check_copy(logs, findings);
}

/// Gives the offset of each record.
fn check_logs(
    logs: &Logs,
    sends: &BTreeMap<Id, Send>,
    findings: &mut Findings,
) -> BTreeMap<Id, i64> {
    let mut stored = BTreeMap::new();
    for (place, log) in logs.iter().filter(|(place, _)| !place.0.is_copy()) {
        let mut latest = BTreeMap::new();
        for (&offset, &record) in log {
            let mut report =
                |kind| findings.add(kind, format!("{record:#x} at {place:?}@{offset}"));
            if *stored.entry(record).or_insert(offset) != offset {
                report(Kind::Duplicated);
            } else if sends.get(&record).is_none_or(|send| send.place != *place) {
                report(Kind::AbortedRead);
            } else if latest.insert(author(record), record) > Some(record) {
                report(Kind::Reordered);
            }
        }
    }
    stored
}

fn check_outcomes(
    sends: &BTreeMap<Id, Send>,
    outcomes: &BTreeMap<Id, Told>,
    committed: &BTreeMap<Id, bool>,
    stored: &BTreeMap<Id, i64>,
    logs: &Logs,
    findings: &mut Findings,
) {
    let (mut fates, mut acknowledged) = (BTreeMap::<Id, BTreeSet<bool>>::new(), BTreeMap::new());
    for (&record, &Send { place, transaction }) in sends {
        let told = outcomes.get(&record).copied();
        let mut report =
            |kind| findings.add(kind, format!("{record:#x} for {place:?}, told {told:?}"));
        let is_stored = stored.contains_key(&record);
        let should_be_stored = match (told, transaction) {
            (Some(Told::NotWritten), _) => Some(false),
            (_, Some(transaction)) => committed.get(&transaction).copied(),
            (told, None) => told.map(|_| true),
        };
        match (should_be_stored, transaction) {
            (Some(true), _) if !is_stored => report(Kind::Lost),
            (Some(false), _) if is_stored => report(Kind::AbortedRead),
            (None, Some(transaction)) => {
                fates.entry(transaction).or_default().insert(is_stored);
            }
            _ => {}
        }
        if let Some(Told::Written { offset: Some(offset), .. }) = told {
            let there = logs.get(&place).and_then(|log| log.get(&offset));
            let differs = there.map_or(is_stored, |there| *there != record);
            if acknowledged.insert((place, offset), record).is_some() || differs {
                report(Kind::TwoValuesAtOneOffset);
            }
        }
    }
    for (transaction, _) in fates.iter().filter(|(_, fates)| fates.len() > 1) {
        findings.add(Kind::Torn, format!("transaction {transaction:#x}"));
    }
}

fn check_copy(logs: &Logs, findings: &mut Findings) {
    for (place, copy) in logs.iter().filter(|(place, _)| place.0.is_copy()) {
        let ledger = &logs[&Place(Topic::Ledger, place.1)];
        let [wanted, found] = [ledger, copy].map(|log| log.values().collect::<BTreeSet<_>>());
        let mut report = |kind, what: String| findings.add(kind, format!("{place:?} {what}"));
        if let Some(record) = wanted.difference(&found).next() {
            report(Kind::Lost, format!("lacks {record:#x}"));
        } else if let Some(record) = found.difference(&wanted).next() {
            report(Kind::AbortedRead, format!("has {record:#x}"));
        } else if let Some((record, offsets)) = first_repeat(copy) {
            report(Kind::Duplicated, format!("has {record:#x} at the offsets {offsets:?}"));
        } else if copy.len() == ledger.len() && !copy.values().eq(ledger.values()) {
            report(Kind::Reordered, "differs from the ledger".into());
        }
    }
}

fn first_repeat(log: &BTreeMap<i64, Id>) -> Option<(Id, [i64; 2])> {
    let mut seen = BTreeMap::new();
    log.iter().find_map(|(&offset, &record)| Some((record, [seen.insert(record, offset)?, offset])))
}
