//! Which partitions with a backlog a request names, when there are far more than a response holds.
//!
//! A broker looks into the log of every partition that it is asked for, even once the response is
//! full. So a few are asked for at a time, in turn. Partitions without a backlog are always named.

use std::time::{Duration, Instant};

use super::session::Wanted;
use crate::TopicPartition;

const MIN_PARTITIONS: usize = 16;
/// The window holds enough partitions for this many responses like the last.
const RESPONSES: usize = 4;
/// A partition's watermarks, and so its lag, are renewed only by asking for it.
const ASK_FOR_ALL_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Window {
    /// Set while responses are full.
    size: Option<usize>,
    members: Vec<TopicPartition>,
    begins_after: Option<TopicPartition>,
    next_for_all: Option<Instant>,
}

impl Window {
    /// Takes out those whose turn it is not, and gives them.
    pub fn narrow(&mut self, wanted: &mut Vec<Wanted>, now: Instant) -> Vec<Wanted> {
        self.members.clear();
        let backlogs = wanted.iter().filter(|wanted| can_wait(wanted)).count();
        let Some(size) = self.size.filter(|size| backlogs > 2 * size) else { return Vec::new() };
        let passed = wanted.partition_point(|w| Some(&w.partition) <= self.begins_after.as_ref());
        let in_turn = (passed..wanted.len()).chain(0..passed).filter(|at| can_wait(&wanted[*at]));
        let mut stays: Vec<_> = wanted.iter().map(|wanted| !can_wait(wanted)).collect();
        for at in in_turn.take(size) {
            stays[at] = true;
            self.members.push(wanted[at].partition.clone());
        }
        if now >= *self.next_for_all.get_or_insert(now + ASK_FOR_ALL_EVERY) {
            self.next_for_all = None;
            return Vec::new();
        }
        let mut stays = stays.into_iter();
        wanted.extract_if(.., |_| stays.next() != Some(true)).collect()
    }

    /// Moves on by as many partitions as were `served`. Brokers serve the longest waiting first.
    pub fn advance<'a>(&mut self, served: impl Iterator<Item = &'a Wanted>, was_full: bool) {
        let count = served.filter(|wanted| can_wait(wanted)).count();
        if let Some(last) = self.members.iter().take(count).next_back() {
            self.begins_after = Some(last.clone());
        }
        self.size = was_full.then_some(MIN_PARTITIONS.max(count * RESPONSES));
    }
}

fn can_wait(wanted: &Wanted) -> bool {
    wanted.has_backlog && !wanted.is_recovering
}
