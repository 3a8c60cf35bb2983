//! Looks for anomalies in a history. It knows nothing of the client.

mod commits;
mod handlers;
mod incarnations;
mod liveness;
mod reads;
mod shares;
#[cfg(test)]
mod tests;
mod usage;
mod writes;

use std::collections::BTreeMap;

pub use liveness::{RECOVERY_LIMIT, stalled_readers, stalled_writers};
pub use usage::usage_by_worker;

use crate::history::{Entry, Fact, Group, Id, Place, Role, WorkerId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// An acknowledged write is not in the log.
    Lost,
    Duplicated,
    Reordered,
    /// A group never read a record that is in the log, or its handlers or sharers never finished it.
    Unseen,
    /// A record that was aborted, refused or never sent was stored or read.
    AbortedRead,
    /// Only a part of a transaction is in the log.
    Torn,
    TwoValuesAtOneOffset,
    /// Records with one key are in two partitions of a topic.
    SplitKey,
    /// A group read past a record before it had read that one.
    Skipped,
    TwoOwners,
    /// A member ran two handlers of one key at once, or more handlers than it may.
    Overlap,
    /// A share group delivered a record after its acceptance or rejection was confirmed.
    Redelivered,
    CommitAhead,
    CommitBackwards,
    Stall,
    Leak,
    Unexpected,
}

#[derive(Debug)]
pub struct Anomaly {
    pub kind: Kind,
    pub detail: String,
}

#[derive(Default)]
struct Findings(Vec<Anomaly>);

impl Findings {
    fn add(&mut self, kind: Kind, detail: String) {
        self.0.push(Anomaly { kind, detail });
    }
}

/// The committed records of each partition, by offset.
type Logs = BTreeMap<Place, BTreeMap<i64, Id>>;

/// One batch, or one record from a stream, in a member's hands.
struct Delivery<'a> {
    at: u64,
    worker: WorkerId,
    /// How many times the worker had been assigned the partition.
    ownership: usize,
    records: &'a [(i64, Id)],
    processed_at: Option<u64>,
}

/// In the order of time.
type Deliveries<'a> = BTreeMap<(Group, Place), Vec<Delivery<'a>>>;

pub fn check(history: &[Entry]) -> Vec<Anomaly> {
    let (mut findings, mut logs) = (Findings::default(), Logs::new());
    for Entry { by, fact, .. } in history {
        match fact {
            Fact::Stored { place, records } => {
                drop(logs.insert(*place, records.iter().copied().collect()))
            }
            Fact::Unexpected(what) => {
                findings.add(Kind::Unexpected, format!("worker {by}: {what}"))
            }
            _ => {}
        }
    }
    let deliveries = deliveries(history, &logs);
    writes::check(history, &logs, &mut findings);
    incarnations::check(history, &mut findings);
    reads::check(history, &logs, &deliveries, &mut findings);
    commits::check(history, &logs, &deliveries, &mut findings);
    handlers::check(history, &logs, &mut findings);
    shares::check(history, &logs, &mut findings);
    liveness::check(history, &deliveries, &mut findings);
    usage::check(history, &mut findings);
    findings.0
}

fn roles(history: &[Entry]) -> BTreeMap<WorkerId, Role> {
    let role = |entry: &Entry| match entry.fact {
        Fact::Started(role) => Some((entry.by, role)),
        _ => None,
    };
    history.iter().filter_map(role).collect()
}

/// Has an entry for each partition that a group should have read, even if it read nothing.
fn deliveries<'a>(history: &'a [Entry], logs: &Logs) -> Deliveries<'a> {
    let (roles, mut all) = (roles(history), Deliveries::new());
    let (mut ownerships, mut in_hand) = (BTreeMap::<_, usize>::new(), BTreeMap::new());
    let mut in_flight = BTreeMap::new();
    for &Entry { at, by: worker, ref fact } in history {
        let Some(&Role::Member(group)) = roles.get(&worker) else { continue };
        match fact {
            Fact::Started(_) => {
                for place in logs.keys().filter(|place| !place.0.is_copy()) {
                    all.entry((group, *place)).or_default();
                }
            }
            Fact::Assigned(places) => {
                places
                    .iter()
                    .for_each(|place| *ownerships.entry((worker, *place)).or_default() += 1);
            }
            Fact::Polled { place, records } => {
                let ownership = ownerships.get(&(worker, *place)).copied().unwrap_or(0);
                let so_far = all.entry((group, *place)).or_default();
                in_hand.insert(worker, (*place, so_far.len()));
                if let (Group::Streams, &[(offset, _)]) = (group, &records[..]) {
                    in_flight.insert((worker, *place, offset), so_far.len());
                }
                so_far.push(Delivery { at, worker, ownership, records, processed_at: None });
            }
            Fact::Processed => {
                let (place, index) = in_hand.remove(&worker).expect("a batch was polled");
                all.entry((group, place)).or_default()[index].processed_at = Some(at);
            }
            Fact::Acknowledging { place, offset } => {
                // A record may be in flight from two ownerships, and the first to finish counts.
                if let Some(index) = in_flight.remove(&(worker, *place, *offset)) {
                    all.entry((group, *place)).or_default()[index].processed_at = Some(at);
                }
            }
            _ => {}
        }
    }
    all.values_mut().for_each(|deliveries| deliveries.sort_by_key(|delivery| delivery.at));
    all
}
