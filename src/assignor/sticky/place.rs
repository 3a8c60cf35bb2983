//! From members' claims to an assignment.
//!
//! Topics with the same subscribers form a pool, whose partitions are interchangeable. So the hard
//! part, in [`shares`](super::shares), deals only in counts, and most groups have just one pool.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::racks::Layout;
use super::shares::{Pool, Taker, share_out};
use super::slots::{Claimants, Slot, deal_in_turns};
use crate::TopicPartition;
use crate::assignor::group::WantedTopic;
use crate::assignor::{Assignment, Group, Member};

/// The partitions that a member would like to keep.
pub(super) struct Claim<'a> {
    pub partitions: Cow<'a, [TopicPartition]>,
    pub generation: Option<i32>,
}

pub(super) fn place<'a>(group: &'a Group, claim: impl Fn(&'a Member) -> Claim<'a>) -> Assignment {
    let topics = group.wanted_topics();
    let claims = Vec::from_iter(group.members().iter().map(claim));
    let mut pooled: BTreeMap<&[usize], Vec<(u32, Claimants)>> = BTreeMap::new();
    for (topic, claimants) in topics.iter().zip((0..).zip(claimants(&topics, &claims))) {
        pooled.entry(&topic.subscribers).or_default().push(claimants);
    }
    let mut pools = Vec::from_iter(pooled.iter().map(|(members, topics)| count(members, topics)));
    let tiers = share_out(&mut pools, claims.len());

    let mut loads = vec![0; claims.len()];
    for taker in pools.iter().flat_map(|pool| &pool.takers) {
        loads[taker.member] += taker.share;
    }
    let mut given = Vec::from_iter(loads.into_iter().map(Vec::with_capacity));
    if let Some(layout) = Layout::new(group, &topics) {
        let pooled = Vec::from_iter(pooled.values().map(Vec::as_slice));
        tiers.iter().for_each(|tier| layout.deal(tier, &pooled, &mut given));
    } else {
        for (pool, topics) in pools.into_iter().zip(pooled.values()) {
            deal(pool.takers, topics, &mut given);
        }
    }
    let partition = |(topic, number): Slot| topics[topic as usize].partition(number as usize);
    let lists = given.into_iter().map(|mut slots| {
        slots.sort_unstable();
        slots.into_iter().map(partition).collect()
    });
    Assignment::from_lists(group, lists.collect())
}

/// The newest claim by a subscriber counts. The first member wins a tie.
fn claimants(topics: &[WantedTopic<'_>], claims: &[Claim<'_>]) -> Vec<Claimants> {
    let mut claimants = Vec::from_iter(topics.iter().map(|topic| vec![None; topic.count]));
    for (member, claim) in claims.iter().enumerate() {
        for run in claim.partitions.chunk_by(|a, b| a.topic == b.topic) {
            let named = topics.binary_search_by(|topic| topic.name.cmp(&run[0].topic));
            let Ok(topic) = named else { continue };
            let subscribers = &topics[topic].subscribers;
            let Ok(place) = subscribers.binary_search(&member) else { continue };
            let is_older =
                |rival| claims[subscribers[rival as usize]].generation < claim.generation;
            for number in run.iter().filter_map(|claimed| usize::try_from(claimed.partition).ok()) {
                if let Some(claimant) = claimants[topic].get_mut(number)
                    && claimant.is_none_or(is_older)
                {
                    *claimant = Some(place as u32);
                }
            }
        }
    }
    claimants
}

fn count(members: &[usize], topics: &[(u32, Claimants)]) -> Pool {
    let mut takers =
        Vec::from_iter(members.iter().map(|&member| Taker { member, claimed: 0, share: 0 }));
    for &claimant in topics.iter().flat_map(|(_, claimants)| claimants).flatten() {
        takers[claimant as usize].claimed += 1;
    }
    Pool { size: topics.iter().map(|(_, claimants)| claimants.len()).sum(), takers }
}

/// Fills each share with the taker's own claims, then with what is left over.
fn deal(mut takers: Vec<Taker>, topics: &[(u32, Claimants)], given: &mut [Vec<Slot>]) {
    let (mut claimed, mut free) = (Vec::new(), Vec::new());
    for (topic, claimants) in topics {
        for (number, claimant) in (0..).zip(claimants) {
            match claimant {
                Some(place) => claimed.push(((*topic, number), *place as usize)),
                None => free.push((*topic, number)),
            }
        }
    }
    if takers.iter().any(|taker| taker.claimed > taker.share) {
        // A member sheds its highest numbers, and so some of each topic.
        claimed.sort_unstable_by_key(|&((topic, number), _)| (number, topic));
    }
    for (slot, place) in claimed {
        let taker = &mut takers[place];
        if taker.share > 0 {
            taker.share -= 1;
            given[taker.member].push(slot);
        } else {
            free.push(slot);
        }
    }
    let mut shares = Vec::from_iter(takers.iter().map(|taker| (taker.member, taker.share)));
    deal_in_turns(free, &mut shares, given);
}
