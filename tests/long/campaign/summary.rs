//! How much a campaign did.

use std::fmt::Write;

use crate::checker::usage_by_worker;
use crate::history::{Entry, Fact, Usage};

pub fn describe(history: &[Entry]) -> String {
    let count =
        |weigh: fn(&Fact) -> usize| history.iter().map(|entry| weigh(&entry.fact)).sum::<usize>();
    let faults = count(|fact| matches!(fact, Fact::Fault(_)).into());
    let incarnations = count(|fact| matches!(fact, Fact::Incarnation { .. }).into());
    let sent =
        count(|fact| matches!(fact, Fact::Sending { .. } | Fact::SendingByKey { .. }).into());
    let written = count(|fact| matches!(fact, Fact::Written { .. } | Fact::Proved { .. }).into());
    let refused = count(|fact| matches!(fact, Fact::NotWritten { .. }).into());
    let committed = count(|fact| matches!(fact, Fact::Committed { .. }).into());
    let aborted = count(|fact| matches!(fact, Fact::Aborted { .. }).into());
    let assignments = count(|fact| matches!(fact, Fact::Assigned(_)).into());
    let acknowledged = count(|fact| matches!(fact, Fact::Acknowledging { .. }).into());
    let commits = count(|fact| matches!(fact, Fact::GroupCommit { .. }).into());
    let polled =
        count(|fact| if let Fact::Polled { records, .. } = fact { records.len() } else { 0 });
    let tries = count(|fact| matches!(fact, Fact::Trying { .. }).into());
    let handled = count(|fact| matches!(fact, Fact::Tried { is_handled: true, .. }).into());
    let letters = count(|fact| if let Fact::DeadLetters(all) = fact { all.len() } else { 0 });
    let listed = count(|fact| matches!(fact, Fact::Listed { .. }).into());
    let shared =
        count(|fact| if let Fact::Acquired { records, .. } = fact { records.len() } else { 0 });
    let confirmed = count(|fact| if let Fact::Confirmed(it) = fact { it.offsets.len() } else { 0 });
    let late = count(|fact| if let Fact::NotSettled(it) = fact { it.offsets.len() } else { 0 });
    let rejected = count(|fact| matches!(fact, Fact::ShareLetter { is_rejected: true, .. }).into());
    let spent = count(|fact| matches!(fact, Fact::ShareLetter { is_rejected: false, .. }).into());
    let unknown = sent - written - refused;
    let mut text = format!(
        "{faults} faults, {incarnations} incarnations of the volatile topic\n\
         {sent} sends: {written} written, {refused} not written, {unknown} unknown\n\
         {committed} transactions committed, {aborted} aborted\n\
         {polled} records polled, {acknowledged} of them acknowledged to streams\n\
         {tries} tries of handlers: {handled} handled, {letters} dead letters\n\
         {shared} records shared: {confirmed} confirmed, {late} settled too late, \
         {rejected} rejected, {spent} out of deliveries\n\
         {assignments} assignments, {commits} offsets committed, {listed} ranges listed with them\n"
    );
    for (worker, role, [early, late]) in usage_by_worker(history) {
        let change = |figure: fn(&Usage) -> u64| format!("{} to {}", figure(&early), figure(&late));
        let _ = writeln!(
            text,
            "worker {worker}, {role:?}: {} KiB resident, {} KiB allocated, {} tasks, {} sockets",
            change(|usage| usage.rss_kib),
            change(|usage| usage.heap_kib),
            change(|usage| usage.tasks),
            change(|usage| usage.sockets),
        );
    }
    text
}
