//! The partition that a topic's records without a key go to, and when they move on.
//!
//! The partitions take turns, which spreads the records evenly. Those that [`Steering`] leaves out
//! miss their turn.

use std::time::{Duration, Instant};

use super::batch_size::BatchSize;
use super::partition::Partition;
use super::steering::Steering;
use crate::cluster::Metadata;
use crate::producer::config::Config;

/// Records without a key move on after about a batch, but not before this much: a slow broker's
/// batches fill more, and it would otherwise be given the most (KIP-794).
const MIN_TURN_BYTES: usize = 16 * 1024;
/// Listing the candidates looks at every partition, so the list of a larger topic is kept for
/// longer. That keeps the cost below a hundredth of the time.
const LIST_LIFE_PER_PARTITION: Duration = Duration::from_micros(10);
const MIN_LIST_LIFE: Duration = Duration::from_millis(1);

pub struct Sticky {
    /// The topic may hold more partitions, of an earlier incarnation.
    partition_count: usize,
    partition: usize,
    /// How much has gone there in this turn.
    bytes: usize,
    /// The size up to which the partition's open batch takes records without a new decision.
    limit: usize,
    steering: Steering,
    /// The partitions that may have a turn, in order. It is empty while they must be listed anew.
    candidates: Vec<usize>,
    /// `None` if only new metadata can change the candidates.
    list_again_at: Option<Instant>,
}

impl Sticky {
    /// `first` may be any number.
    pub fn new(config: &Config, first: usize) -> Self {
        let (partition_count, bytes, limit, candidates, list_again_at) = Default::default();
        let steering = Steering::new(config);
        Self {
            partition_count,
            partition: first,
            bytes,
            limit,
            steering,
            candidates,
            list_again_at,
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
            self.decide(&partitions[..self.partition_count], size, batch_size.get(), &now);
        }
        self.bytes += size;
        self.partition
    }

    /// Moves on at once, to the next partition that has a leader, whatever its queue and its rack.
    pub fn next(&mut self, partitions: &[Partition], size: usize) -> usize {
        let count = self.partition_count;
        let mut following = (1..=count).map(|step| (self.partition + step) % count);
        let led = following.find(|at| partitions[*at].leader().is_some());
        (self.partition, self.bytes) = (led.unwrap_or((self.partition + 1) % count), size);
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
        let has_had_turn = self.bytes >= MIN_TURN_BYTES.min(batch_bytes / 2);
        let moves_on = match current.has_room(size, batch_bytes) {
            _ if self.bytes == 0 => !self.is_at_candidate(partitions, now),
            // A batch that a slow broker does not take would otherwise draw records until it is full.
            true => is_adaptive && has_had_turn && !self.is_at_candidate(partitions, now),
            false => has_had_turn || current.leader().is_none(),
        };
        if moves_on {
            self.list_candidates(partitions, now);
            let passed = self.candidates.partition_point(|it| *it <= self.partition);
            (self.partition, self.bytes) = (self.candidates[passed % self.candidates.len()], 0);
        }
        let doubled = 2 * partitions[self.partition].open_bytes();
        self.limit =
            if is_adaptive { doubled.max(MIN_TURN_BYTES).min(batch_bytes) } else { batch_bytes };
    }

    fn is_at_candidate(&mut self, partitions: &[Partition], now: &dyn Fn() -> Instant) -> bool {
        self.list_candidates(partitions, now);
        self.candidates.binary_search(&self.partition).is_ok()
    }

    fn list_candidates(&mut self, partitions: &[Partition], now: &dyn Fn() -> Instant) {
        if self.candidates.is_empty() || self.list_again_at.is_some_and(|at| now() >= at) {
            let (now, life) = (now(), LIST_LIFE_PER_PARTITION * partitions.len() as u32);
            self.steering.list(partitions, now, &mut self.candidates);
            self.list_again_at = self.steering.is_adaptive().then(|| now + life.max(MIN_LIST_LIFE));
        }
    }

    /// Must follow every change that may make batches smaller.
    pub fn decide_at_next_record(&mut self) {
        self.limit = 0;
    }

    pub fn follow(&mut self, metadata: &Metadata) {
        self.steering.follow(metadata);
        self.candidates.clear();
    }

    pub fn set_partition_count(&mut self, count: usize) {
        (self.partition_count, self.partition) = (count, self.partition % count);
        self.candidates.clear();
        self.decide_at_next_record();
    }
}
