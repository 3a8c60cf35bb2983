//! The commit queue: which offsets go in the next request, and what its answer settles.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use crate::consumer::subscription_state::Token;
use crate::{CommittedOffset, Error, ErrorKind, Result, TopicPartition};

pub(in crate::consumer) type Offsets = BTreeMap<TopicPartition, CommittedOffset>;

/// One call to commit. Without offsets it only marks a place in the queue.
pub(in crate::consumer) struct Pending<Reply> {
    unconfirmed: Offsets,
    pub(super) confirmed: Offsets,
    failures: Vec<Error>,
    /// The partitions that were assigned when the call was made.
    pub(super) owners: BTreeMap<TopicPartition, Token>,
    as_member: bool,
    deadline: Instant,
    pub(super) reply: Reply,
}

impl<Reply> Pending<Reply> {
    pub fn new(
        unconfirmed: Offsets,
        owners: BTreeMap<TopicPartition, Token>,
        deadline: Instant,
        reply: Reply,
    ) -> Self {
        Self {
            unconfirmed,
            confirmed: Offsets::new(),
            failures: Vec::new(),
            owners,
            as_member: false,
            deadline,
            reply,
        }
    }

    pub fn made_as_member(self, as_member: bool) -> Self {
        Self { as_member, ..self }
    }

    /// Fails these partitions of the call without asking the group.
    pub fn refusing(mut self, partitions: &BTreeSet<TopicPartition>) -> Self {
        self.unconfirmed.retain(|partition, _| !partitions.contains(partition));
        self.failures.extend(partitions.iter().map(not_owner));
        self
    }

    pub(super) fn result(&self) -> Result<()> {
        Error::combine(self.failures.clone()).map_or(Ok(()), Err)
    }

    fn has_metadata(&self) -> bool {
        self.unconfirmed.values().any(|offset| !offset.metadata.is_empty())
    }
}

fn not_owner(partition: &TopicPartition) -> Error {
    Error::new(ErrorKind::NotOwner, "cannot commit: this member does not own the partition")
        .with_partition(partition)
}

/// The offsets of one request, and how many calls from the front of the queue they stand for.
pub(super) struct Flight {
    pub offsets: Offsets,
    pub deadline: Instant,
    pub as_member: bool,
    calls: usize,
}

pub(super) struct CommitQueue<Reply> {
    calls: VecDeque<Pending<Reply>>,
    last_setback: Option<Error>,
}

impl<Reply> CommitQueue<Reply> {
    pub fn new() -> Self {
        Self { calls: VecDeque::new(), last_setback: None }
    }

    pub fn push(&mut self, call: Pending<Reply>) {
        self.calls.push_back(call);
    }

    /// Fails a member's offsets whose ownership has ended, even if the partition has come back:
    /// another member may have committed a later offset meanwhile.
    pub fn refuse_unowned(&mut self, still_owns: impl Fn(&TopicPartition, Token) -> bool) {
        for Pending { unconfirmed, owners, failures, .. } in
            self.calls.iter_mut().filter(|c| c.as_member)
        {
            unconfirmed.retain(|partition, own| {
                let owned =
                    owners.get(partition).is_some_and(|token| still_owns(partition, *token));
                if !owned {
                    failures.push(not_owner(partition).with_offset(own.offset));
                }
                owned
            });
        }
    }

    /// Merges the waiting calls. The latest wins, not the highest offset: rewinds are legal.
    /// Metadata can be refused, so a call that has some shares its fate with no other.
    pub fn next_flight(&self) -> Option<Flight> {
        let first = self.calls.front()?;
        let as_member = first.as_member;
        let merges = |call: &&Pending<Reply>| call.as_member == as_member && !call.has_metadata();
        let calls = self.calls.iter().take_while(merges).count().max(1);
        let mut flight =
            Flight { offsets: Offsets::new(), deadline: first.deadline, as_member, calls };
        for call in self.calls.iter().take(calls) {
            flight.offsets.extend(call.unconfirmed.clone());
        }
        Some(flight)
    }

