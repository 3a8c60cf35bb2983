//! Random groups, rebalanced through the bytes that real members exchange.

mod java;
mod placement;
mod racks;
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use fastrand::Rng;
use gracchus_protocol::messages::classic_group::JoinedMember;

use super::wire::{Roster, read_assignment, write_subscription};
use super::*;
use crate::{Result, TopicPartition};

type Partitions = BTreeSet<TopicPartition>;

#[derive(Debug, Clone, Default)]
struct Peer {
    id: String,
    instance_id: Option<String>,
    /// Empty for none.
    rack: &'static str,
    topics: BTreeSet<Arc<str>>,
    last_assigned: Option<(Partitions, i32)>,
}

impl Peer {
    fn held(&self) -> Partitions {
        self.last_assigned.clone().unwrap_or_default().0
    }

    fn join(&self, assignor: &dyn Assignor) -> JoinedMember {
        let owned = if assignor.is_cooperative() { self.held() } else { Partitions::new() };
        let standing = Standing::new(&self.topics, &owned, self.last_assigned.as_ref(), self.rack);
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
    racks: BTreeMap<Arc<str>, Vec<Racks>>,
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
            rack: "",
            topics: names.iter().filter(|_| rng.f32() < interest).cloned().collect(),
            last_assigned: None,
        });
        let mut world = Self { counts, racks: BTreeMap::new(), peers: peers.collect() };
        let holders = rng.usize(1..=world.peers.len() + 2);
        for partition in world.partitions() {
            if let Some(peer) = world.peers.get_mut(rng.usize(..holders)) {
                peer.last_assigned.get_or_insert((Partitions::new(), 1)).0.insert(partition);
            }
        }
        world
    }

    /// Some members and brokers have no rack, and some racks have only members or only brokers.
    fn with_random_racks(mut self, rng: &mut Rng) -> Self {
        let mut pick_some = |from: &[&'static str]| {
            let count = rng.usize(1..=from.len());
            rng.choose_multiple(from.iter().copied(), count)
        };
        let of_members = pick_some(&["r1", "r2", "r3", "r4", "", "elsewhere"]);
        let of_brokers = pick_some(&["r1", "r1", "r2", "r2", "r3", "r4", "r5", ""]);
        self.peers.iter_mut().for_each(|peer| peer.rack = rng.choice(&of_members).unwrap());
        let (mut last_count, mut last_racks) = (None, Vec::new());
        let co_partitions = rng.bool();
        for (topic, count) in &mut self.counts {
            *count = last_count.filter(|_| co_partitions && rng.u8(..4) > 0).unwrap_or(*count);
            if last_count != Some(*count) || rng.bool() {
                let replication = rng.usize(1..=3);
                let racks = |_| {
                    let racks = rng.choose_multiple(&of_brokers, replication).into_iter();
                    let racks = racks.filter(|rack| !rack.is_empty()).map(|&rack| Arc::from(rack));
                    Racks::from_iter(BTreeSet::from_iter(racks))
                };
                last_racks = (0..*count).map(racks).collect();
            }
            last_count = Some(*count);
            self.racks.insert(topic.clone(), last_racks.clone());
        }
        let existing = self.partitions();
        for (held, _) in self.peers.iter_mut().filter_map(|peer| peer.last_assigned.as_mut()) {
            held.retain(|partition| existing.contains(partition));
        }
        self
    }

    fn racks_of(&self, topic: &str) -> Vec<Racks> {
        self.racks.get(topic).cloned().unwrap_or_default()
    }

    fn is_near(&self, peer: &Peer, partition: &TopicPartition) -> bool {
        let racks = self.racks.get(partition.topic()).map(|it| &it[partition.partition() as usize]);
        racks.is_some_and(|racks| racks.iter().any(|rack| **rack == *peer.rack))
    }

    /// The sum of the squared loads, then the partitions that have no replica in their member's
    /// rack, and then those that their members did not hold before.
    fn score(&self, assigned: &[Partitions]) -> (usize, usize, usize) {
        let shares = || self.peers.iter().zip(assigned);
        let far = shares().map(|(peer, now)| now.iter().filter(|p| !self.is_near(peer, p)).count());
        let gained = shares().map(|(peer, now)| (now - &peer.held()).len());
        (assigned.iter().map(|given| given.len().pow(2)).sum(), far.sum(), gained.sum())
    }

    fn told(&self, roster: &Roster, assignor: &dyn Assignor) -> Result<Vec<(String, Bytes)>> {
        roster.assign(assignor, &self.counts, |topic| self.racks_of(topic))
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
        let told = BTreeMap::from_iter(self.told(&roster, assignor).unwrap());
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
    World { counts: [("t".into(), count)].into(), racks: BTreeMap::new(), peers: peers.collect() }
}

fn of_t(numbers: &[i32]) -> Partitions {
    numbers.iter().map(|&number| ("t", number).into()).collect()
}

/// The same worlds every time, with up to so many members, topics and partitions in a topic.
/// Each comes twice: without racks, and with them.
fn worlds(count: u64, members: usize, topics: u8, partitions: i32) -> impl Iterator<Item = World> {
    (0..count).flat_map(move |seed| {
        let rng = &mut Rng::with_seed(seed);
        let world = World::random(rng, members, topics, partitions);
        [world.clone(), world.with_random_racks(rng)]
    })
}
