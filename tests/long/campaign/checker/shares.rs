//! What the share group's members did and were told, against the logs and the brokers' account.

use std::collections::BTreeMap;

use super::liveness::{SETTLING_TIME, healed_at};
use super::{Findings, Kind, Logs, roles};
use crate::history::{DELIVERY_LIMIT, Entry, Fact, Id, Place, Role, SECOND, Verdict, WorkerId};

/// A record reaches a worker that is running within this time of being acquired, or never. It is
/// over a request's timeout and a renewed lock together.
pub(super) const IN_TRANSIT: u64 = 10 * SECOND;

/// All that is known of one offset.
#[derive(Debug, Default)]
struct Story {
    deliveries: Vec<Delivery>,
    /// Those that took effect or may have, each with the time when it was made.
    settlements: Vec<(u64, Acknowledgement)>,
    first_confirmed_at: Option<u64>,
    has_letter_of_rejection: bool,
    has_letter_of_exhaustion: bool,
}

#[derive(Debug, PartialEq)]
struct Acknowledgement {
    worker: WorkerId,
    count: u32,
    verdict: Verdict,
}

#[derive(Debug)]
struct Delivery {
    at: u64,
    worker: WorkerId,
    record: Id,
    count: u32,
}

pub(super) fn check(history: &[Entry], logs: &Logs, findings: &mut Findings) {
    if !roles(history).values().any(|role| matches!(role, Role::Sharer { .. })) {
        return;
    }
    let (stories, untold) = (stories(history), Story::default());
    let calm_since = healed_at(history).map_or(u64::MAX, |healed| healed + SETTLING_TIME);
    let (mut sent_at, mut lags, mut thaws) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for entry in history {
        match entry.fact {
            Fact::Sending { record, .. } => drop(sent_at.insert(record, entry.at)),
            Fact::ShareLag { place, lag } => drop(lags.insert(place, lag)),
            Fact::Thawed(worker) => thaws.push((worker, entry.at)),
            _ => {}
        }
    }
    for (&place, log) in logs.iter().filter(|(place, _)| !place.0.is_copy()) {
        // An acknowledgement with an unknown outcome counts below only because nothing is left.
        if lags.get(&place) != Some(&0) {
            let lag = lags.get(&place);
            findings.add(Kind::Stall, format!("the share group's lag in {place:?} is {lag:?}"));
        }
        for (&offset, record) in log {
            let story = stories.get(&(place, offset)).unwrap_or(&untold);
            let had_faults = sent_at.get(record).is_none_or(|at| *at < calm_since);
            if !story.is_finished(had_faults) {
                findings.add(Kind::Unseen, format!("{place:?}@{offset} is not settled: {story:?}"));
            }
        }
    }
    for (&(place, offset), story) in &stories {
        let mut report = |kind| findings.add(kind, format!("{place:?}@{offset} has {story:?}"));
        for delivery in &story.deliveries {
            match logs[&place].get(&offset) {
                None => report(Kind::AbortedRead),
                Some(stored) if *stored != delivery.record => report(Kind::TwoValuesAtOneOffset),
                _ if story.comes_again(delivery, &thaws) => report(Kind::Redelivered),
                _ => {}
            }
        }
        if story.has_letter_of_rejection && !story.has(Verdict::Reject) {
            report(Kind::Unexpected);
        }
    }
}

fn stories(history: &[Entry]) -> BTreeMap<(Place, i64), Story> {
    let mut stories = BTreeMap::<_, Story>::new();
    for &Entry { at, by: worker, ref fact } in history {
        match *fact {
            Fact::Acquired { place, ref records, delivery_count: count } => {
                for &(offset, record) in records {
                    let story = stories.entry((place, offset)).or_default();
                    story.deliveries.push(Delivery { at, worker, record, count });
                }
            }
            Fact::Settling(ref it) | Fact::Confirmed(ref it) | Fact::NotSettled(ref it) => {
                for &offset in &it.offsets {
                    let story = stories.entry((it.place, offset)).or_default();
                    let own =
                        Acknowledgement { worker, count: it.delivery_count, verdict: it.verdict };
                    let settlements = &mut story.settlements;
                    if matches!(fact, Fact::Settling(_)) {
                        settlements.push((at, own));
                    } else if matches!(fact, Fact::Confirmed(_)) {
                        story.first_confirmed_at =
                            Some(at.min(story.first_confirmed_at.unwrap_or(at)));
                    } else if let Some(index) = settlements.iter().rposition(|it| it.1 == own) {
                        settlements.remove(index);
                    }
                }
            }
            Fact::ShareLetter { place, offset, is_rejected } => {
                let story = stories.entry((place, offset)).or_default();
                story.has_letter_of_rejection |= is_rejected;
                story.has_letter_of_exhaustion |= !is_rejected;
            }
            _ => {}
        }
    }
    stories
}

impl Story {
    fn has(&self, verdict: Verdict) -> bool {
        self.settlements.iter().any(|(_, it)| it.verdict == verdict)
    }

    fn is_out_of_deliveries(&self) -> bool {
        self.has_letter_of_exhaustion || self.deliveries.iter().any(|it| it.count >= DELIVERY_LIMIT)
    }

    /// A kill or a lost answer spends a delivery that nobody tells of, so under faults the broker's
    /// letter is enough. Without them, a record that ran out unseen was wasted by the client.
    fn is_finished(&self, had_faults: bool) -> bool {
        let is_seen = had_faults || !self.deliveries.is_empty();
        !self.settlements.is_empty() || (self.is_out_of_deliveries() && is_seen)
    }

    /// A delivery that is told of after a confirmation may have been acquired before it, under a
    /// lock that was then lost. Its count or its lateness can prove that it was not.
    fn comes_again(&self, delivery: &Delivery, thaws: &[(WorkerId, u64)]) -> bool {
        let Some(confirmed) = self.first_confirmed_at.filter(|at| *at < delivery.at) else {
            return false;
        };
        // A broker confirms whatever is finished, also if a later delivery was what finished it.
        let mut earlier = self.settlements.iter().filter(|(at, _)| *at < confirmed);
        let is_newer =
            earlier.all(|(_, it)| it.count < delivery.count) && !self.has_letter_of_exhaustion;
        // A worker can run just before its thaw is told of.
        let own = thaws
            .iter()
            .filter(|(worker, at)| *worker == delivery.worker && *at < delivery.at + SECOND);
        let running_since = own.map(|(_, at)| *at).fold(confirmed, u64::max);
        is_newer || delivery.at > running_since + IN_TRANSIT
    }
}