    /// Takes each partition's outcome. Tells whether any is left for a retry.
    pub fn land(
        &mut self,
        flight: &Flight,
        outcome: impl Fn(&TopicPartition) -> Result<()>,
    ) -> bool {
        self.last_setback = None;
        for (partition, sent) in &flight.offsets {
            let outcome = outcome(partition).map_err(|error| error.with_partition(partition));
            if let Some(error) = outcome.as_ref().err().filter(|error| error.is_retriable()) {
                self.last_setback = Some(error.clone());
                continue;
            }
            for call in self.calls.iter_mut().take(flight.calls) {
                match (call.unconfirmed.remove(partition), &outcome) {
                    (None, _) => {}
                    (Some(_), Ok(())) => {
                        drop(call.confirmed.insert(partition.clone(), sent.clone()))
                    }
                    (Some(own), Err(error)) => {
                        call.failures.push(error.clone().with_offset(own.offset))
                    }
                }
            }
        }
        self.last_setback.is_some()
    }

    /// The first call, if it is settled or out of time. Calls end in the order made.
    pub fn pop_finished(&mut self, now: Instant) -> Option<Pending<Reply>> {
        let first = self.calls.front()?;
        if !first.unconfirmed.is_empty() && now < first.deadline {
            return None;
        }
        let mut call = self.calls.pop_front()?;
        let summary = "the commit was not confirmed in time";
        for (partition, own) in std::mem::take(&mut call.unconfirmed) {
            let error = match self.last_setback.clone() {
                Some(cause) => cause.escalate(ErrorKind::Timeout, summary),
                None => Error::new(ErrorKind::Timeout, summary),
            };
            call.failures.push(error.with_partition(&partition).with_offset(own.offset));
        }
        Some(call)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn call(name: char, offsets: &[(i32, i64)], deadline: Instant) -> Pending<char> {
        let offsets = offsets.iter().map(|&(p, offset)| (("t", p).into(), offset.into()));
        Pending::new(offsets.collect(), BTreeMap::new(), deadline, name)
    }

    fn sent(flight: &Flight) -> Vec<(i32, i64)> {
        flight.offsets.iter().map(|(p, offset)| (p.partition, offset.offset)).collect()
    }

    #[test]
    fn a_retry_carries_the_latest_call_even_if_that_is_a_rewind() {
        let (now, mut queue) = (Instant::now(), CommitQueue::new());
        let later = now + Duration::from_secs(1);
        queue.push(call('a', &[(0, 3000), (1, 7)], later));
        let flight = queue.next_flight().unwrap();
        queue.push(call('b', &[(0, 2000)], later));
        assert!(queue.land(&flight, |_| Err(Error::new(ErrorKind::Unreachable, "down"))));
        assert!(queue.pop_finished(now).is_none());

        let flight = queue.next_flight().unwrap();
        assert_eq!(sent(&flight), [(0, 2000), (1, 7)]);
        assert!(!queue.land(&flight, |_| Ok(())));
        let finished = std::iter::from_fn(|| queue.pop_finished(now));
        assert_eq!(
            finished.map(|c| (c.reply, c.result().is_ok())).collect::<Vec<_>>(),
            [('a', true), ('b', true)]
        );
    }

    #[test]
    fn each_partition_ends_by_itself() {
        let (now, mut queue) = (Instant::now(), CommitQueue::new());
        let later = now + Duration::from_secs(1);
        queue.push(call('a', &[(0, 1), (1, 1), (2, 1)], later));
        let flight = queue.next_flight().unwrap();
        queue.land(&flight, |partition| match partition.partition {
            0 => Ok(()),
            1 => Err(Error::new(ErrorKind::Authorization, "denied")),
            _ => Err(Error::new(ErrorKind::Unreachable, "down")),
        });
        assert_eq!(sent(&queue.next_flight().unwrap()), [(2, 1)]);
        let error = queue.pop_finished(later).unwrap().result().unwrap_err();
        let failures =
            error.failures().iter().map(|e| (e.topic_partition().unwrap().partition, e.kind()));
        assert_eq!(
            failures.collect::<Vec<_>>(),
            [(1, ErrorKind::Authorization), (2, ErrorKind::Timeout)]
        );
    }
}
