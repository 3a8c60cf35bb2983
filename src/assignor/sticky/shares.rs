//! How many partitions of each pool go to each member.
//!
//! Partitions flow from pools to members. One that a member has claimed flows to it for free, and
//! any other costs one, so the cheapest flow moves the fewest.
//!
//! If subscriptions forbid even loads, the flow gets stuck, and that shows which pools are
//! crowded: all their subscribers are full. In a balanced result those members take from no other
//! pool, so the crowded pools and the rest are two smaller problems of the same kind.

use super::flow::{Network, SOURCE};

pub(super) struct Pool {
    /// Above zero.
    pub size: usize,
    /// Not empty.
    pub takers: Vec<Taker>,
}

pub(super) struct Taker {
    pub member: usize,
    pub claimed: usize,
    pub share: usize,
}

/// Pools that are shared evenly among some members, who take from no other. An assignment is as
/// balanced as it can be exactly if that holds for every tier.
pub(super) struct Tier {
    /// Indices into the pools.
    pub pools: Vec<usize>,
    /// For each member, whether it belongs here.
    pub available: Vec<bool>,
}

/// Sets every taker's share, and gives the tiers.
pub(super) fn share_out(pools: &mut [Pool], member_count: usize) -> Vec<Tier> {
    let all = Tier { pools: (0..pools.len()).collect(), available: vec![true; member_count] };
    let (mut open, mut solved) = (vec![all], Vec::new());
    while let Some(tier) = open.pop() {
        match tier.solve_or_split(pools) {
            Some(parts) => open.extend(parts),
            None => solved.push(tier),
        }
    }
    solved
}

impl Tier {
    fn solve_or_split(&self, pools: &mut [Pool]) -> Option<[Self; 2]> {
        let available = &self.available;
        let mut network = Network::new();
        let mut member_nodes = vec![None; available.len()];
        let (mut pool_nodes, mut taker_edges) = (Vec::new(), Vec::new());
        for pool in self.pools.iter().map(|&pool| &pools[pool]) {
            let from = network.add_node();
            pool_nodes.push(from);
            network.add_edge(SOURCE, from, pool.size, 0);
            for taker in pool.takers.iter().filter(|taker| available[taker.member]) {
                let to = *member_nodes[taker.member].get_or_insert_with(|| network.add_node());
                let kept =
                    (taker.claimed > 0).then(|| network.add_edge(from, to, taker.claimed, 0));
                taker_edges.push((kept, network.add_edge(from, to, usize::MAX, 1)));
            }
        }

        let total = self.pools.iter().map(|&pool| pools[pool].size).sum();
        let members = Vec::from_iter(member_nodes.iter().flatten().copied());
        if members.is_empty() || network.fill_evenly(&members, total) {
            let mut taker_edges = taker_edges.into_iter();
            for &pool in &self.pools {
                let takers = pools[pool].takers.iter_mut().filter(|taker| available[taker.member]);
                for (taker, (kept, moved)) in takers.zip(&mut taker_edges) {
                    taker.share = kept.map_or(0, |edge| network.flow(edge)) + network.flow(moved);
                }
            }
            return None;
        }

        let crowded = network.reachable();
        let part = |side: bool| Self {
            pools: Vec::new(),
            available: member_nodes.iter().map(|n| n.is_some_and(|n| crowded[n] == side)).collect(),
        };
        let mut parts = [part(false), part(true)];
        for (&pool, node) in self.pools.iter().zip(pool_nodes) {
            parts[usize::from(crowded[node])].pools.push(pool);
        }
        Some(parts)
    }
}
