//! A maximum flow of least cost, by pushing along the cheapest paths first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

pub(super) const SOURCE: usize = 0;
const SINK: usize = 1;

const UNREACHED: i64 = i64::MAX;

struct Edge {
    to: usize,
    room: usize,
    cost: i64,
}

pub(super) struct Network {
    /// In pairs: edge `i ^ 1` undoes the flow of edge `i`, and refunds its cost.
    edges: Vec<Edge>,
    leaving: Vec<Vec<usize>>,
    /// For each node, the cost of the cheapest path to it when that was last searched for.
    prices: Vec<i64>,
}

impl Network {
    pub fn new() -> Self {
        Self { edges: Vec::new(), leaving: vec![Vec::new(); 2], prices: vec![0; 2] }
    }

    pub fn add_node(&mut self) -> usize {
        self.leaving.push(Vec::new());
        self.prices.push(0);
        self.leaving.len() - 1
    }

    /// `cost` must not be negative.
    pub fn add_edge(&mut self, from: usize, to: usize, capacity: usize, cost: i64) -> usize {
        let edge = self.edges.len();
        self.edges.push(Edge { to, room: capacity, cost });
        self.edges.push(Edge { to: from, room: 0, cost: -cost });
        self.leaving[from].push(edge);
        self.leaving[to].push(edge ^ 1);
        edge
    }

    pub fn flow(&self, edge: usize) -> usize {
        self.edges[edge ^ 1].room
    }

    /// Sends `total` through `members` to the sink, so that their loads differ by one at most, and
    /// says whether all of it fitted. They are filled to the average, rounded down, and then to
    /// one more. There must be a member.
    pub fn fill_evenly(&mut self, members: &[usize], total: usize) -> bool {
        let mut raise_loads = |by: usize| {
            for &member in members {
                self.add_edge(member, SINK, by, 0);
            }
            self.fill()
        };
        let average = total / members.len();
        let even = average * members.len();
        raise_loads(average) == even && (even == total || even + raise_loads(1) == total)
    }

    /// Adds all the flow that fits, and says how much. What has reached the sink stays there.
    fn fill(&mut self) -> usize {
        let mut added = 0;
        loop {
            self.update_prices();
            if self.prices[SINK] == UNREACHED {
                return added;
            }
            let cheapest = self.cheapest_edges();
            while let Some(depths) = self.depths(&cheapest) {
                added += self.fill_shortest_paths(&cheapest, &depths);
            }
        }
    }

    /// For each node, whether the source could send it more after the last filling.
    pub fn reachable(&self) -> Vec<bool> {
        self.prices.iter().map(|&price| price != UNREACHED).collect()
    }

    /// Dijkstra's search. Refunds are negative, so it takes nodes in the order of how much their
    /// price has risen, which never falls along an edge. What was out of reach stays so.
    fn update_prices(&mut self) {
        let mut prices = vec![UNREACHED; self.prices.len()];
        let mut queue = BinaryHeap::from([Reverse((0, SOURCE))]);
        prices[SOURCE] = 0;
        while let Some(Reverse((rise, node))) = queue.pop() {
            if rise > prices[node] - self.prices[node] {
                continue;
            }
            for &edge in &self.leaving[node] {
                let Edge { to, room, cost } = self.edges[edge];
                if room > 0 && prices[node] + cost < prices[to] {
                    prices[to] = prices[node] + cost;
                    if to != SINK {
                        queue.push(Reverse((prices[to] - self.prices[to], to)));
                    }
                }
            }
        }
        self.prices = prices;
    }

    /// For each node, the edges that a cheapest path may leave it by, if they have or get room.
    fn cheapest_edges(&self) -> Vec<Vec<usize>> {
        let of_node = |(leaving, &price): (&Vec<usize>, &i64)| {
            let is_cheapest = |&edge: &usize| {
                let Edge { to, cost, .. } = self.edges[edge];
                price != UNREACHED && price + cost == self.prices[to]
            };
            leaving.iter().copied().filter(is_cheapest).collect()
        };
        self.leaving.iter().zip(&self.prices).map(of_node).collect()
    }

    /// How many of `edges` it takes to reach each node that is nearer than the sink, if they lead
    /// there at all. Going only deeper keeps free edges from forming circles.
    fn depths(&self, edges: &[Vec<usize>]) -> Option<Vec<u32>> {
        let mut depths = vec![u32::MAX; edges.len()];
        let mut queue = VecDeque::from([SOURCE]);
        depths[SOURCE] = 0;
        while depths[SINK] == u32::MAX {
            let node = queue.pop_front()?;
            for &edge in &edges[node] {
                let Edge { to, room, .. } = self.edges[edge];
                if room > 0 && depths[to] == u32::MAX {
                    depths[to] = depths[node] + 1;
                    queue.push_back(to);
                }
            }
        }
        Some(depths)
    }

    /// Searches depth first, without recursion: a path can run through every member.
    fn fill_shortest_paths(&mut self, edges: &[Vec<usize>], depths: &[u32]) -> usize {
        let mut tried = vec![0; self.leaving.len()];
        let (mut path, mut added) = (Vec::<usize>::new(), 0);
        loop {
            let node = path.last().map_or(SOURCE, |&edge| self.edges[edge].to);
            if node == SINK {
                let amount = path.iter().map(|&edge| self.edges[edge].room).min().unwrap_or(0);
                for edge in path.drain(..) {
                    self.edges[edge].room -= amount;
                    self.edges[edge ^ 1].room += amount;
                }
                added += amount;
            } else if let Some(&index) = edges[node].get(tried[node]) {
                let edge = &self.edges[index];
                if edge.room > 0 && depths[node] + 1 == depths[edge.to] {
                    path.push(index);
                } else {
                    tried[node] += 1;
                }
            } else if let Some(dead_end) = path.pop() {
                tried[self.edges[dead_end ^ 1].to] += 1;
            } else {
                return added;
            }
        }
    }
}
