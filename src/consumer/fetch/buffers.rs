//! Each partition's prefetched data, and whose turn it is to be handed out.
//!
//! Batches stay as they came until their turn, so a compressed backlog takes its compressed size.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::budget::{Account, Charge};
use super::decode::{DecodeJob, Decoded, Fetched, unreadable};
use crate::consumer::batch::Source;
use crate::consumer::subscription_state::Token;
use crate::consumer::{Batch, SubscriptionState};
use crate::{Error, TopicPartition};

/// A compressed batch of this size takes from a few hundred microseconds up to decompress: long
/// for an async worker, and many times the cost of a thread hand-over.
const OFFLOAD_FROM_BYTES: usize = 128 * 1024;
/// Also bounds how much is decompressed ahead of the application.
const MAX_OFFLOADED: usize = 2;

#[derive(Default)]
pub(in crate::consumer) struct Buffers {
    /// No queue is empty, and each has its partition's current token.
    queues: BTreeMap<TopicPartition, Queue>,
    /// The keys of `queues`. A partition keeps the front until its block is used up.
    turns: VecDeque<TopicPartition>,
    offloaded: usize,
    /// The partition of the last batch handed out.
    last_served: Option<TopicPartition>,
}

struct Queue {
    token: Token,
    ready: Option<Ready>,
    decoding: bool,
    fetched: VecDeque<Fetched>,
}

struct Ready {
    source: Arc<Source>,
    handed_out: usize,
    own: Charge,
    frame: Option<Arc<Charge>>,
}

pub(in crate::consumer) enum Turn {
    Records(Batch),
    Decode(DecodeJob),
    Nothing,
}

/// What came of a [`DecodeJob`].
pub(in crate::consumer) enum Filed {
    Records,
    Nothing,
    /// The fetch offset has moved.
    Refetch,
    Unreadable(TopicPartition, Token, Error),
}

impl Buffers {
    pub(super) fn push(&mut self, partition: &TopicPartition, token: Token, fetched: Fetched) {
        let queue = self.queues.entry(partition.clone()).or_insert_with(|| {
            self.turns.push_back(partition.clone());
            Queue { token, ready: None, decoding: false, fetched: VecDeque::new() }
        });
        debug_assert_eq!(queue.token, token, "a new token must drop the old queue");
        queue.fetched.push_back(fetched);
    }

    pub fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    pub fn holds(&self, partition: &TopicPartition, token: Token) -> bool {
        self.queues.get(partition).is_some_and(|queue| queue.token == token)
    }

    /// Must follow every change of a token, before the lock is released.
    pub fn drop_stale(&mut self, subscriptions: &mut SubscriptionState) {
        self.queues
            .retain(|partition, queue| subscriptions.current(partition, queue.token).is_some());
        if self.turns.len() != self.queues.len() {
            self.turns.retain(|partition| self.queues.contains_key(partition));
        }
    }

    /// The application is back for more, so it has finished with the last batch.
    pub fn mark_processed(&mut self, subscriptions: &mut SubscriptionState) {
        if let Some(Ok(state)) = self.last_served.as_ref().map(|last| subscriptions.get_mut(last)) {
            state.mark_processed();
        }
    }

