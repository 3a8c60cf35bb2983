//! One partition's prefetched data, and how it is handed out.

use std::collections::VecDeque;
use std::sync::Arc;

use super::budget::Charge;
use super::decode::{DecodeJob, Fetched};
use crate::TopicPartition;
use crate::consumer::batch::Source;
use crate::consumer::subscription_state::Token;
use crate::consumer::{Batch, SubscriptionState, TopicPartitionState};

/// A compressed batch of this size takes from a few hundred microseconds up to decompress: long
/// for an async worker, and many times the cost of a thread hand-over.
const OFFLOAD_FROM_BYTES: usize = 128 * 1024;
/// Bounds the threads that large batches take, and the memory that they are decompressed into.
const MAX_OFFLOADED: usize = 2;

pub(super) struct Queue {
    pub token: Token,
    pub ready: Option<Ready>,
    pub decoding: bool,
    pub fetched: VecDeque<Fetched>,
}

pub(super) struct Ready {
    pub source: Arc<Source>,
    pub handed_out: usize,
    pub hold: Arc<Hold>,
}

impl Ready {
    /// How many of its records come before the partition's stop.
    pub fn len_before(&self, state: &TopicPartitionState) -> usize {
        let block = &self.source.block;
        state.stop_offset().map_or(block.len(), |stop| block.count_before(stop))
    }
}

/// The charges for one block's memory.
pub(in crate::consumer) struct Hold {
    pub(super) own: Charge,
    pub(super) frame: Option<Arc<Charge>>,
}

#[derive(Clone, Copy)]
pub(in crate::consumer) struct Rules {
    /// The most records in one batch.
    pub limit: usize,
    pub may_offload: bool,
    /// Set where records are acknowledged.
    pub max_in_flight: Option<usize>,
}

pub(in crate::consumer) enum Turn {
    /// Records that are to be acknowledged stay charged, by the hold.
    Records(Batch, Option<Arc<Hold>>),
    Decode(DecodeJob),
    Nothing,
}

/// Whether a partition keeps its place in the line.
pub(super) enum After {
    Stay,
    Pass,
}

impl Queue {
    pub fn new(token: Token) -> Self {
        Self { token, ready: None, decoding: false, fetched: VecDeque::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_none() && !self.decoding && self.fetched.is_empty()
    }

    pub fn charges(&self) -> impl Iterator<Item = &Charge> {
        let hold = self.ready.as_ref().map(|ready| &*ready.hold);
        let held =
            hold.into_iter().flat_map(|hold| hold.frame.as_deref().into_iter().chain([&hold.own]));
        held.chain(self.fetched.iter().map(|fetched| &*fetched.frame))
    }

    /// How many of `fetched` count as in use. Giving them up would only have them fetched again.
    fn in_use(&self) -> usize {
        usize::from(self.ready.is_some() || self.decoding).min(self.fetched.len())
    }

    pub fn spare(&self) -> impl Iterator<Item = &Fetched> {
        self.fetched.iter().skip(self.in_use())
    }

    pub fn drop_spare(&mut self, state: &mut TopicPartitionState) {
        self.fetched.truncate(self.in_use());
        match self.fetched.back() {
            Some(kept) => state.fetch_offset = kept.set.end_offset(),
            None => state.rewind(),
        }
    }

    pub fn serve(
        &mut self,
        partition: &TopicPartition,
        subscriptions: &mut SubscriptionState,
        rules: Rules,
        offloaded_jobs: &mut usize,
    ) -> (Turn, After) {
        let has_room = |state: &TopicPartitionState| {
            rules.max_in_flight.is_none_or(|max| state.in_flight() < max)
        };
        let current = subscriptions.current(partition, self.token);
        let Some(state) = current.filter(|state| state.is_fetchable() && has_room(state)) else {
            return (Turn::Nothing, After::Pass);
        };
        let hold = rules.max_in_flight.and(self.ready.as_ref()).map(|ready| ready.hold.clone());
        if let Some(batch) = self.hand_out(state, rules.limit) {
            return (
                Turn::Records(batch, hold),
                if self.ready.is_some() { After::Stay } else { After::Pass },
            );
        }
        if self.decoding {
            return (Turn::Nothing, After::Stay);
        }

        let large = self
            .fetched
            .front()
            .is_some_and(|next| next.set.next_compressed_len() >= Some(OFFLOAD_FROM_BYTES));
        let offloaded = rules.may_offload && large;
        if offloaded && *offloaded_jobs == MAX_OFFLOADED {
            return (Turn::Nothing, After::Stay);
        }
        let Some(job) = self.begin_job(partition, offloaded) else {
            return (Turn::Nothing, After::Pass);
        };
        *offloaded_jobs += usize::from(offloaded);
        (Turn::Decode(job), After::Stay)
    }

    pub fn begin_job(&mut self, partition: &TopicPartition, offloaded: bool) -> Option<DecodeJob> {
        let fetched = self.fetched.pop_front()?;
        self.decoding = true;
        Some(DecodeJob { partition: partition.clone(), token: self.token, fetched, offloaded })
    }

    /// Moves the position over the next records of the ready block, or over all of it if it has
    /// none before the stop.
    pub fn hand_out(&mut self, state: &mut TopicPartitionState, limit: usize) -> Option<Batch> {
        let ready = self.ready.as_mut()?;
        let (stop, len) = (state.stop_offset(), ready.len_before(state));
        let Ready { source, handed_out, .. } = ready;
        let range = *handed_out..len.min(handed_out.saturating_add(limit));
        *handed_out = range.end;
        let mut position = source.position_after(range.end);
        if let Some(stop) = stop.filter(|stop| {
            position.offset > *stop || (range.end == len && len < source.block.len())
        }) {
            // A record past the stop says nothing of the epoch before it.
            let epoch = if range.is_empty() {
                state.phase().position().and_then(|at| at.epoch)
            } else {
                position.epoch
            };
            (position.offset, position.epoch) = (stop, epoch);
        }
        state.advance(position);

        let used_up = range.end == len;
        let batch = if range.is_empty() {
            // All its batches were filtered out, and nothing before them is still in hand.
            state.mark_processed();
            None
        } else {
            state
                .note_delivery(source.block.get(range.end - 1).map_or(0, |last| last.offset() + 1));
            Some(Batch { source: source.clone(), range, next_offset: position.offset })
        };
        if used_up {
            self.ready = None;
        }
        if state.is_finished() {
            self.fetched.clear();
        }
        batch
    }
}
