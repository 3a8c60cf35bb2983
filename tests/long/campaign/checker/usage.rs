//! Whether memory, tasks and sockets stay flat.

use std::collections::BTreeMap;

use super::{Findings, Kind, roles};
use crate::history::{Entry, Fact, Role, Usage, WorkerId};

/// A worker that has lived for fewer seconds is still warming up.
const MIN_SAMPLES: usize = 600;
/// Connections to three brokers come and go.
const SLACK: Usage = Usage { rss_kib: 2048, heap_kib: 256, tasks: 6, sockets: 3 };
/// A writer's zstd tables grow to about this with its largest batch.
const COMPRESSOR_KIB: u64 = 1536;

pub(super) fn check(history: &[Entry], findings: &mut Findings) {
    for (worker, role, [early, late]) in usage_by_worker(history) {
        let compressor_kib =
            if matches!(role, Role::Member(_) | Role::Sharer { .. }) { 0 } else { COMPRESSOR_KIB };
        if late.rss_kib > early.rss_kib + SLACK.rss_kib
            || late.heap_kib > early.heap_kib + SLACK.heap_kib + compressor_kib
            || late.tasks > early.tasks + SLACK.tasks
            || late.sockets > early.sockets + SLACK.sockets
        {
            findings.add(Kind::Leak, format!("worker {worker} went from {early:?} to {late:?}"));
        }
    }
}

/// The levels in the second and the last quarter of each long life.
pub fn usage_by_worker(history: &[Entry]) -> Vec<(WorkerId, Role, [Usage; 2])> {
    let (roles, mut samples) = (roles(history), BTreeMap::<_, Vec<_>>::new());
    for entry in history {
        if let Fact::Usage(usage) = entry.fact {
            samples.entry(entry.by).or_default().push(usage);
        }
    }
    let long_lives = samples.into_iter().filter(|(_, samples)| samples.len() >= MIN_SAMPLES);
    let compare = |(worker, samples): (WorkerId, Vec<Usage>)| {
        let quarter = samples.len() / 4;
        (
            worker,
            roles[&worker],
            [&samples[quarter..2 * quarter], &samples[3 * quarter..]].map(levels),
        )
    };
    long_lives.map(compare).collect()
}

fn levels(samples: &[Usage]) -> Usage {
    let median = |figure: fn(&Usage) -> u64| {
        let mut figures: Vec<_> = samples.iter().map(figure).collect();
        *figures.select_nth_unstable(samples.len() / 2).1
    };
    Usage {
        rss_kib: median(|u| u.rss_kib),
        // Records pile up during each fault, and only a leak raises the floor.
        heap_kib: samples.iter().map(|u| u.heap_kib).min().unwrap_or(0),
        tasks: median(|u| u.tasks),
        sockets: median(|u| u.sockets),
    }
}
