//! Choosing brokers for replicas. It starts from where they are, so that few have to be copied.
//!
//! A partition's spread over racks comes first, and then the number of replicas on each broker.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use gracchus::TopicPartition;

/// How many partitions are compared for each move, which keeps a large cluster's plan quick.
const CANDIDATES: usize = 200;

#[derive(Debug)]
pub struct Goal {
    /// The brokers that may get replicas.
    pub takers: BTreeSet<i32>,
    /// The brokers that may keep none.
    pub leaving: BTreeSet<i32>,
    /// A broker without a rack shares none with another.
    pub racks: BTreeMap<i32, String>,
    /// `None` keeps each partition's.
    pub replication_factor: Option<usize>,
    /// Whether replicas also move among the takers, for a better spread.
    pub evens_out: bool,
}

/// Gives the replicas of each partition, or why it cannot have enough. One that `is_busy` changes
/// only if the goal cannot be met otherwise.
pub fn place(
    partitions: &BTreeMap<TopicPartition, Vec<i32>>,
    is_busy: impl Fn(&TopicPartition) -> bool,
    goal: &Goal,
) -> BTreeMap<TopicPartition, Result<Vec<i32>, String>> {
    // In this order, a few neighbours are of many topics.
    let mut partitions = Vec::from_iter(partitions);
    partitions.sort_by_key(|(at, _)| at.partition());
    let mut board = Board::new(&partitions, goal);
    let outcomes = Vec::from_iter((0..partitions.len()).map(|index| board.satisfy(index)));
    if goal.evens_out {
        let is_free = |index: &usize| outcomes[*index].is_ok() && !is_busy(partitions[*index].0);
        let free = BTreeSet::from_iter((0..partitions.len()).filter(is_free));
        free.iter().for_each(|index| board.spread_over_racks(*index));
        while board.even_out_replicas(&free) {}
        while board.even_out_leaders(&free) {}
    }
    let placed = outcomes.into_iter().zip(board.replicas).map(|(ok, ids)| ok.map(|()| ids));
    partitions.iter().map(|(at, _)| (*at).clone()).zip(placed).collect()
}

/// A placement in the making. Partitions are known by their index.
struct Board<'a> {
    goal: &'a Goal,
    before: &'a [(&'a TopicPartition, &'a Vec<i32>)],
    replicas: Vec<Vec<i32>>,
    /// The partitions on each broker.
    held: BTreeMap<i32, BTreeSet<usize>>,
    /// How many replicas of a topic a broker has.
    of_topic: HashMap<(&'a str, i32), i64>,
}

impl<'a> Board<'a> {
    fn new(before: &'a [(&'a TopicPartition, &'a Vec<i32>)], goal: &'a Goal) -> Self {
        let replicas = Vec::from_iter(before.iter().map(|(_, ids)| (*ids).clone()));
        let mut board = Self { goal, before, replicas, held: [].into(), of_topic: [].into() };
        for (index, (_, ids)) in before.iter().enumerate() {
            ids.iter().for_each(|id| board.note_arrival(index, *id));
        }
        board
    }

    fn note_arrival(&mut self, index: usize, id: i32) {
        self.held.entry(id).or_default().insert(index);
        *self.of_topic.entry((self.before[index].0.topic(), id)).or_default() += 1;
    }

    fn note_departure(&mut self, index: usize, id: i32) {
        self.held.entry(id).or_default().remove(&index);
        *self.of_topic.entry((self.before[index].0.topic(), id)).or_default() -= 1;
    }

    /// The new replica takes the old one's place in the order of preference.
    fn replace(&mut self, index: usize, old: i32, new: i32) {
        self.replicas[index].iter_mut().filter(|id| **id == old).for_each(|id| *id = new);
        self.note_departure(index, old);
        self.note_arrival(index, new);
    }

    fn load(&self, id: i32) -> usize {
        self.held.get(&id).map_or(0, BTreeSet::len)
    }

    fn topic_load(&self, index: usize, id: i32) -> i64 {
        self.of_topic.get(&(self.before[index].0.topic(), id)).copied().unwrap_or(0)
    }

    /// How many of a partition's other replicas would share a rack with `id`, if `without` left.
    fn rack_mates(&self, index: usize, id: i32, without: Option<i32>) -> usize {
        let Some(rack) = self.goal.racks.get(&id) else { return 0 };
        let stays = |it: &&i32| Some(**it) != without && !self.goal.leaving.contains(it);
        let others = self.replicas[index].iter().filter(|it| **it != id).filter(stays);
        others.filter(|it| self.goal.racks.get(it) == Some(rack)).count()
    }

    fn best_taker(&self, index: usize, without: Option<i32>) -> Option<i32> {
        let takers = self.goal.takers.iter().filter(|id| !self.replicas[index].contains(id));
        takers.copied().min_by_key(|&id| {
            (self.rack_mates(index, id, without), self.load(id), self.topic_load(index, id))
        })
    }