    /// Hands out up to `limit` records and moves their partition's position, or else gives the
    /// work that must come first.
    pub fn take_turn(
        &mut self,
        subscriptions: &mut SubscriptionState,
        limit: usize,
        may_offload: bool,
    ) -> Turn {
        // Those that wait for a thread keep their place, so that its result is used first.
        let mut place = 0;
        for _ in 0..self.turns.len() {
            let Some(partition) = self.turns.get(place) else { break };
            let queue = self.queues.get_mut(partition);
            let current = queue.and_then(|q| Some((subscriptions.current(partition, q.token)?, q)));
            let Some((state, queue)) = current.filter(|(state, _)| state.is_fetchable()) else {
                self.end_turn(place);
                continue;
            };

            if let Some(ready) = &mut queue.ready {
                let len = ready.source.block.len();
                let range = ready.handed_out..len.min(ready.handed_out.saturating_add(limit));
                ready.handed_out = range.end;
                state.advance(ready.source.position_after(range.end));
                if !range.is_empty() {
                    let batch = Batch { source: ready.source.clone(), range };
                    if self.last_served.as_ref() != Some(partition) {
                        self.last_served = Some(partition.clone());
                    }
                    if batch.range.end == len {
                        queue.ready = None;
                        self.end_turn(place);
                    }
                    return Turn::Records(batch);
                }
                // All its batches were filtered out, and nothing before them is still in hand.
                state.mark_processed();
                queue.ready = None;
            }

            let Some(next) = queue.fetched.front().filter(|_| !queue.decoding) else {
                if queue.decoding {
                    place += 1
                } else {
                    self.end_turn(place)
                }
                continue;
            };
            let offloaded =
                may_offload && next.set.next_compressed_len() >= Some(OFFLOAD_FROM_BYTES);
            if offloaded && self.offloaded == MAX_OFFLOADED {
                place += 1;
            } else if let Some(fetched) = queue.fetched.pop_front() {
                queue.decoding = true;
                self.offloaded += usize::from(offloaded);
                let (partition, token) = (partition.clone(), queue.token);
                return Turn::Decode(DecodeJob { partition, token, fetched, offloaded });
            }
        }
        Turn::Nothing
    }

    /// Sends a partition to the back, or away if it has nothing left.
    fn end_turn(&mut self, place: usize) {
        let Some(partition) = self.turns.remove(place) else { return };
        let has_more = |q: &Queue| q.ready.is_some() || q.decoding || !q.fetched.is_empty();
        if self.queues.get(&partition).is_some_and(has_more) {
            self.turns.push_back(partition);
        } else {
            self.queues.remove(&partition);
        }
    }

    pub fn finish(&mut self, done: Decoded, subscriptions: &mut SubscriptionState) -> Filed {
        let Decoded { job: DecodeJob { partition, token, fetched, offloaded }, block } = done;
        self.offloaded -= usize::from(offloaded);
        let state = subscriptions.current(&partition, token);
        let Some((state, queue)) = state.zip(self.queues.get_mut(&partition)) else {
            return Filed::Nothing;
        };
        queue.decoding = false;
        let block = match block {
            Ok(block) => block,
            Err(cause) => {
                // The bad batch's header set the fetch offset, so nothing after it can be trusted.
                state.rewind();
                let (token, error) = (state.token(), unreadable(&partition, cause));
                self.drop_stale(subscriptions);
                return Filed::Unreadable(partition, token, error);
            }
        };

        let mut filed = if block.is_empty() { Filed::Nothing } else { Filed::Records };
        let own = fetched.frame.account.charge(block.allocated_bytes());
        let frame = block.borrows_response().then(|| fetched.frame.clone());
        if !fetched.set.is_empty() {
            queue.fetched.push_front(fetched);
        } else if fetched.set.end_offset() != block.next_offset() {
            // An old compressed message can hold more than its header says.
            queue.fetched.clear();
            state.fetch_offset = block.next_offset();
            filed = Filed::Refetch;
        }
        let source = Arc::new(Source { partition, token, block });
        queue.ready = Some(Ready { source, handed_out: 0, own, frame });
        filed
    }

    /// The paused partitions with data on `account`, and how many bytes they keep alive there.
    pub(super) fn held_by_paused(
        &self,
        account: &Account,
        subscriptions: &SubscriptionState,
    ) -> (Vec<TopicPartition>, usize) {
        let (mut partitions, mut counted, mut bytes) = (Vec::new(), BTreeSet::new(), 0);
        for (partition, queue) in &self.queues {
            if !subscriptions.get(partition).is_ok_and(|state| state.is_paused()) {
                continue;
            }
            let ready =
                queue.ready.iter().flat_map(|r| r.frame.as_deref().into_iter().chain([&r.own]));
            let charges = ready.chain(queue.fetched.iter().map(|fetched| &*fetched.frame));
            for charge in charges.filter(|charge| std::ptr::eq(&*charge.account, account)) {
                if counted.insert(std::ptr::from_ref(charge)) {
                    bytes += charge.bytes;
                }
                if partitions.last() != Some(partition) {
                    partitions.push(partition.clone());
                }
            }
        }
        (partitions, bytes)
    }
}
