//! `range` with racks.
//!
//! Members first take what is near them, and then the rest in order. Every choice is the one that
//! Java makes, even where another would keep more in its rack: this assignor does not remember, so
//! partitions would otherwise move whenever the other client came to lead.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::assignor::group::WantedTopic;
use crate::assignor::{Assignment, Group};

/// Whether the topic's partitions differ in their racks, and a subscriber is in one of those.
pub(super) fn make_a_difference(group: &Group, topic: &WantedTopic<'_>) -> bool {
    if (1..topic.count).all(|number| topic.racks(number) == topic.racks(0)) {
        return false;
    }
    let mut racks = BTreeSet::new();
    racks.extend((0..topic.count).flat_map(|number| topic.racks(number)).map(|rack| &**rack));
    let mut theirs = topic.subscribers.iter().filter_map(|&member| group.rack_of(member));
    theirs.any(|rack| racks.contains(rack))
}

pub(super) fn assign(group: &Group, topics: &[WantedTopic<'_>]) -> Assignment {
    let mut co_partitioned: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for topic in topics {
        co_partitioned.entry((&topic.subscribers, topic.count)).or_default().push(topic);
    }
    let cuts = BTreeMap::from_iter(co_partitioned.into_iter().map(|(key, alike)| {
        let mut cut = Cut::new(group, alike[0]);
        match alike[..] {
            [topic] if make_a_difference(group, topic) => cut.let_members_choose(topic),
            [_] => {}
            _ => cut.let_partitions_choose(&alike),
        }
        (key, cut.finish())
    }));

    let mut lists = vec![Vec::new(); group.members().len()];
    for topic in topics {
        for (number, &place) in cuts[&(&topic.subscribers, topic.count)].iter().enumerate() {
            lists[topic.subscribers[place]].push(topic.partition(number));
        }
    }
    Assignment::from_lists(group, lists)
}

/// Who gets each partition number of some co-partitioned topics. A member is known by its place
/// among their subscribers.
struct Cut<'a> {
    owners: Vec<Option<usize>>,
    member_racks: Vec<Option<&'a str>>,
    loads: Vec<usize>,
    /// What every member gets at least.
    each: usize,
    /// How many members may yet get one more than that.
    extras: usize,
}

impl<'a> Cut<'a> {
    fn new(group: &'a Group, topic: &WantedTopic<'_>) -> Self {
        let members = topic.subscribers.len();
        Self {
            owners: vec![None; topic.count],
            member_racks: topic.subscribers.iter().map(|&member| group.rack_of(member)).collect(),
            loads: vec![0; members],
            each: topic.count / members,
            extras: topic.count % members,
        }
    }

    /// A member that is full stays so, since extras are only ever used up.
    fn has_room(&self, place: usize) -> bool {
        self.loads[place] < self.each + usize::from(self.extras > 0)
    }

    fn give(&mut self, number: usize, place: usize) {
        self.owners[number] = Some(place);
        self.loads[place] += 1;
        self.extras -= usize::from(self.loads[place] > self.each);
    }

    /// Gives a member the first of `numbers` that are free, for as long as it has room.
    fn fill(&mut self, place: usize, numbers: &mut impl Iterator<Item = usize>) {
        while self.has_room(place)
            && let Some(number) = numbers.find(|&number| self.owners[number].is_none())
        {
            self.give(number, place);
        }
    }

    /// Each member in turn fills up from its rack. One that has no rack takes from any.
    fn let_members_choose(&mut self, topic: &WantedTopic<'_>) {
        let mut in_rack: BTreeMap<&str, VecDeque<usize>> = BTreeMap::new();
        for number in 0..topic.count {
            for rack in topic.racks(number) {
                in_rack.entry(rack).or_default().push_back(number);
            }
        }
        let mut anywhere = 0..topic.count;
        for place in 0..self.loads.len() {
            match self.member_racks[place].map(|rack| in_rack.get_mut(rack)) {
                Some(Some(near)) => self.fill(place, &mut std::iter::from_fn(|| near.pop_front())),
                Some(None) => {}
                None => self.fill(place, &mut anywhere),
            }
        }
    }

    /// Each number in turn goes to the first member with room that is near it in all the topics,
    /// or that has no rack.
    fn let_partitions_choose(&mut self, topics: &[&WantedTopic<'_>]) {
        let mut waiting: BTreeMap<Option<&str>, VecDeque<usize>> = BTreeMap::new();
        for (place, &rack) in self.member_racks.iter().enumerate() {
            waiting.entry(rack).or_default().push_back(place);
        }
        for number in 0..self.owners.len() {
            let is_in_all = |rack: &&_| topics.iter().all(|it| it.racks(number).contains(*rack));
            let near = topics[0].racks(number).iter().filter(is_in_all).map(|rack| Some(&**rack));
            let first_with_room = |rack| {
                let members = waiting.get_mut(&rack)?;
                while !self.has_room(*members.front()?) {
                    members.pop_front();
                }
                members.front().copied()
            };
            if let Some(place) = near.chain([None]).filter_map(first_with_room).min() {
                self.give(number, place);
            }
        }
    }

    /// Hands out what is left in order, and gives each number's owner.
    fn finish(mut self) -> Vec<usize> {
        let mut numbers = 0..self.owners.len();
        (0..self.loads.len()).for_each(|place| self.fill(place, &mut numbers));
        self.owners.into_iter().flatten().collect()
    }
}
