//! The transactional ids, and the transaction that each has open.
//!
//! Markers are written the moment a transaction ends, so there is no state between open and ended.

mod description;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use tokio::time::Instant;

pub(crate) use description::Description;

use super::State;
use super::offsets::Commit;
use crate::batch::{self, Verdict};
use crate::codes;

/// One incarnation of a producer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identity {
    pub id: i64,
    pub epoch: i16,
}

/// Something that a transaction writes to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Participant {
    Partition(String, i32),
    Group(String),
}

#[derive(Debug)]
struct Open {
    deadline: Instant,
    participants: BTreeSet<Participant>,
    /// By group, topic and partition.
    offsets: BTreeMap<(String, String, i32), Commit>,
}

#[derive(Debug)]
enum Phase {
    Empty,
    Open(Open),
    Ended(Verdict),
}

#[derive(Debug)]
struct Entry {
    current: Identity,
    /// Whose request raised the epoch last, so that its retry is not taken for a zombie's.
    previous: Option<Identity>,
    timeout: Duration,
    phase: Phase,
    /// When this incarnation's latest transaction began.
    began: Option<Instant>,
    /// Whether the open transaction follows KIP-890, under which every ending raises the epoch.
    implicit: bool,
}

/// By transactional id.
#[derive(Debug, Default)]
pub(crate) struct TransactionCoordinator(BTreeMap<String, Entry>);

impl TransactionCoordinator {
    /// Adds to the open transaction, or opens one.
    pub fn add(
        &mut self,
        id: &str,
        sender: Identity,
        participant: Participant,
        implicit: bool,
        now: Instant,
    ) -> Result<(), i16> {
        let entry = self.current(id, sender)?;
        entry.implicit = implicit;
        if let Phase::Open(open) = &mut entry.phase {
            open.participants.insert(participant);
        } else {
            entry.began = Some(now);
            let (deadline, participants) = (now + entry.timeout, [participant].into());
            entry.phase = Phase::Open(Open { deadline, participants, offsets: BTreeMap::new() });
        }
        Ok(())
    }

    pub fn includes(
        &mut self,
        id: &str,
        sender: Identity,
        participant: &Participant,
    ) -> Result<bool, i16> {
        let phase = &self.current(id, sender)?.phase;
        Ok(matches!(phase, Phase::Open(open) if open.participants.contains(participant)))
    }

    /// Keeps an offset until the open transaction ends.
    pub fn hold_offset(&mut self, id: &str, group: &str, topic: &str, index: i32, commit: Commit) {
        if let Some(Entry { phase: Phase::Open(open), .. }) = self.0.get_mut(id) {
            open.offsets.insert((group.to_owned(), topic.to_owned(), index), commit);
        }
    }

    pub fn drop_offsets_of(&mut self, deleted: &str) {
        for entry in self.0.values_mut() {
            if let Phase::Open(open) = &mut entry.phase {
                open.offsets.retain(|(_, topic, _), _| topic != deleted);
            }
        }
    }

    pub fn holds_offset(&self, group: &str, topic: &str, index: i32) -> bool {
        let mut held = self.open().flat_map(|(_, open)| open.offsets.keys());
        held.any(|key| (&*key.0, &*key.1, key.2) == (group, topic, index))
    }

    fn open(&self) -> impl Iterator<Item = (&String, &Open)> {
        self.0.iter().filter_map(|(id, entry)| match &entry.phase {
            Phase::Open(open) => Some((id, open)),
            _ => None,
        })
    }

    fn current(&mut self, id: &str, sender: Identity) -> Result<&mut Entry, i16> {
        let entry = self.0.get_mut(id).filter(|entry| entry.current.id == sender.id);
        let entry = entry.ok_or(codes::INVALID_PRODUCER_ID_MAPPING)?;
        if entry.current == sender { Ok(entry) } else { Err(codes::PRODUCER_FENCED) }
    }

    fn known(&mut self, id: &str) -> &mut Entry {
        self.0.get_mut(id).expect("transactional ids never expire")
    }
}

