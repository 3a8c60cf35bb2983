//! How many partitions of each pool go to each member.
//!
//! Partitions flow from pools to members. One that a member has claimed flows to it for free, and
//! any other costs one, so the cheapest flow moves the fewest. Members are first filled to the
//! average load, rounded down, and then to one more.
//!
//! If subscriptions forbid such even loads, the flow gets stuck, and that shows which pools are
//! crowded: all their subscribers are full. In a balanced result those members take from no other
//! pool, so the crowded pools and the rest are two smaller problems of the same kind.

use super::flow::{Network, SINK, SOURCE};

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

/// Sets every taker's share.
pub(super) fn share_out(pools: &mut [Pool], member_count: usize) {
    let mut problems =
        vec![Problem { pools: pools.iter_mut().collect(), available: vec![true; member_count] }];
    while let Some(problem) = problems.pop() {
        problems.extend(problem.solve_or_split().into_iter().flatten());
    }
}

struct Problem<'a> {
    pools: Vec<&'a mut Pool>,
    /// False for members that crowded pools have taken for themselves.
    available: Vec<bool>,
}

impl Problem<'_> {
    fn solve_or_split(self) -> Option<[Self; 2]> {
        let Self { mut pools, available } = self;
        let mut network = Network::new();
        let mut member_nodes = vec![None; available.len()];
        let (mut pool_nodes, mut taker_edges) = (Vec::new(), Vec::new());
        for pool in &pools {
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

        let total: usize = pools.iter().map(|pool| pool.size).sum();
        let members = Vec::from_iter(member_nodes.iter().flatten().copied());
        let average = total.checked_div(members.len())?;
        let mut raise_loads = |by: usize| {
            for &member in &members {
                network.add_edge(member, SINK, by, 0);
            }
            network.fill()
        };
        let even = average * members.len();
        if raise_loads(average) == even && (even == total || even + raise_loads(1) == total) {
            let takers = pools.iter_mut().flat_map(|pool| &mut pool.takers);
            for (taker, (kept, moved)) in takers.filter(|t| available[t.member]).zip(taker_edges) {
                taker.share = kept.map_or(0, |edge| network.flow(edge)) + network.flow(moved);
            }
            return None;
        }

        let crowded = network.reachable();
        let part = |side: bool| Self {
            pools: Vec::new(),
            available: member_nodes.iter().map(|n| n.is_some_and(|n| crowded[n] == side)).collect(),
        };
        let mut parts = [part(false), part(true)];
        for (pool, node) in pools.into_iter().zip(pool_nodes) {
            parts[usize::from(crowded[node])].pools.push(pool);
        }
        Some(parts)
    }
}
