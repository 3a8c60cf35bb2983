//! The partition that a topic's records without a key go to, and when they move on.
//!
//! The next turn goes to the partition that has had the fewest bytes, among those that [`Steering`]
//! lists. Going round in order would not be even: a turn lasts until a batch is sent or full, so a
//! slow broker's turns are the longest (KIP-794).

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, Instant};

use super::batch_size::BatchSize;
use super::partition::Partition;
use super::steering::Steering;
use crate::cluster::Metadata;
use crate::producer::config::Config;

/// Records without a key move on after about a batch, but not before this much.
const MIN_TURN_BYTES: usize = 16 * 1024;
/// A turn that ends with its broker behind counts this many times. Otherwise a slow broker that
/// catches up between its long turns would still get its full share.
const SLOW_TURN_WEIGHT: u64 = 4;
/// Listing the candidates looks at every partition, so the list of a larger topic is kept for
/// longer. That keeps the cost below a hundredth of the time.
const LIST_LIFE_PER_PARTITION: Duration = Duration::from_micros(10);
const MIN_LIST_LIFE: Duration = Duration::from_millis(1);

pub struct Sticky {
    partition: usize,
    /// How much has gone there in this turn.
    bytes: u64,
    /// The size up to which the partition's open batch takes records without a new decision.
    limit: usize,
    /// How much each partition has had in earlier turns. One that has missed turns does not catch up.
    totals: Vec<u64>,
    steering: Steering,
    /// Whether the partition whose turn it is may have another.
    is_candidate: bool,
    /// The other partitions that may have a turn, by their totals.
    candidates: BinaryHeap<Reverse<(u64, usize)>>,
    list: List,
}

/// How long the candidates hold.
#[derive(Clone, Copy)]
enum List {
    Outdated,
    UntilNewMetadata,
    Until(Instant),
}

impl Sticky {
    /// `first` may be any number.
    pub fn new(config: &Config, first: usize) -> Self {
        Self {
            partition: first,
            bytes: 0,
            limit: 0,
            totals: Vec::new(),
            steering: Steering::new(config),
            is_candidate: false,
            candidates: BinaryHeap::new(),
            list: List::Outdated,
        }
    }

    /// The partition for a record of `size` bytes. `now` is asked only for a decision.
    #[inline]
    pub fn choose(
        &mut self,
        partitions: &[Partition],
        size: usize,
        batch_size: &BatchSize,
        now: impl Fn() -> Instant,
    ) -> usize {
        if !partitions[self.partition].has_room(size, self.limit) {
            self.decide(&partitions[..self.totals.len()], size, batch_size.get(), &now);
        }
        self.bytes += size as u64;
        self.partition
    }

    #[cold]
    fn decide(
        &mut self,
        partitions: &[Partition],
        size: usize,
        batch_bytes: usize,
        now: &dyn Fn() -> Instant,
    ) {
        let (current, is_adaptive) = (&partitions[self.partition], self.steering.is_adaptive());
        let has_had_turn = self.bytes >= MIN_TURN_BYTES.min(batch_bytes / 2) as u64;
        let moves_on = match current.has_room(size, batch_bytes) {
            _ if self.bytes == 0 => !self.is_at_candidate(partitions, now),
            // A batch that a slow broker does not take would otherwise draw records until it is full.
            true => is_adaptive && has_had_turn && !self.is_at_candidate(partitions, now),
            false => has_had_turn || current.leader().is_none(),
        };
        if moves_on {
            self.list_candidates(partitions, now);
            self.move_on();
        }
        let doubled = 2 * partitions[self.partition].open_bytes();
        self.limit =
            if is_adaptive { doubled.max(MIN_TURN_BYTES).min(batch_bytes) } else { batch_bytes };
    }

    fn move_on(&mut self) {
        let is_behind = self.steering.is_adaptive() && !self.is_candidate;
        let weight = if is_behind { SLOW_TURN_WEIGHT } else { 1 };
        self.totals[self.partition] += weight * std::mem::take(&mut self.bytes);
        if self.is_candidate {
            self.candidates.push(Reverse((self.totals[self.partition], self.partition)));
        }
        if let Some(Reverse((_, next))) = self.candidates.pop() {
            (self.partition, self.is_candidate) = (next, true);
        }
    }

    fn is_at_candidate(&mut self, partitions: &[Partition], now: &dyn Fn() -> Instant) -> bool {
        self.list_candidates(partitions, now);
        self.is_candidate
    }

    fn list_candidates(&mut self, partitions: &[Partition], now: &dyn Fn() -> Instant) {
        let now = match self.list {
            List::UntilNewMetadata => return,
            List::Outdated | List::Until(_) => now(),
        };
        if matches!(self.list, List::Until(end) if now < end) {
            return;
        }
        let least = self.totals[self.partition];
        self.candidates.clear();
        self.is_candidate = false;
        self.candidates.extend(self.steering.list(partitions, now).into_iter().filter_map(
            |number| {
                self.is_candidate |= number == self.partition;
                self.totals[number] = self.totals[number].max(least);
                (number != self.partition).then_some(Reverse((self.totals[number], number)))
            },
        ));
        let life = MIN_LIST_LIFE.max(LIST_LIFE_PER_PARTITION * partitions.len() as u32);
        self.list = match self.steering.is_adaptive() {
            true => List::Until(now + life),
            false => List::UntilNewMetadata,
        };
    }

    /// Must follow every change that may make batches smaller.
    pub fn decide_at_next_record(&mut self) {
        self.limit = 0;
    }

    pub fn follow(&mut self, metadata: &Metadata) {
        self.steering.follow(metadata);
        self.list = List::Outdated;
    }

    pub fn set_partition_count(&mut self, count: usize) {
        if count != self.totals.len() {
            self.partition %= count;
            // The first round begins at this partition, so that short-lived producers differ.
            let place_in_round = |number| ((number + count - self.partition) % count) as u64;
            self.totals = (0..count).map(place_in_round).collect();
        }
        self.list = List::Outdated;
        self.decide_at_next_record();
    }
}
