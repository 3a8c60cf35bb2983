//! What the keyed writers were told, against what each incarnation of the volatile topic held.

use std::collections::{BTreeMap, BTreeSet};

use super::writes::{Told, outcomes};
use super::{Findings, Kind};
use crate::history::{Entry, Fact, Id, Records, SECOND, author, key_of};

/// For this long after a topic is created again, a broker that lags may still write to the old one.
pub(super) const SPREADING_TIME: u64 = 3 * SECOND;

pub(super) fn check(history: &[Entry], findings: &mut Findings) {
    let sending = |entry: &Entry| match entry.fact {
        Fact::SendingByKey { record } => Some((record, entry.at)),
        _ => None,
    };
    let sent_at: BTreeMap<_, _> = history.iter().filter_map(sending).collect();
    let (outcomes, mut stored_anywhere) = (outcomes(history), BTreeSet::new());
    for entry in history {
        let Fact::Incarnation { created_at, read_at, ref partitions } = entry.fact else {
            continue;
        };
        let mut report = |kind, record: Id| {
            let told = outcomes.get(&record);
            findings.add(kind, format!("{record:#x} in the topic of {created_at}, told {told:?}"));
        };
        let mut stored = BTreeSet::new();
        for &(offset, record) in partitions.iter().flatten() {
            stored.insert(record);
            match outcomes.get(&record) {
                _ if !stored_anywhere.insert(record) => report(Kind::Duplicated, record),
                _ if !sent_at.contains_key(&record) => report(Kind::AbortedRead, record),
                Some(Told::NotWritten) => report(Kind::AbortedRead, record),
                Some(Told::Written { offset: Some(told), .. }) if *told != offset => {
                    report(Kind::TwoValuesAtOneOffset, record);
                }
                _ => {}
            }
        }
        check_keys(partitions, &mut report);
        for (&record, _) in sent_at.iter().filter(|(_, at)| **at >= created_at + SPREADING_TIME) {
            let told = outcomes.get(&record);
            if matches!(told, Some(Told::Written { at, .. }) if *at < read_at)
                && !stored.contains(&record)
            {
                report(Kind::Lost, record);
            }
        }
    }
}

/// A key has one partition, in which each writer's records are in order.
fn check_keys(partitions: &[Records], report: &mut impl FnMut(Kind, Id)) {
    let (mut homes, mut latest) = (BTreeMap::new(), BTreeMap::new());
    for (partition, records) in partitions.iter().enumerate() {
        for &(_, record) in records {
            if *homes.entry(key_of(record)).or_insert(partition) != partition {
                report(Kind::SplitKey, record);
            } else if latest.insert((author(record), key_of(record)), record) > Some(record) {
                report(Kind::Reordered, record);
            }
        }
    }
}
