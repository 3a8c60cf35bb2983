//! One call to commit, and what has become of each of its partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use gracchus_protocol::TopicId;

use crate::consumer::core::ownership::Ownership;
use crate::{CommittedOffset, Error, ErrorKind, Result, TopicPartition};

/// Names a call. A later call has a higher one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct CommitId(u64);

impl CommitId {
    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// An offset to commit, and what it belongs to.
#[derive(Debug, Clone)]
pub struct Entry {
    pub offset: CommittedOffset,
    /// `None` means whichever topic has the name.
    pub topic_id: Option<TopicId>,
    /// `None` if the partition was not assigned when the call was made.
    pub owner: Option<Ownership>,
}

/// What a call asks to have committed.
#[derive(Default)]
pub struct Offsets {
    pub entries: BTreeMap<TopicPartition, Entry>,
    /// Partitions that were sought, and whose new position is still being looked up.
    pub awaited: BTreeMap<TopicPartition, Ownership>,
    /// Whether more such partitions may yet be found.
    pub awaits_discovery: bool,
    /// The partitions that have failed already.
    pub failures: Vec<Error>,
}

#[derive(Debug, Clone, Copy)]
pub struct Terms {
    pub is_by_member: bool,
    pub deadline: Instant,
}

/// A call that has ended.
pub struct Ended {
    pub id: CommitId,
    pub terms: Terms,
    pub confirmed: Vec<TopicPartition>,
    pub result: Result<()>,
}

pub(super) struct Call {
    pub id: CommitId,
    pub terms: Terms,
    /// Each with whether it is in the request in flight.
    unconfirmed: BTreeMap<TopicPartition, (Entry, bool)>,
    awaited: BTreeMap<TopicPartition, Ownership>,
    awaits_discovery: bool,
    /// Partitions that a later call commits, and which this one must leave alone once they are found.
    superseded: BTreeSet<TopicPartition>,
    confirmed: Vec<TopicPartition>,
    failures: Vec<Error>,
}

impl Call {
    pub fn new(id: CommitId, offsets: Offsets, terms: Terms) -> Self {
        let Offsets { entries, awaited, awaits_discovery, failures } = offsets;
        let unconfirmed = entries.into_iter().map(|(p, entry)| (p, (entry, false))).collect();
        Self {
            id,
            terms,
            unconfirmed,
            awaited,
            awaits_discovery,
            superseded: BTreeSet::new(),
            confirmed: Vec::new(),
            failures,
        }
    }

    pub fn unconfirmed(&self) -> impl Iterator<Item = (&TopicPartition, &Entry)> {
        self.unconfirmed.iter().map(|(partition, (entry, _))| (partition, entry))
    }

    pub fn entry_mut(&mut self, partition: &TopicPartition) -> Option<&mut Entry> {
        self.unconfirmed.get_mut(partition).map(|(entry, _)| entry)
    }

    pub fn concerns(&self, partition: &TopicPartition) -> bool {
        self.unconfirmed.contains_key(partition) || self.awaited.contains_key(partition)
    }

    pub fn has_metadata(&self) -> bool {
        self.unconfirmed().any(|(_, entry)| !entry.offset.metadata.is_empty())
    }

    pub fn is_waiting(&self) -> bool {
        self.awaits_discovery || !self.awaited.is_empty()
    }

    pub fn is_settled(&self) -> bool {
        self.unconfirmed.is_empty() && !self.is_waiting()
    }

    pub fn mark_unsent(&mut self) {
        self.unconfirmed.values_mut().for_each(|(_, is_sent)| *is_sent = false);
    }

    pub fn mark_sent(&mut self) -> impl Iterator<Item = (TopicPartition, Entry)> {
        self.unconfirmed.iter_mut().map(|(partition, (entry, is_sent))| {
            *is_sent = true;
            (partition.clone(), entry.clone())
        })
    }

    /// Ends the partitions that `outcome` has a result for. It is told whether each was sent.
    pub fn settle(
        &mut self,
        outcome: impl Fn(&TopicPartition, &Entry, bool) -> Option<Result<()>>,
    ) {
        self.unconfirmed.retain(|partition, (entry, is_sent)| {
            match outcome(partition, entry, *is_sent) {
                None => return true,
                Some(Ok(())) => self.confirmed.push(partition.clone()),
                Some(Err(error)) => self
                    .failures
                    .push(error.with_partition(partition).with_offset(entry.offset.offset)),
            }
            false
        });
    }

    /// Takes a later call's offsets in place of those that are awaited, so that both end together.
    pub fn yield_to(&mut self, later: &BTreeMap<TopicPartition, Entry>) {
        for (partition, entry) in later {
            if let Some(&ownership) = self.awaited.get(partition) {
                self.end_wait(partition, ownership, Ok(Some(entry)));
            } else if self.awaits_discovery {
                self.superseded.insert(partition.clone());
            }
        }
    }

    pub fn end_wait(
        &mut self,
        partition: &TopicPartition,
        ownership: Ownership,
        outcome: Result<Option<&Entry>, &Error>,
    ) {
        if self.awaited.get(partition) == Some(&ownership) {
            self.awaited.remove(partition);
            match outcome {
                Ok(entry) => {
                    self.unconfirmed.extend(entry.map(|e| (partition.clone(), (e.clone(), false))));
                }
                Err(error) => self.failures.push(error.clone().with_partition(partition)),
            }
        }
    }

    pub fn await_discovered(&mut self, partition: &TopicPartition, ownership: Ownership) {
        if self.awaits_discovery && !self.superseded.contains(partition) {
            self.awaited.insert(partition.clone(), ownership);
        }
    }

    pub fn discovery_ended(&mut self, failure: Option<&Error>) {
        if std::mem::take(&mut self.awaits_discovery) {
            self.failures.extend(failure.cloned());
        }
    }

    /// Whatever is not settled has timed out. `cause` is why the last request had to be retried.
    pub fn end(mut self, cause: Option<&Error>) -> Ended {
        const LATE: &str = "the commit was not confirmed in time";
        self.settle(|_, _, _| {
            let late = cause.map(|cause| cause.clone().escalate(ErrorKind::Timeout, LATE));
            Some(Err(late.unwrap_or_else(|| Error::new(ErrorKind::Timeout, LATE))))
        });
        let unresolved =
            || Error::new(ErrorKind::Timeout, "cannot commit: the seek was not looked up in time");
        self.failures.extend(self.awaited.keys().map(|p| unresolved().with_partition(p)));
        self.failures.extend(self.awaits_discovery.then(unresolved));
        let result = Error::combine(self.failures).map_or(Ok(()), Err);
        Ended { id: self.id, terms: self.terms, confirmed: self.confirmed, result }
    }
}
