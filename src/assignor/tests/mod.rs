//! Random groups, rebalanced through the bytes that real members exchange.

mod java;
mod placement;
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use gracchus_protocol::messages::classic_group::JoinedMember;

use super::wire::{Roster, read_assignment, write_subscription};
use super::*;
use crate::TopicPartition;

type Partitions = BTreeSet<TopicPartition>;

#[derive(Debug, Clone, Default)]
struct Peer {
    id: String,
    instance_id: Option<String>,
    topics: BTreeSet<Arc<str>>,
    last_assigned: Option<(Partitions, i32)>,
}

impl Peer {
    fn held(&self) -> Partitions {
        self.last_assigned.clone().unwrap_or_default().0
    }

    fn join(&self, assignor: &dyn Assignor) -> JoinedMember {
        let owned = if assignor.is_cooperative() { self.held() } else { Partitions::new() };
        let standing = Standing::new(&self.topics, &owned, self.last_assigned.as_ref(), "");
        JoinedMember {
            member_id: self.id.clone(),
            instance_id: self.instance_id.clone(),
            metadata: write_subscription(assignor, &standing).unwrap(),
        }
    }
}

#[derive(Debug, Clone)]
struct World {
    counts: BTreeMap<Arc<str>, i32>,
    peers: Vec<Peer>,
}

impl World {
    /// Members hold random partitions, whether or not they subscribe to them, but none jointly.
    fn random(rng: &mut Rng, members: usize, topics: u8, partitions: i32) -> Self {
        let names: Vec<Arc<str>> =
            Vec::from_iter((b'a'..b'a' + topics).map(|c| Arc::from(char::from(c).to_string())));
        let existing = names.iter().take(rng.usize(1..=names.len()));
        let counts = existing.map(|name| (name.clone(), rng.i32(0..=partitions))).collect();
        let interest = [0.3, 0.6, 1.0][rng.usize(..3)];
        // UTF-8 and UTF-16 disagree on the order of the last two.
        let name = |rng: &mut Rng, n| {
            format!("{}{n}", ["m", "Z", "\u{ff5e}", "\u{1f600}"][rng.usize(..4)])
        };
        let peers = (0..rng.usize(1..=members)).map(|n| Peer {
            id: name(rng, n),
            instance_id: (rng.u8(..3) == 0).then(|| name(rng, n)),
            topics: names.iter().filter(|_| rng.f32() < interest).cloned().collect(),
            last_assigned: None,
        });
        let mut world = Self { counts, peers: peers.collect() };
        let holders = rng.usize(1..=world.peers.len() + 2);
        for partition in world.partitions() {
            if let Some(peer) = world.peers.get_mut(rng.usize(..holders)) {
                peer.last_assigned.get_or_insert((Partitions::new(), 1)).0.insert(partition);
            }
        }
        world
    }

    fn partitions(&self) -> Partitions {
        let topics = self.counts.iter();
        topics.flat_map(|(name, &count)| (0..count).map(move |n| (name, n).into())).collect()
    }

    fn joined(&self, assignor: &dyn Assignor) -> Vec<JoinedMember> {
        self.peers.iter().map(|peer| peer.join(assignor)).collect()
    }

    /// What each peer is told, in their order.
    fn assign(&self, assignor: &dyn Assignor) -> Vec<Partitions> {
        let (roster, errors) = Roster::read(&self.joined(assignor));
        assert!(errors.is_empty(), "{errors:?}");
        let told = BTreeMap::from_iter(roster.assign(assignor, &self.counts).unwrap());
        self.peers.iter().map(|peer| read_assignment(&told[&peer.id], "leader").unwrap()).collect()
    }

    fn rebalance(&mut self, assignor: &dyn Assignor, generation: i32) -> Vec<Partitions> {
        let assigned = self.assign(assignor);
        for (peer, partitions) in self.peers.iter_mut().zip(&assigned) {
            peer.last_assigned = Some((partitions.clone(), generation));
        }
        assigned
    }
}

/// One topic, `t`, and a member for each pair of held partitions and generation.
fn one_topic(count: i32, held: &[(&[i32], i32)]) -> World {
    let peers = held.iter().enumerate().map(|(n, (numbers, generation))| Peer {
        id: format!("m{n}"),
        topics: ["t".into()].into(),
        last_assigned: Some((of_t(numbers), *generation)),
        ..Peer::default()
    });
    World { counts: [("t".into(), count)].into(), peers: peers.collect() }
}

fn of_t(numbers: &[i32]) -> Partitions {
    numbers.iter().map(|&number| ("t", number).into()).collect()
}

/// The same worlds every time, with up to so many members, topics and partitions in a topic.
fn worlds(count: u64, members: usize, topics: u8, partitions: i32) -> impl Iterator<Item = World> {
    (0..count)
        .map(move |seed| World::random(&mut Rng::with_seed(seed), members, topics, partitions))
}
