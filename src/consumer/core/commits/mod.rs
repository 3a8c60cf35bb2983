//! Commits, from the call that asks for one until somebody has heard how it ended.
//!
//! A call joins the queue under the consumer's lock, so the queue's order is the order in which
//! positions were read. One request is in flight at a time. A retry can therefore never overwrite a
//! newer commit.

mod call;
mod reports;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use call::Call;
pub use call::{CommitId, Ended, Entry, Offsets, Terms};
use gracchus_protocol::ErrorCode;
pub use reports::Reports;

use super::group_member::GroupMember;
use super::ownership::Ownership;
use crate::cluster::{PROPAGATION_GRACE, RetrySchedule};
use crate::{Error, ErrorKind, Result, TopicPartition};

#[derive(Default)]
pub struct Commits {
    calls: VecDeque<Call>,
    last_id: CommitId,
    /// Ownerships whose last commit failed. The group may have stored it all the same.
    in_doubt: BTreeSet<Ownership>,
    /// How many calls wait for a seek, so that a change to a partition need not search the queue.
    waiting_calls: usize,
    /// For an ownership whose committed offset is to be looked up, the last call that it waits for.
    lookups_after: BTreeMap<Ownership, CommitId>,
    retry: Option<Retry>,
}

/// The state of the retries since a request last left nothing to retry.
struct Retry {
    attempts: u32,
    since: Instant,
    at: Instant,
    cause: Error,
    /// Since when the coordinator has not known some topic.
    unknown_topic_since: Option<Instant>,
}

/// What the task that sends commits is to do next.
pub enum CommitStep {
    Send(CommitRequest),
    /// Wait until woken, or until this time.
    Wait(Option<Instant>),
}

/// The offsets of one or more calls, merged.
pub struct CommitRequest {
    pub entries: BTreeMap<TopicPartition, Entry>,
    /// Who commits, if the calls were made by a group member.
    pub member: Option<GroupMember>,
    pub deadline: Instant,
}

impl Commits {
    pub fn enqueue(&mut self, offsets: Offsets, terms: Terms) -> CommitId {
        // A seek that an earlier call waits for must not be stored after this call's offset.
        self.update_waiting_calls(|call| call.yield_to(&offsets.entries));
        let call = Call::new(self.next_id(), offsets, terms);
        self.waiting_calls += usize::from(call.is_waiting());
        self.calls.push_back(call);
        self.last_id
    }

    /// An id for a call, which is not queued unless `enqueue` does that.
    pub fn next_id(&mut self) -> CommitId {
        self.last_id = self.last_id.next();
        self.last_id
    }

    pub fn last_id(&self) -> CommitId {
        self.last_id
    }

    /// Whether this call and all before it have ended.
    pub fn have_ended(&self, id: CommitId) -> bool {
        self.calls.front().is_none_or(|call| call.id > id)
    }

    /// Whether the group's offset for the partition may yet be changed by a call in the queue.
    pub fn is_pending(&self, partition: &TopicPartition) -> bool {
        self.calls.iter().any(|call| call.concerns(partition))
    }

    /// Whether the lookup of a committed offset must wait for a call that could change it. Calls that
    /// are made after the first time of asking do not count, or it might wait for ever.
    pub fn holds_up_lookup(&mut self, partition: &TopicPartition, ownership: Ownership) -> bool {
        self.is_pending(partition) && {
            let last = *self.lookups_after.entry(ownership).or_insert(self.last_id);
            !self.have_ended(last)
        }
    }

    /// The failure that is being retried, and when it began.
    pub fn outage(&self) -> Option<(Instant, &Error)> {
        self.retry.as_ref().map(|retry| (retry.since, &retry.cause))
    }

    /// When the backoff after a failed request ends, if it has not.
    pub fn retry_at(&self, now: Instant) -> Option<Instant> {
        self.retry.as_ref().map(|retry| retry.at).filter(|at| *at > now)
    }

    pub fn is_in_doubt(&self, ownership: Ownership) -> bool {
        self.in_doubt.contains(&ownership)
    }

    pub fn end_ownership(&mut self, ownership: Ownership) {
        self.lookups_after.remove(&ownership);
        self.in_doubt.remove(&ownership);
    }

