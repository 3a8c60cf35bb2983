//! A maximum flow of least cost, by pushing along the cheapest paths first.

use std::collections::VecDeque;

pub(super) const SOURCE: usize = 0;
pub(super) const SINK: usize = 1;

/// A path's cost, then its length. The length keeps free edges from forming circles.
type Distance = (i32, u32);
const UNREACHED: Distance = (i32::MAX, 0);

struct Edge {
    to: usize,
    room: usize,
    cost: i32,
}

impl Edge {
    fn extend(&self, (cost, length): Distance) -> Distance {
        (cost + self.cost, length + 1)
    }
}

pub(super) struct Network {
    /// In pairs: edge `i ^ 1` undoes the flow of edge `i`, and refunds its cost.
    edges: Vec<Edge>,
    leaving: Vec<Vec<usize>>,
}

impl Network {
    pub fn new() -> Self {
        Self { edges: Vec::new(), leaving: vec![Vec::new(); 2] }
    }

    pub fn add_node(&mut self) -> usize {
        self.leaving.push(Vec::new());
        self.leaving.len() - 1
    }

    pub fn add_edge(&mut self, from: usize, to: usize, capacity: usize, cost: i32) -> usize {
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

    /// Adds all the flow that fits, and says how much. What has reached the sink stays there.
    pub fn fill(&mut self) -> usize {
        let mut added = 0;
        loop {
            let distances = self.distances();
            if distances[SINK] == UNREACHED {
                return added;
            }
            added += self.fill_shortest_paths(&distances);
        }
    }

    /// For each node, whether the source could send it more.
    pub fn reachable(&self) -> Vec<bool> {
        self.distances().into_iter().map(|distance| distance != UNREACHED).collect()
    }

    /// Bellman-Ford, because refunds are negative. No circle is, as the flow is the cheapest.
    fn distances(&self) -> Vec<Distance> {
        let mut distances = vec![UNREACHED; self.leaving.len()];
        let mut queued = vec![false; self.leaving.len()];
        let mut queue = VecDeque::from([SOURCE]);
        distances[SOURCE] = (0, 0);
        while let Some(node) = queue.pop_front() {
            queued[node] = false;
            for edge in self.leaving[node].iter().map(|&edge| &self.edges[edge]) {
                let distance = edge.extend(distances[node]);
                if edge.room > 0 && distance < distances[edge.to] {
                    distances[edge.to] = distance;
                    if edge.to != SINK && !std::mem::replace(&mut queued[edge.to], true) {
                        queue.push_back(edge.to);
                    }
                }
            }
        }
        distances
    }

    /// Searches depth first, without recursion: a path can run through every member.
    fn fill_shortest_paths(&mut self, distances: &[Distance]) -> usize {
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
            } else if let Some(&index) = self.leaving[node].get(tried[node]) {
                let edge = &self.edges[index];
                if edge.room > 0 && edge.extend(distances[node]) == distances[edge.to] {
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
