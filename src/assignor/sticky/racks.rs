//! Sticky placement with racks: balance first, then nearness, and then the fewest moves.
//!
//! The [tiers](Tier) already settle the balance. Within one, a second flow decides who gets what.
//! A move costs one, and a partition that is not near its member costs more than all moves together.
//!
//! A pool's partitions that are near the same racks form a class, and are interchangeable. A class
//! flows straight to the members that claim some of it. What moves goes through a node for each
//! rack instead, so that the edges follow the classes plus the members, and not their product:
//!
//! ```text
//! class ---------- kept ------------> member
//! class --- near -------------> rack -> member
//! class --- far --> anywhere -> rack -> member
//! ```

use std::collections::BTreeMap;

use super::flow::{Network, SOURCE};
use super::shares::Tier;
use super::slots::{Claimants, Slot, deal_in_turns};
use crate::assignor::Group;
use crate::assignor::group::WantedTopic;

const MOVE: i64 = 1;
const UNLIMITED: usize = usize::MAX;

/// A rack, or `None` for the members that have no rack.
type Rack<'a> = Option<&'a str>;

/// A pool's topics, each with its index.
type PoolTopics = [(u32, Claimants)];

pub(super) struct Layout<'a> {
    group: &'a Group,
    topics: &'a [WantedTopic<'a>],
    /// The cost of a partition that has no replica in its member's rack.
    far: i64,
}

/// One pool's part of the network. Each `usize` beside a member or a rack is the edge that leads there.
struct Wiring {
    classes: Vec<Class>,
    /// For each rack, its members.
    racks: Vec<Vec<(usize, usize)>>,
}

#[derive(Default)]
struct Class {
    /// By member.
    claims: BTreeMap<usize, Claim>,
    unclaimed: Vec<Slot>,
    /// Indices into [`Wiring::racks`].
    near: Vec<(usize, usize)>,
}

#[derive(Default)]
struct Claim {
    slots: Vec<Slot>,
    edge: usize,
}