    /// A commit can fail after its ownership has ended, and must not leave its doubt behind.
    pub fn forget_doubts_unless(&mut self, lasts: impl Fn(Ownership) -> bool) {
        self.in_doubt.retain(|ownership| lasts(*ownership));
    }

    /// Fails, without asking the group, the offsets that `objection` has an error for.
    pub fn refuse(&mut self, objection: impl Fn(&TopicPartition, &Entry, Terms) -> Option<Error>) {
        for call in &mut self.calls {
            let terms = call.terms;
            call.settle(|partition, entry, _| objection(partition, entry, terms).map(Err));
        }
    }

    pub fn replace_metadata(&mut self, partition: &TopicPartition, old: &str, new: &str) {
        let entries = self.calls.iter_mut().filter_map(|call| call.entry_mut(partition));
        for entry in entries.filter(|entry| entry.offset.metadata == old) {
            new.clone_into(&mut entry.offset.metadata);
        }
    }

    /// The first call, if it is settled or out of time. Calls end in the order in which they were made.
    pub fn pop_ended(&mut self, now: Instant) -> Option<Ended> {
        let first = self.calls.front()?;
        if !first.is_settled() && now < first.terms.deadline {
            return None;
        }
        let call = self.calls.pop_front()?;
        self.waiting_calls -= usize::from(call.is_waiting());
        self.in_doubt.extend(call.unconfirmed().filter_map(|(_, entry)| entry.owner));
        let ended = call.end(self.retry.as_ref().map(|retry| &retry.cause));
        self.retry.take_if(|_| self.calls.is_empty());
        Some(ended)
    }

    /// `member` is who the consumer is now. The group would refuse a commit from outside while the
    /// consumer is still leaving it, so such calls after `leaving_after` wait.
    pub fn next_step(
        &mut self,
        member: Option<&GroupMember>,
        leaving_after: Option<CommitId>,
        now: Instant,
    ) -> CommitStep {
        let Some(deadline) = self.calls.front().map(|call| call.terms.deadline) else {
            return CommitStep::Wait(None);
        };
        if let Some(retry_at) = self.retry_at(now) {
            return CommitStep::Wait(Some(retry_at.min(deadline)));
        }
        self.calls.iter_mut().for_each(Call::mark_unsent);
        let mut unsent = self.calls.iter_mut().filter(|call| call.unconfirmed().next().is_some());
        let may_go = |call: &&mut Call| {
            call.terms.is_by_member || leaving_after.is_none_or(|after| call.id <= after)
        };
        let Some(first) = unsent.next().filter(may_go) else {
            return CommitStep::Wait(Some(deadline));
        };

        // The latest call wins, not the highest offset, since rewinds are legal. Metadata can be
        // refused, so a call that has some shares its request with no other.
        let (is_by_member, goes_alone) = (first.terms.is_by_member, first.has_metadata());
        let merges = |call: &&mut Call| {
            !goes_alone && call.terms.is_by_member == is_by_member && !call.has_metadata()
        };
        let mut entries = BTreeMap::new();
        for call in std::iter::once(first).chain(unsent.take_while(merges)) {
            entries.extend(call.mark_sent());
        }
        let member = member.filter(|_| is_by_member).cloned();
        CommitStep::Send(CommitRequest { entries, member, deadline })
    }

