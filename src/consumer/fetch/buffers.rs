//! Each partition's prefetched data, and whose turn it is to be handed out.
//!
//! Batches stay as they came until their turn, so a compressed backlog takes its compressed size.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::budget::Account;
use super::decode::{DecodeJob, Decoded, Fetched, unreadable};
use super::queue::{After, Hold, Queue, Ready, Rules, Turn};
use crate::consumer::batch::Source;
use crate::consumer::subscription_state::Token;
use crate::consumer::{Batch, SubscriptionState};
use crate::{Error, TopicPartition};

/// How far a second thread decompresses ahead, in partitions and in bytes.
const MAX_TURNS_AHEAD: usize = 16;
const MAX_BYTES_AHEAD: usize = 1 << 20;

#[derive(Default)]
pub(in crate::consumer) struct Buffers {
    /// No queue is empty, and each has its partition's current token.
    queues: BTreeMap<TopicPartition, Queue>,
    /// The keys of `queues`. A partition keeps the front until its block is used up.
    turns: VecDeque<TopicPartition>,
    offloaded: usize,
    has_met_slow_codec: bool,
    /// The partition of the last batch handed out.
    last_served: Option<TopicPartition>,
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
            Queue::new(token)
        });
        debug_assert_eq!(queue.token, token, "a new token must drop the old queue");
        self.has_met_slow_codec |= fetched.is_slow_to_decode();
        queue.fetched.push_back(fetched);
    }

    pub fn has_met_slow_codec(&self) -> bool {
        self.has_met_slow_codec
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

    /// Hands out records of the partition whose turn it is, or else gives the work that must come
    /// first.
    pub fn take_turn(&mut self, subscriptions: &mut SubscriptionState, rules: Rules) -> Turn {
        // Those that wait for a thread keep their place, so that its result is used first.
        let mut place = 0;
        for _ in 0..self.turns.len() {
            let Some(partition) = self.turns.get(place) else { break };
            let served =
                self.queues.get_mut(partition).map_or((Turn::Nothing, After::Pass), |queue| {
                    queue.serve(partition, subscriptions, rules, &mut self.offloaded)
                });
            if matches!(served.0, Turn::Records(..)) && self.last_served.as_ref() != Some(partition)
            {
                self.last_served = Some(partition.clone());
            }
            match served.1 {
                After::Pass => self.end_turn(place),
                After::Stay => place += 1,
            }
            if !matches!(served.0, Turn::Nothing) {
                return served.0;
            }
        }
        Turn::Nothing
    }

    /// The same for one partition, out of turn.
    pub fn take_from(
        &mut self,
        partition: &TopicPartition,
        subscriptions: &mut SubscriptionState,
        rules: Rules,
    ) -> Turn {
        let Some(queue) = self.queues.get_mut(partition) else { return Turn::Nothing };
        let (turn, _) = queue.serve(partition, subscriptions, rules, &mut self.offloaded);
        if queue.is_empty() {
            self.queues.remove(partition);
            self.turns.retain(|waiting| waiting != partition);
        }
        turn
    }

    /// Slow work for a partition whose turn is coming. The very next is left to the reader, which
    /// would otherwise only wait for it.
    pub fn take_job_ahead(&mut self, subscriptions: &SubscriptionState) -> Option<DecodeJob> {
        let (mut bytes_ahead, mut reader_has_work) = (0, false);
        for partition in self.turns.iter().take(MAX_TURNS_AHEAD) {
            let queue = self.queues.get_mut(partition)?;
            if queue.decoding || !subscriptions.get(partition).is_ok_and(|p| p.is_fetchable()) {
                continue;
            }
            if let Some(ready) = &queue.ready {
                bytes_ahead += ready.source.block.allocated_bytes();
            } else if reader_has_work
                && queue.fetched.front().is_some_and(Fetched::is_slow_to_decode)
            {
                return (bytes_ahead < MAX_BYTES_AHEAD)
                    .then(|| queue.begin_job(partition, false))?;
            }
            reader_has_work = true;
        }
        None
    }

    /// The rest of the block that was last served from, but for its last record: that one ends the
    /// partition's turn.
    pub fn lendable(
        &self,
        subscriptions: &SubscriptionState,
    ) -> Option<(Arc<Source>, Range<usize>)> {
        let partition = self.last_served.as_ref()?;
        let ready = self.queues.get(partition)?.ready.as_ref()?;
        let rest = ready.handed_out..ready.len_before(subscriptions.get(partition).ok()?) - 1;
        (!rest.is_empty()).then(|| (ready.source.clone(), rest))
    }

    /// Hands out the next `count` of those.
    pub fn take_lent(
        &mut self,
        count: usize,
        subscriptions: &mut SubscriptionState,
    ) -> Option<Batch> {
        let partition = self.last_served.as_ref()?;
        let state = subscriptions.get_mut(partition).ok()?;
        self.queues.get_mut(partition)?.hand_out(state, count)
    }

    /// Sends a partition to the back, or away if it has nothing left.
    fn end_turn(&mut self, place: usize) {
        let Some(partition) = self.turns.remove(place) else { return };
        if self.queues.get(&partition).is_some_and(|queue| !queue.is_empty()) {
            self.turns.push_back(partition);
        } else {
            self.queues.remove(&partition);
        }
    }

    /// Since when a partition has had data of `depth` responses that is yet to be decoded.
    pub(super) fn full_since(&self, partition: &TopicPartition, depth: usize) -> Option<Instant> {
        Some(self.queues.get(partition)?.fetched.get(depth - 1)?.arrived)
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
        queue.ready = Some(Ready { source, handed_out: 0, hold: Arc::new(Hold { own, frame }) });
        filed
    }

    /// The bytes on `account` that no stream has begun to read.
    pub(super) fn spare_bytes(&self, account: &Account) -> usize {
        let frames = self.queues.values().flat_map(Queue::spare).map(|fetched| &fetched.frame);
        frames.filter(|frame| std::ptr::eq(&*frame.account, account)).map(|frame| frame.bytes).sum()
    }

    /// Takes from slow partitions the spare data on `account` that `is_overdue`, by its arrival.
    /// Tells whether there was any.
    pub(super) fn set_slow_aside(
        &mut self,
        account: &Account,
        subscriptions: &mut SubscriptionState,
        max_in_flight: usize,
        is_overdue: impl Fn(Instant) -> bool,
    ) -> bool {
        let in_the_way = |fetched: &Fetched| {
            std::ptr::eq(&*fetched.frame.account, account) && is_overdue(fetched.arrived)
        };
        let mut any = false;
        for (partition, queue) in &mut self.queues {
            if let Ok(state) = subscriptions.get_mut(partition)
                && state.keeps_own_pace(max_in_flight)
                && queue.spare().any(in_the_way)
            {
                tracing::debug!(%partition, "dropping prefetched data of a slow partition");
                queue.drop_spare(state);
                (state.set_aside, any) = (true, true);
            }
        }
        any
    }

    /// The chosen partitions with data on `account`, and how many bytes they keep alive there.
    pub(super) fn held_by(
        &self,
        account: &Account,
        chosen: impl Fn(&TopicPartition) -> bool,
    ) -> (Vec<TopicPartition>, usize) {
        let (mut partitions, mut counted, mut bytes) = (Vec::new(), BTreeSet::new(), 0);
        for (partition, queue) in self.queues.iter().filter(|(partition, _)| chosen(partition)) {
            for charge in queue.charges().filter(|charge| std::ptr::eq(&*charge.account, account)) {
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
