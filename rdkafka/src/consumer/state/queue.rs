//! What has been fetched and waits for a poll, and the polls that wait for it.
//!
//! A queue is short. The native consumer holds the backlog, within its memory budget.

use std::collections::VecDeque;
use std::task::Waker;

use gracchus::Batch;
use slab::Slab;

use super::partition::PartitionId;
use crate::error::RDKafkaErrorCode as Code;

pub type QueueId = usize;
pub type WaiterId = usize;

pub const MAIN: QueueId = 0;

/// A queue takes no more once it weighs this much, and asks for more at half of it.
const FULL: usize = 1 << 20;
/// What anything in a queue weighs beyond its bytes, so that tiny batches fill it too.
const ITEM_WEIGHT: usize = 4 << 10;

pub struct Fetched {
    pub partition: PartitionId,
    pub bytes: usize,
    pub item: Item,
}

pub enum Item {
    Records {
        batch: Batch,
        next: usize,
    },
    /// The end of the log. Transaction markers lie between the last record and it, if it `advances`.
    End {
        offset: i64,
        advances: bool,
    },
    Error(Code, String),
}

#[derive(Default)]
pub struct Queue {
    fetched: VecDeque<Fetched>,
    weight: usize,
    waiters: Slab<Option<Waker>>,
    pub nonempty_callback: Option<Waker>,
    /// The partitions that wait for room here.
    pub throttled: Vec<PartitionId>,
    /// How many `PartitionQueue`s read it.
    pub handles: usize,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.fetched.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.weight >= FULL
    }

    pub fn wants_more(&self) -> bool {
        self.weight <= FULL / 2
    }

    pub fn push(&mut self, fetched: Fetched) {
        self.weight += fetched.bytes + ITEM_WEIGHT;
        self.fetched.push_back(fetched);
    }

    #[inline]
    pub fn front(&mut self) -> Option<&mut Fetched> {
        self.fetched.front_mut()
    }

    pub fn pop(&mut self) -> Option<Fetched> {
        self.fetched.pop_front().inspect(|popped| self.weight -= popped.bytes + ITEM_WEIGHT)
    }

    pub fn extract(&mut self, partition: PartitionId) -> Vec<Fetched> {
        let mut extracted = Vec::new();
        for _ in 0..self.fetched.len() {
            match self.pop() {
                Some(fetched) if fetched.partition != partition => self.push(fetched),
                wanted => extracted.extend(wanted),
            }
        }
        extracted
    }

    /// How many records and bytes of the partition wait here.
    pub fn backlog(&self, partition: PartitionId) -> (usize, usize) {
        let fetched = self.fetched.iter().filter(|fetched| fetched.partition == partition);
        fetched.fold((0, 0), |(records, bytes), fetched| match &fetched.item {
            Item::Records { batch, next } => (records + batch.len() - next, bytes + fetched.bytes),
            _ => (records, bytes),
        })
    }

    /// Gives the waker that this one replaces.
    pub fn wait(&mut self, place: &mut Option<WaiterId>, waker: &Waker) -> Option<Waker> {
        let place = *place.get_or_insert_with(|| self.waiters.insert(None));
        let kept = &mut self.waiters[place];
        if kept.as_ref().is_some_and(|kept| kept.will_wake(waker)) {
            return None;
        }
        kept.replace(waker.clone())
    }

    pub fn stop_waiting(&mut self, place: WaiterId) -> Option<Waker> {
        self.waiters.remove(place)
    }

    /// All waiters are woken, since the one that is woken alone may have been cancelled.
    pub fn wake(&mut self, is_news: bool, to_wake: &mut Vec<Waker>) {
        to_wake.extend(self.waiters.iter_mut().filter_map(|(_, waker)| waker.take()));
        if is_news {
            to_wake.extend(self.nonempty_callback.clone());
        }
    }
}