    /// Gives a partition its number of replicas, none of them on a broker that is leaving.
    fn satisfy(&mut self, index: usize) -> Result<(), String> {
        let (goal, old) = (self.goal, self.before[index].1);
        let wanted = goal.replication_factor.unwrap_or(old.len());
        let stays = |id: &&i32| !goal.leaving.contains(id);
        let room = goal.takers.len()
            + old.iter().filter(stays).filter(|id| !goal.takers.contains(id)).count();
        if room < wanted {
            return Err(format!("it needs {wanted} brokers for its replicas, and has only {room}"));
        }
        while self.replicas[index].len() > wanted
            && let Some(id) = self.least_useful(index)
        {
            self.replicas[index].retain(|it| *it != id);
            self.note_departure(index, id);
        }
        for id in self.replicas[index].clone() {
            if goal.leaving.contains(&id)
                && let Some(taker) = self.best_taker(index, Some(id))
            {
                self.replace(index, id, taker);
            }
        }
        while self.replicas[index].len() < wanted
            && let Some(taker) = self.best_taker(index, None)
        {
            self.replicas[index].push(taker);
            self.note_arrival(index, taker);
        }
        Ok(())
    }

    /// Among equals it is the last, so that the preferred leader stays.
    fn least_useful(&self, index: usize) -> Option<i32> {
        self.replicas[index].iter().copied().max_by_key(|id| {
            let (leaves, takes) = (self.goal.leaving.contains(id), self.goal.takers.contains(id));
            (leaves, !takes, self.rack_mates(index, *id, None), self.load(*id))
        })
    }

    fn spread_over_racks(&mut self, index: usize) {
        let mut ids = self.replicas[index].clone();
        ids.sort_by_key(|id| Reverse(self.load(*id)));
        for id in ids {
            if let Some(taker) = self.best_taker(index, Some(id))
                && self.rack_mates(index, taker, Some(id)) < self.rack_mates(index, id, None)
            {
                self.replace(index, id, taker);
            }
        }
    }

    /// Moves replicas from the fullest brokers to the emptiest, and tells whether any moved.
    fn even_out_replicas(&mut self, free: &BTreeSet<usize>) -> bool {
        let (mut ids, mut has_moved) = (Vec::from_iter(self.goal.takers.iter().copied()), false);
        // Searching a pair of brokers in vain is slow, so that is done once in a round.
        let mut stuck = BTreeSet::new();
        loop {
            ids.sort_by_key(|id| self.load(*id));
            let emptier = |from: i32| {
                let load = self.load(from);
                let emptier = ids.iter().copied();
                let board = &*self;
                emptier.take_while(move |to| board.load(*to) + 1 < load).map(move |to| (from, to))
            };
            let mut pairs = ids.iter().rev().copied().flat_map(emptier);
            let Some((from, to)) = pairs.find(|pair| !stuck.contains(pair)) else {
                return has_moved;
            };
            match self.best_to_move(from, to, free) {
                Some(index) => {
                    self.replace(index, from, to);
                    has_moved = true;
                }
                None => drop(stuck.insert((from, to))),
            }
        }
    }

    /// It prefers a move that adds no copy to the plan, and then the topic that is most uneven.
    fn best_to_move(&self, from: i32, to: i32, free: &BTreeSet<usize>) -> Option<usize> {
        let may_move = |index: &usize| {
            !self.replicas[*index].contains(&to)
                && self.rack_mates(*index, to, Some(from)) <= self.rack_mates(*index, from, None)
                && free.contains(index)
        };
        self.held.get(&from)?.iter().copied().filter(may_move).take(CANDIDATES).max_by_key(
            |&index| {
                let had = |id| i8::from(self.before[index].1.contains(&id));
                (had(to) - had(from), self.topic_load(index, from) - self.topic_load(index, to))
            },
        )
    }

    /// Reorders replicas, which copies nothing, and tells whether it did.
    fn even_out_leaders(&mut self, free: &BTreeSet<usize>) -> bool {
        let mut led = BTreeMap::from_iter(self.goal.takers.iter().map(|id| (*id, 0_usize)));
        for leader in self.replicas.iter().filter_map(|ids| ids.first()) {
            led.entry(*leader).and_modify(|count| *count += 1);
        }
        let mut has_changed = false;
        for index in free {
            let ids = &mut self.replicas[*index];
            let counts = ids.iter().enumerate().filter_map(|(at, id)| Some((*led.get(id)?, at)));
            if let Some((fewest, at)) = counts.min()
                && led.get(&ids[0]).is_some_and(|count| fewest + 1 < *count)
            {
                led.entry(ids[0]).and_modify(|count| *count -= 1);
                led.entry(ids[at]).and_modify(|count| *count += 1);
                ids[..=at].rotate_right(1);
                has_changed = true;
            }
        }
        has_changed
    }
}