impl<'a> Layout<'a> {
    /// `None` if racks make no difference: each partition is near all its subscribers, or none is.
    pub fn new(group: &'a Group, topics: &'a [WantedTopic<'a>]) -> Option<Self> {
        if !group.has_racks() {
            return None;
        }
        let (mut some_near, mut some_far) = (false, false);
        for topic in topics {
            let racks = number_racks(group, topic.subscribers.iter().copied());
            for number in 0..topic.count {
                let near = near(topic, number, &racks).count();
                some_near |= near > 0;
                some_far |= near < racks.len();
            }
            if some_near && some_far {
                let partitions: usize = topics.iter().map(|topic| topic.count).sum();
                return Some(Self { group, topics, far: partitions as i64 * MOVE + 1 });
            }
        }
        None
    }

    /// Adds the tier's partitions to what its members are given.
    pub fn deal(&self, tier: &Tier, pools: &[&PoolTopics], given: &mut [Vec<Slot>]) {
        let mut network = Network::new();
        let member_nodes =
            Vec::from_iter(tier.available.iter().map(|it| it.then(|| network.add_node())));
        let pools = tier.pools.iter().map(|&pool| pools[pool]);
        let total = pools.clone().flatten().map(|(_, claimants)| claimants.len()).sum();
        let wirings =
            Vec::from_iter(pools.map(|pool| self.wire(pool, &member_nodes, &mut network)));

        // A member that subscribes to nothing here must not count towards the average.
        let mut takers = vec![None; member_nodes.len()];
        for &(member, _) in wirings.iter().flat_map(|wiring| &wiring.racks).flatten() {
            takers[member] = member_nodes[member];
        }
        let takers = Vec::from_iter(takers.into_iter().flatten());
        let fits = takers.is_empty() || network.fill_evenly(&takers, total);
        debug_assert!(fits, "a tier can be shared evenly");
        wirings.into_iter().for_each(|wiring| wiring.deal(&network, given));
    }

    fn wire(&self, pool: &PoolTopics, nodes: &[Option<usize>], network: &mut Network) -> Wiring {
        let subscribers = &self.topics[pool[0].0 as usize].subscribers;
        let takers = subscribers.iter().filter_map(|&member| Some((member, nodes[member]?)));
        let numbers = number_racks(self.group, takers.clone().map(|(member, _)| member));
        let rack_of = |member| numbers[&self.group.rack_of(member)];

        let anywhere = network.add_node();
        let rack_nodes = Vec::from_iter(numbers.values().map(|_| network.add_node()));
        for &node in &rack_nodes {
            network.add_edge(anywhere, node, UNLIMITED, 0);
        }
        let mut racks = vec![Vec::new(); rack_nodes.len()];
        for (member, node) in takers {
            let rack = rack_of(member);
            racks[rack].push((member, network.add_edge(rack_nodes[rack], node, UNLIMITED, 0)));
        }

        let wire_class = |(near, mut class): (Vec<usize>, Class)| {
            let (from, mut size) = (network.add_node(), class.unclaimed.len());
            for (&member, claim) in &mut class.claims {
                // A claimant of another tier keeps nothing here.
                let (to, room) = nodes[member].map_or((anywhere, 0), |to| (to, claim.slots.len()));
                let is_near = room > 0 && near.contains(&rack_of(member));
                claim.edge = network.add_edge(from, to, room, if is_near { 0 } else { self.far });
                size += claim.slots.len();
            }
            let to_rack =
                |rack: usize| (rack, network.add_edge(from, rack_nodes[rack], UNLIMITED, MOVE));
            class.near = near.into_iter().map(to_rack).collect();
            network.add_edge(from, anywhere, UNLIMITED, self.far + MOVE);
            network.add_edge(SOURCE, from, size, 0);
            class
        };
        let classes = self.classes(pool, &numbers).into_iter().map(wire_class).collect();
        Wiring { classes, racks }
    }

    /// Sorts a pool's partitions by which of `racks` they are near.
    fn classes(
        &self,
        pool: &PoolTopics,
        racks: &BTreeMap<Rack<'_>, usize>,
    ) -> BTreeMap<Vec<usize>, Class> {
        let mut classes: BTreeMap<_, Class> = BTreeMap::new();
        for (index, claimants) in pool {
            let topic = &self.topics[*index as usize];
            for (number, claimant) in claimants.iter().enumerate() {
                let class = classes.entry(near(topic, number, racks).collect()).or_default();
                let slots = match claimant.map(|place| topic.subscribers[place as usize]) {
                    Some(member) => &mut class.claims.entry(member).or_default().slots,
                    None => &mut class.unclaimed,
                };
                slots.push((*index, number as u32));
            }
        }
        classes
    }
}

impl Wiring {
    /// Turns the flow's counts into partitions: those that are kept, then the near, then the far.
    fn deal(self, network: &Network, given: &mut [Vec<Slot>]) {
        let shares = |edges: &[(usize, usize)]| {
            Vec::from_iter(edges.iter().map(|&(to, edge)| (to, network.flow(edge))))
        };
        // The last pile is for the far ones.
        let mut piles = vec![Vec::new(); self.racks.len() + 1];
        for Class { claims, unclaimed: mut free, near } in self.classes {
            for (member, Claim { mut slots, edge }) in claims {
                // A member sheds its highest numbers, and so some of each topic.
                slots.sort_unstable_by_key(|&(topic, number)| (number, topic));
                free.extend(slots.drain(network.flow(edge)..));
                given[member].extend(slots);
            }
            let mut shares = shares(&near);
            let near_count: usize = shares.iter().map(|(_, count)| count).sum();
            shares.push((self.racks.len(), free.len() - near_count));
            deal_in_turns(free, &mut shares, &mut piles);
        }
        let far = piles.pop().unwrap_or_default();
        let mut unfilled = Vec::new();
        for (members, near) in self.racks.iter().zip(piles) {
            let mut shares = shares(members);
            deal_in_turns(near, &mut shares, given);
            unfilled.extend(shares);
        }
        deal_in_turns(far, &mut unfilled, given);
    }
}

/// Numbers these members' racks from zero.
fn number_racks(group: &Group, members: impl Iterator<Item = usize>) -> BTreeMap<Rack<'_>, usize> {
    let mut numbers = BTreeMap::new();
    for member in members {
        let next = numbers.len();
        numbers.entry(group.rack_of(member)).or_insert(next);
    }
    numbers
}

/// The numbers of those `racks` that hold a replica of the partition.
fn near<'a>(
    topic: &'a WantedTopic<'_>,
    number: usize,
    racks: &'a BTreeMap<Rack<'a>, usize>,
) -> impl Iterator<Item = usize> {
    topic.racks(number).iter().filter_map(|rack| racks.get(&Some(&**rack)).copied())
}
