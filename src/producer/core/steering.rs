//! Which of a topic's partitions get records without a key: those in the producer's rack
//! (KIP-1123), and those whose brokers keep up (KIP-794).
//!
//! As in Java, the sign of a slow broker is the length of its partitions' queues. They are added up
//! for each broker, since a topic of many partitions would otherwise fill the memory budget with one
//! batch for each partition of a slow broker.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::partition::Partition;
use crate::cluster::Metadata;
use crate::producer::config::Config;

/// A burst gives every broker a queue for a moment, so a queue counts only once it has waited this long.
const QUEUE_COUNTS_AFTER: Duration = Duration::from_millis(10);
/// A broker is behind if its queues are more than this many times as long as another's.
const BEHIND_RATIO: f64 = 2.0;

pub struct Steering {
    is_adaptive: bool,
    linger: Duration,
    availability_timeout: Option<Duration>,
    rack: Option<String>,
    brokers_in_rack: BTreeSet<i32>,
}

impl Steering {
    pub fn new(config: &Config) -> Self {
        Self {
            is_adaptive: config.is_adaptive(),
            linger: config.linger,
            availability_timeout: config.availability_timeout,
            rack: config.is_rack_aware.then(|| config.rack.clone()),
            brokers_in_rack: BTreeSet::new(),
        }
    }

    pub fn is_adaptive(&self) -> bool {
        self.is_adaptive
    }

    pub fn follow(&mut self, metadata: &Metadata) {
        if let Some(rack) = self.rack.as_deref() {
            let is_in_rack = |id: &i32| metadata.rack(*id).is_some_and(|it| **it == *rack);
            self.brokers_in_rack =
                metadata.brokers().map(|(id, _)| id).filter(is_in_rack).collect();
        }
    }

    /// The numbers of the best partitions. There is one at least.
    pub fn list(&self, partitions: &[Partition], now: Instant) -> Vec<usize> {
        let mut list = List { partitions, numbers: (0..partitions.len()).collect() };
        list.prefer(|partition| partition.leader().is_some());
        if let Some(timeout) = self.availability_timeout.filter(|_| self.is_adaptive) {
            let unavailable = self.unavailable_brokers(&list, timeout, now);
            list.prefer(|partition| !is_led_by(partition, &unavailable));
        }
        if !self.brokers_in_rack.is_empty() {
            list.prefer(|partition| is_led_by(partition, &self.brokers_in_rack));
        }
        if self.is_adaptive && list.iter().any(|partition| self.backlog(partition, now) > 0) {
            list.prefer(|partition| !partition.is_refused());
            let behind = self.brokers_behind(&list, now);
            list.prefer(|partition| !is_led_by(partition, &behind));
        }
        list.numbers
    }

    /// Those that have had a batch to take for `timeout`, and have taken none in that time.
    fn unavailable_brokers(&self, list: &List, timeout: Duration, now: Instant) -> BTreeSet<i32> {
        let is_long_ago = |moment: Instant| now >= moment + timeout;
        let has_waited = |partition: &&Partition| {
            let queue = partition.queue(self.linger);
            queue.is_some_and(|queue| is_long_ago(queue.ready_since)) && !partition.is_refused()
        };
        let mut brokers: BTreeSet<_> =
            list.iter().filter(has_waited).filter_map(Partition::leader).collect();
        let served = list.iter().filter(|it| it.last_send().is_some_and(|at| !is_long_ago(at)));
        served.filter_map(Partition::leader).for_each(|broker| _ = brokers.remove(&broker));
        brokers
    }

    fn brokers_behind(&self, list: &List, now: Instant) -> BTreeSet<i32> {
        let mut totals = BTreeMap::<i32, (usize, usize)>::new();
        for (leader, partition) in list.iter().filter_map(|it| Some((it.leader()?, it))) {
            let (batches, partitions) = totals.entry(leader).or_default();
            *batches += self.backlog(partition, now);
            *partitions += 1;
        }
        let mean = |&(batches, partitions): &(usize, usize)| batches as f64 / partitions as f64;
        let shortest = totals.values().map(mean).fold(f64::INFINITY, f64::min);
        totals.retain(|_, total| mean(total) > BEHIND_RATIO * shortest);
        totals.into_keys().collect()
    }

    /// The length of a partition's queue in batches, if it counts.
    fn backlog(&self, partition: &Partition, now: Instant) -> usize {
        let queue = partition.queue(self.linger);
        queue.filter(|it| now >= it.ready_since + QUEUE_COUNTS_AFTER).map_or(0, |it| it.batches)
    }
}

fn is_led_by(partition: &Partition, brokers: &BTreeSet<i32>) -> bool {
    partition.leader().is_some_and(|leader| brokers.contains(&leader))
}

/// The partitions that are still in the running.
struct List<'a> {
    partitions: &'a [Partition],
    numbers: Vec<usize>,
}

impl List<'_> {
    fn iter(&self) -> impl Iterator<Item = &Partition> {
        self.numbers.iter().map(|number| &self.partitions[*number])
    }

    /// Drops the others, unless none would be left.
    fn prefer(&mut self, is_better: impl Fn(&Partition) -> bool) {
        if self.iter().any(&is_better) {
            self.numbers.retain(|number| is_better(&self.partitions[*number]));
        }
    }
}
