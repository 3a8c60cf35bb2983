//! The broker's assignors.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::Partitions;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Assignor {
    #[default]
    Uniform,
    Range,
}

/// The number of partitions, by topic id.
pub(super) type TopicSizes = BTreeMap<Uuid, i32>;

#[derive(Debug)]
pub(super) struct Subscriber<'a> {
    pub topics: &'a TopicSizes,
    pub previous: &'a Partitions,
}

impl Assignor {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "uniform" => Some(Self::Uniform),
            "range" => Some(Self::Range),
            _ => None,
        }
    }

    /// The share of each subscriber, in their order.
    pub(super) fn assign(self, subscribers: &[Subscriber<'_>]) -> Vec<Partitions> {
        let mut readers = BTreeMap::<_, Vec<_>>::new();
        for (index, subscriber) in subscribers.iter().enumerate() {
            for (&topic, &size) in subscriber.topics {
                readers.entry((topic, size)).or_default().push(index);
            }
        }
        match self {
            Self::Uniform => uniform(subscribers, &readers),
            Self::Range => range(subscribers.len(), &readers),
        }
    }
}

/// The positions of those who subscribe to a topic, by its id and size.
type Readers = BTreeMap<(Uuid, i32), Vec<usize>>;

fn range(subscribers: usize, readers: &Readers) -> Vec<Partitions> {
    let mut shares = vec![Partitions::new(); subscribers];
    for (&(topic, size), readers) in readers {
        let (each, extras) = (size as usize / readers.len(), size as usize % readers.len());
        let mut partitions = (0..size).map(|index| (topic, index));
        for (rank, &reader) in readers.iter().enumerate() {
            shares[reader].extend(partitions.by_ref().take(each + usize::from(rank < extras)));
        }
    }
    shares
}

fn uniform(subscribers: &[Subscriber<'_>], readers: &Readers) -> Vec<Partitions> {
    let kept = subscribers.iter().map(|Subscriber { topics, previous }| {
        previous.iter().filter(|(topic, _)| topics.contains_key(topic)).copied().collect()
    });
    let mut shares: Vec<Partitions> = kept.collect();
    let taken: BTreeSet<_> = shares.iter().flatten().copied().collect();
    let lightest = |shares: &[Partitions], readers: &[usize]| {
        *readers.iter().min_by_key(|&&it| shares[it].len()).expect("a listed topic has readers")
    };
    for (&(topic, size), readers) in readers {
        for partition in (0..size).map(|index| (topic, index)).filter(|it| !taken.contains(it)) {
            let taker = lightest(&shares, readers);
            shares[taker].insert(partition);
        }
    }
    // Taking from the heaviest first moves no partition that could have stayed.
    loop {
        let moves = readers.iter().filter_map(|(&(topic, size), readers)| {
            let last_of = |it: usize| shares[it].range((topic, 0)..(topic, size)).next_back();
            let held = readers.iter().filter_map(|&it| Some((shares[it].len(), it, *last_of(it)?)));
            let (load, giver, partition) = held.max()?;
            let taker = lightest(&shares, readers);
            (load > shares[taker].len() + 1).then_some((load, giver, taker, partition))
        });
        let Some((_, giver, taker, partition)) = moves.max() else { return shares };
        shares[giver].remove(&partition);
        shares[taker].insert(partition);
    }
}