    /// Takes each partition's outcome. One whose error is retriable stays in the queue.
    pub fn answered(
        &mut self,
        request: &CommitRequest,
        mut outcomes: BTreeMap<TopicPartition, Result<()>>,
        retries: &mut RetrySchedule,
        now: Instant,
    ) {
        let earlier = self.retry.take();
        let mut unknown_topic_since = None;
        for error in outcomes.values_mut().filter_map(|outcome| outcome.as_mut().err()) {
            if let Some(code) = error.error_code().filter(|code| means_unknown_topic(*code)) {
                let since = earlier.as_ref().and_then(|retry| retry.unknown_topic_since);
                // Retrying until the deadline would hold up every later commit.
                if now >= *unknown_topic_since.insert(since.unwrap_or(now)) + PROPAGATION_GRACE {
                    *error = unknown_topic(code);
                }
            }
        }
        let is_final = |outcome: &&Result<()>| !outcome.as_ref().is_err_and(Error::is_retriable);
        for (partition, entry) in &request.entries {
            match (entry.owner, outcomes.get(partition).filter(is_final)) {
                (Some(owner), Some(Ok(()))) => drop(self.in_doubt.remove(&owner)),
                (Some(owner), Some(Err(_))) => drop(self.in_doubt.insert(owner)),
                _ => {}
            }
        }
        for call in &mut self.calls {
            call.settle(|partition, _, is_sent| {
                outcomes.get(partition).filter(|outcome| is_sent && is_final(outcome)).cloned()
            });
        }
        self.refuse_offsets_of_deleted_topics(request, &outcomes);
        let cause = outcomes.into_values().filter_map(Result::err).rfind(Error::is_retriable);
        self.retry = cause.map(|cause| {
            let since =
                earlier.as_ref().map_or(cause.waited_since().unwrap_or(now), |retry| retry.since);
            let attempts = earlier.map_or(0, |retry| retry.attempts.saturating_add(1));
            Retry {
                attempts,
                since,
                at: now + retries.delay(None, attempts),
                cause,
                unknown_topic_since,
            }
        });
    }

    /// Calls that go alone would otherwise each wait for the topic, and hold up those behind them.
    fn refuse_offsets_of_deleted_topics(
        &mut self,
        request: &CommitRequest,
        outcomes: &BTreeMap<TopicPartition, Result<()>>,
    ) {
        // A partition that is not being read may just be too new to be known.
        let source = |entry: &Entry| Some((entry.owner?, entry.topic_id));
        let given_up = |partition| {
            let error = outcomes.get(partition)?.as_ref().err().filter(|it| !it.is_retriable())?;
            error.error_code().filter(|code| means_unknown_topic(*code))
        };
        let of_deleted = BTreeMap::from_iter(
            request
                .entries
                .iter()
                .filter_map(|(partition, entry)| Some((source(entry)?, given_up(partition)?))),
        );
        if !of_deleted.is_empty() {
            self.refuse(|_, entry, _| of_deleted.get(&source(entry)?).copied().map(unknown_topic));
        }
    }
}

/// A commit that follows `seek_to_end` or `seek_to_beginning` waits until the offset is known.
impl Commits {
    pub fn is_waiting_for_seeks(&self) -> bool {
        self.waiting_calls > 0
    }

    /// Ends the waits for this ownership, with the offset to commit, if any, or with a failure.
    pub fn seek_ended(
        &mut self,
        partition: &TopicPartition,
        ownership: Ownership,
        outcome: Result<Option<&Entry>, &Error>,
    ) {
        self.update_waiting_calls(|call| call.end_wait(partition, ownership, outcome));
    }

    /// The partition has just been found, and the application had sought it beforehand.
    pub fn await_discovered(&mut self, partition: &TopicPartition, ownership: Ownership) {
        self.calls.iter_mut().for_each(|call| call.await_discovered(partition, ownership));
    }

    /// No more sought partitions will be found, either because all have been or because of `failure`.
    pub fn discovery_ended(&mut self, failure: Option<&Error>) {
        self.update_waiting_calls(|call| call.discovery_ended(failure));
    }

    fn update_waiting_calls(&mut self, update: impl Fn(&mut Call)) {
        if self.is_waiting_for_seeks() {
            self.calls.iter_mut().for_each(update);
            self.waiting_calls = self.calls.iter().filter(|call| call.is_waiting()).count();
        }
    }
}

pub fn means_unknown_topic(code: ErrorCode) -> bool {
    matches!(code, ErrorCode::UnknownTopicOrPartition | ErrorCode::UnknownTopicId)
}

fn unknown_topic(code: ErrorCode) -> Error {
    let message = match code {
        ErrorCode::UnknownTopicId => "cannot commit: the topic that was read has been deleted",
        _ => "cannot commit: the topic or partition does not exist",
    };
    Error::new(ErrorKind::UnknownPartition, message).with_code(code)
}