impl State {
    /// Starts a new incarnation. With `sender`, a producer asks for its own next epoch (KIP-360).
    pub fn init_transactions(
        &mut self,
        id: &str,
        sender: Option<Identity>,
        timeout: Duration,
    ) -> Result<Identity, i16> {
        let Some(entry) = self.transactions.0.get_mut(id) else {
            let current = Identity { id: self.new_producer_id(), epoch: 0 };
            let entry = Entry {
                current,
                previous: None,
                timeout,
                phase: Phase::Empty,
                began: None,
                implicit: false,
            };
            self.transactions.0.insert(id.to_owned(), entry);
            return Ok(current);
        };
        let is_retry = sender.is_some() && sender == entry.previous;
        // Kafka aborts an open transaction before it looks at the sender's epoch.
        let is_open = matches!(entry.phase, Phase::Open(_));
        let is_fenced = |sender: Identity| match is_open {
            true => sender.id != entry.current.id,
            false => sender != entry.current,
        };
        if !is_retry && sender.is_some_and(is_fenced) {
            return Err(codes::PRODUCER_FENCED);
        }
        if is_open {
            // Kafka answers before the markers are written, and so has the producer ask again.
            self.fence(id);
            return Err(codes::CONCURRENT_TRANSACTIONS);
        }
        (entry.timeout, entry.phase, entry.began) = (timeout, Phase::Empty, None);
        Ok(if is_retry { entry.current } else { self.raise_epoch(id, sender) })
    }

    /// Returns the identity to go on with, which is a new one if `raises_epoch` (KIP-890).
    pub fn end_transaction(
        &mut self,
        id: &str,
        sender: Identity,
        verdict: Verdict,
        raises_epoch: bool,
    ) -> Result<Identity, i16> {
        if let Some(entry) = self.transactions.0.get(id)
            && let Phase::Ended(ended) = entry.phase
            && Some(sender) == if raises_epoch { entry.previous } else { Some(entry.current) }
        {
            return if ended == verdict {
                Ok(entry.current)
            } else {
                Err(codes::INVALID_TXN_STATE)
            };
        }
        let is_open = matches!(self.transactions.current(id, sender)?.phase, Phase::Open(_));
        // Under KIP-890 a producer cannot know whether a failed write opened the transaction.
        let may_be_empty = raises_epoch && verdict == Verdict::Abort;
        if !is_open && !may_be_empty {
            return Err(codes::INVALID_TXN_STATE);
        }
        self.finish_transaction(id, verdict);
        Ok(if raises_epoch { self.raise_epoch(id, Some(sender)) } else { sender })
    }

    /// Aborts the transactions that are overdue, and returns whether there were any.
    pub fn expire_transactions(&mut self, now: impl Fn() -> Instant) -> bool {
        let overdue = self.transactions.open().filter(|(_, open)| open.deadline <= now());
        let overdue: Vec<_> = overdue.map(|(id, _)| id.clone()).collect();
        overdue.iter().for_each(|id| self.fence(id));
        !overdue.is_empty()
    }

    /// Aborts the open transaction, because it is overdue or another producer wants its id.
    fn fence(&mut self, id: &str) {
        self.finish_transaction(id, Verdict::Abort);
        let entry = self.transactions.known(id);
        // Under KIP-890 the producer can come back in either case, by aborting as well.
        let previous = entry.implicit.then_some(entry.current);
        self.raise_epoch(id, previous);
    }

    fn finish_transaction(&mut self, id: &str, verdict: Verdict) {
        let entry = self.transactions.known(id);
        let Phase::Open(open) = mem::replace(&mut entry.phase, Phase::Ended(verdict)) else {
            return;
        };
        for participant in open.participants {
            if let Participant::Partition(topic, index) = participant
                && let Ok(partition) = self.topics.partition_mut(&topic, index)
            {
                partition.append([batch::marker(entry.current.id, verdict)]);
            }
        }
        if verdict == Verdict::Commit {
            for ((group, topic, index), commit) in open.offsets {
                self.offsets.store(&group, &topic, index, commit);
            }
        }
    }

    fn raise_epoch(&mut self, id: &str, previous: Option<Identity>) -> Identity {
        let mut next = self.transactions.known(id).current;
        next.epoch += 1;
        if next.epoch == i16::MAX {
            next = Identity { id: self.new_producer_id(), epoch: 0 };
        }
        let entry = self.transactions.known(id);
        (entry.current, entry.previous) = (next, previous);
        next
    }
}
