//! From members' claims to an assignment.
//!
//! Topics with the same subscribers form a pool, whose partitions are interchangeable. So the hard
//! part, in [`shares`](super::shares), deals only in counts, and most groups have just one pool.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use super::shares::{Pool, Taker, share_out};
use crate::TopicPartition;
use crate::assignor::group::WantedTopic;
use crate::assignor::{Assignment, Group, Member};

/// The partitions that a member would like to keep.
pub(super) struct Claim<'a> {
    pub partitions: Cow<'a, [TopicPartition]>,
    pub generation: Option<i32>,
}

/// A partition of a pool. Ordered by number first, so that any run of them mixes topics.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    number: usize,
    topic: usize,
    /// The claimant's place among the topic's subscribers.
    claimant: Option<usize>,
}

pub(super) fn place<'a>(group: &'a Group, claim: impl Fn(&'a Member) -> Claim<'a>) -> Assignment {
    let topics = group.wanted_topics();
    let claims = Vec::from_iter(group.members().iter().map(claim));
    let mut pooled: BTreeMap<&[usize], Vec<Slot>> = BTreeMap::new();
    for (topic, slots) in topics.iter().zip(claimed_slots(&topics, &claims)) {
        pooled.entry(&topic.subscribers).or_default().extend(slots);
    }
    let mut pools = Vec::from_iter(pooled.iter().map(|(members, slots)| count(members, slots)));
    share_out(&mut pools, claims.len());

    let mut given = vec![Vec::new(); claims.len()];
    for (pool, slots) in pools.into_iter().zip(pooled.into_values()) {
        deal(pool.takers, slots, |member, slot| given[member].push((slot.topic, slot.number)));
    }
    let lists = given.into_iter().map(|mut list| {
        list.sort_unstable();
        list.into_iter().map(|(topic, number)| topics[topic].partition(number)).collect()
    });
    Assignment::from_lists(group, lists.collect())
}

/// Each topic's partitions, with the newest claim by a subscriber. The first member wins a tie.
fn claimed_slots(topics: &[WantedTopic<'_>], claims: &[Claim<'_>]) -> Vec<Vec<Slot>> {
    let unclaimed = |topic, numbers: Range<usize>| {
        Vec::from_iter(numbers.map(|number| Slot { number, topic, claimant: None }))
    };
    let mut slots =
        Vec::from_iter(topics.iter().enumerate().map(|(i, t)| unclaimed(i, 0..t.count)));
    for (member, claim) in claims.iter().enumerate() {
        for run in claim.partitions.chunk_by(|a, b| a.topic == b.topic) {
            let Ok(topic) = topics.binary_search_by(|t| t.name.cmp(&run[0].topic)) else {
                continue;
            };
            let subscribers = &topics[topic].subscribers;
            let Ok(place) = subscribers.binary_search(&member) else { continue };
            let is_older = |rival: usize| claims[subscribers[rival]].generation < claim.generation;
            for number in run.iter().filter_map(|claimed| usize::try_from(claimed.partition).ok()) {
                if let Some(slot) = slots[topic].get_mut(number)
                    && slot.claimant.is_none_or(is_older)
                {
                    slot.claimant = Some(place);
                }
            }
        }
    }
    slots
}

fn count(members: &[usize], slots: &[Slot]) -> Pool {
    let mut takers =
        Vec::from_iter(members.iter().map(|&member| Taker { member, claimed: 0, share: 0 }));
    for claimant in slots.iter().filter_map(|slot| slot.claimant) {
        takers[claimant].claimed += 1;
    }
    Pool { size: slots.len(), takers }
}

/// Fills each share with the taker's own claims, then with what is left over.
fn deal(mut takers: Vec<Taker>, slots: Vec<Slot>, mut give: impl FnMut(usize, Slot)) {
    let (mut claimed, mut free): (Vec<_>, Vec<_>) =
        slots.into_iter().partition(|slot| slot.claimant.is_some());
    if takers.iter().any(|taker| taker.claimed > taker.share) {
        claimed.sort_unstable();
    }
    for slot in claimed {
        match slot.claimant.map(|place| &mut takers[place]).filter(|taker| taker.share > 0) {
            Some(taker) => {
                taker.share -= 1;
                give(taker.member, slot);
            }
            None => free.push(slot),
        }
    }
    // Dealt in turns, topic by topic, so that a busy topic does not land on one member.
    free.sort_unstable_by_key(|slot| (slot.topic, slot.number));
    let mut free = free.into_iter();
    while !takers.is_empty() {
        takers.retain(|taker| taker.share > 0);
        for taker in &mut takers {
            taker.share -= 1;
            free.next().into_iter().for_each(|slot| give(taker.member, slot));
        }
    }
}
