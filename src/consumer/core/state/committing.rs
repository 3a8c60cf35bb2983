//! Deciding what a commit stores, and queueing it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use gracchus_protocol::TopicId;

use super::State;
use crate::consumer::core::bounds::StopAt;
use crate::consumer::core::commits::{CommitId, Entry, Offsets, Terms};
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::event::ResetCause;
use crate::consumer::core::membership::{Partitions, Transactions};
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::position::Position;
use crate::consumer::core::progress::CommitKind;
use crate::consumer::core::progress::ack_list::{self, Anchor};
use crate::consumer::core::subscription_state::Incarnation;
use crate::{CommittedOffset, Error, ErrorKind, TopicPartition};

/// A broker forgets the offsets of a group without members some time after their last commit.
const RECOMMIT_EVERY: Duration = Duration::from_secs(10 * 60);

/// Commits by hand. Each gives an id, whose result must be polled for or abandoned.
impl State {
    pub fn commit(&mut self, now: Instant) -> CommitId {
        self.warn_if_commit_passes_store();
        self.progress.finish_batch();
        let mut offsets = self.offsets_to_commit(CommitKind::ByHand, |_| true);
        self.await_seeks(&mut offsets, CommitKind::ByHand);
        let assigned = self.subscriptions.assigned().map(|(partition, _)| partition);
        let outdated = self.outdated(assigned.chain(self.unseen_losses()));
        self.enqueue_by_hand(offsets, outdated, now)
    }

    /// For a task that does not know whether the batch in hand is finished.
    pub fn commit_from_elsewhere(&mut self, now: Instant) -> CommitId {
        if self.has_transactor || self.membership.transactions != Transactions::Unused {
            return self.refuse_commit(Error::usage("this consumer commits in transactions"));
        }
        let kind = if self.config.auto_store { CommitKind::ByHand } else { CommitKind::Stored };
        let mut offsets = self.offsets_to_commit(kind, |_| true);
        // A seek stores nothing.
        if kind != CommitKind::Stored {
            self.await_seeks(&mut offsets, kind);
        }
        let outdated = self.outdated(self.subscriptions.assigned().map(|(partition, _)| partition));
        self.enqueue_for_caller(offsets, outdated, now)
    }

    pub fn commit_offsets(
        &mut self,
        chosen: BTreeMap<TopicPartition, CommittedOffset>,
        now: Instant,
    ) -> CommitId {
        let mut outdated = self.outdated(chosen.keys());
        for (partition, _) in chosen.iter().filter(|(p, at)| self.seems_of_old_topic(p, at.offset))
        {
            let error = topic_recreated().with_advice("to commit beyond the position, seek first");
            outdated.entry(partition.clone()).or_insert(error.with_partition(partition));
        }
        let entries = chosen.into_iter().map(|(partition, offset)| {
            let owner = self.subscriptions.find(&partition);
            let topic_id = owner.and_then(|owner| self.subscriptions[owner].topic_id());
            (partition, Entry { offset, topic_id, owner })
        });
        self.enqueue_by_hand(
            Offsets { entries: entries.collect(), ..Offsets::default() },
            outdated,
            now,
        )
    }

    /// For a call whose arguments are wrong.
    pub fn refuse_commit(&mut self, error: Error) -> CommitId {
        let id = self.commits.next_id();
        self.reports.open_failed_handle(id, error);
        id
    }

    /// Until the application has seen that a partition was lost or its topic replaced, its commits
    /// speak of what has ended, even if the partition is being read again by now.
    pub(super) fn outdated<'a>(
        &self,
        partitions: impl Iterator<Item = &'a TopicPartition>,
    ) -> BTreeMap<TopicPartition, Error> {
        let lost: Partitions = self.unseen_losses().cloned().collect();
        let recreated: Partitions = self.inbox.unseen_recreations().cloned().collect();
        let is_leaving_old_topic = |partition| {
            let state = self.subscriptions.find(partition).map(|of| &self.subscriptions[of]);
            state.is_some_and(|state| {
                matches!(state.incarnation(), Incarnation::Replaced(_))
                    || state.position_state().lost().map(|lost| lost.cause)
                        == Some(ResetCause::TopicRecreated)
            })
        };
        let errors = partitions.filter_map(|partition| {
            let is_recreated = || recreated.contains(partition) || is_leaving_old_topic(partition);
            let error = lost
                .contains(partition)
                .then(not_owner)
                .or_else(|| is_recreated().then(topic_recreated))?;
            Some((partition.clone(), error.with_partition(partition)))
        });
        errors.collect()
    }

    /// An application that was never shown the new topic may go on committing offsets of the old one.
    /// Those beyond the position would skip records, and cannot have been read from the new one.
    fn seems_of_old_topic(&self, partition: &TopicPartition, offset: i64) -> bool {
        self.subscriptions.find(partition).is_some_and(|of| {
            let position = self.subscriptions[of].position_state().last_known();
            self.progress.has_missed_recreation(of) && position.is_none_or(|at| offset > at.offset)
        })
    }

    pub(super) fn unseen_losses(&self) -> impl Iterator<Item = &TopicPartition> {
        self.inbox.unseen_losses().filter(|_| self.membership.is_subscribed())
    }

    /// For offsets that the application has chosen, which take the place of any lower stored ones.
    pub(super) fn enqueue_by_hand(
        &mut self,
        offsets: Offsets,
        refused: BTreeMap<TopicPartition, Error>,
        now: Instant,
    ) -> CommitId {
        for (partition, entry) in &offsets.entries {
            if let Some(owner) = entry.owner.filter(|_| !refused.contains_key(partition)) {
                self.progress.note_commit_by_hand(owner, &entry.offset);
            }
        }
        self.enqueue_for_caller(offsets, refused, now)
    }

    pub(super) fn enqueue_for_caller(
        &mut self,
        mut offsets: Offsets,
        refused: BTreeMap<TopicPartition, Error>,
        now: Instant,
    ) -> CommitId {
        if let Err(error) = self.config.require_group() {
            return self.refuse_commit(error);
        }
        for (partition, error) in refused {
            offsets.entries.remove(&partition);
            offsets.awaited.remove(&partition);
            offsets.failures.push(error);
        }
        let id = self.enqueue(offsets, now + self.config.client.api_timeout);
        self.reports.open_handle(id);
        id
    }
}

/// Commits that the consumer makes by itself. A failure becomes an event.
impl State {
    /// Tells whether auto-commit was off until now, so that its task must be started.
    pub fn keep_acks(&mut self) -> bool {
        let did_auto_commit = self.auto_commits();
        self.progress.keep_acks();
        self.auto_commits() != did_auto_commit
    }

    pub fn auto_commits(&self) -> bool {
        self.config.auto_commit() || (self.progress.keeps_acks() && self.config.group.is_some())
    }

    /// The commit that is due at each interval. It gives an id to wait for before the next.
    pub fn auto_commit(&mut self, now: Instant) -> CommitId {
        self.warn_if_never_stored(Some(now));
        let recommits_all = now >= self.last_full_commit + RECOMMIT_EVERY;
        if recommits_all {
            self.last_full_commit = now;
        }
        self.commit_in_background(|state, of| recommits_all || !state.is_committed(of), now);
        self.commits.last_id()
    }

    /// Queues what auto-commit owes for partitions that are about to be given up.
    pub(super) fn auto_commit_partitions(&mut self, going: &Partitions, now: Instant) {
        if self.auto_commits() && !going.is_empty() {
            let is_due = |state: &Self, of| {
                going.contains(state.subscriptions[of].partition()) && !state.is_committed(of)
            };
            self.commit_in_background(is_due, now);
        }
    }

    pub(super) fn commit_in_background(
        &mut self,
        is_due: impl Fn(&Self, Ownership) -> bool,
        now: Instant,
    ) {
        let offsets = self.offsets_to_commit(self.background_kind(), |of| is_due(self, of));
        if !offsets.entries.is_empty() {
            self.enqueue(offsets, now + self.config.client.api_timeout);
        }
    }

    /// Whether the group is sure to hold what auto-commit would store, and to go on holding it.
    pub(super) fn is_committed(&self, of: Ownership) -> bool {
        let state = &self.subscriptions[of];
        let position = self.committable(of, self.background_kind());
        state.is_committed_at(position)
            && position.is_none_or(|at| {
                self.ack_list(of, at.offset) == self.progress.committed_ack_list(of)
            })
            && !self.commits.is_in_doubt(of)
            && !self.commits.is_pending(state.partition())
    }
}

/// What all commits share.
impl State {
    /// The one place that says what the consumer may commit: what the application has finished, in the
    /// topic that it was read from, and never past the stop.
    pub(super) fn committable(&self, of: Ownership, kind: CommitKind) -> Option<Position> {
        let state = &self.subscriptions[of];
        if let Incarnation::Replaced(_) = state.incarnation() {
            return None;
        }
        let at = state.position()?;
        let finished = match kind {
            CommitKind::Stored => self.committable_by_store(of, at)?,
            CommitKind::ByHand | CommitKind::Automatic => {
                self.progress.committable(of, at, kind)?
            }
        };
        match self.bounds.stop(of) {
            StopAt::Unknown => None,
            // A group that is past the stop already stays there.
            StopAt::Offset(stop) if finished.offset > stop => {
                (state.committed() < Some(stop)).then_some(Position::at(stop))
            }
            StopAt::Offset(_) | StopAt::Never => Some(finished),
        }
    }

    fn entry(&self, of: Ownership, kind: CommitKind) -> Option<Entry> {
        let position = self.committable(of, kind)?;
        // A stored offset may carry metadata.
        let stored = self.progress.stored(of).filter(|stored| position == (*stored).into());
        let mut offset = stored.cloned().unwrap_or(position.into());
        if offset.metadata.is_empty() || ack_list::is_list(&offset.metadata) {
            offset.metadata = self.ack_list(of, position.offset);
        }
        Some(Entry { offset, topic_id: self.subscriptions[of].topic_id(), owner: Some(of) })
    }

    fn ack_list(&self, of: Ownership, offset: i64) -> String {
        self.progress.ack_list(of, anchor(offset, self.subscriptions[of].topic_id()))
    }

    pub(super) fn offsets_to_commit(
        &self,
        kind: CommitKind,
        is_due: impl Fn(Ownership) -> bool,
    ) -> Offsets {
        let due = self.subscriptions.assigned().filter(|(_, of)| is_due(*of));
        let entries =
            due.filter_map(|(partition, of)| Some((partition.clone(), self.entry(of, kind)?)));
        Offsets { entries: entries.collect(), ..Offsets::default() }
    }

    pub(super) fn enqueue(&mut self, offsets: Offsets, deadline: Instant) -> CommitId {
        for (partition, entry) in offsets.entries.iter().filter(|(_, entry)| entry.owner.is_some())
        {
            self.checkpoints.note_commit(partition, entry.offset.offset);
        }
        offsets.awaited.keys().for_each(|partition| self.checkpoints.outdate(partition));
        self.effects.wake([Waiter::Committer]);
        let is_by_member = self.membership.is_subscribed();
        self.commits.enqueue(offsets, Terms { is_by_member, deadline })
    }
}

/// A seek counts at once, so a commit must wait if the offset or the stop is still being looked up.
impl State {
    pub(super) fn await_seeks(&self, offsets: &mut Offsets, kind: CommitKind) {
        for (partition, of) in self.subscriptions.assigned() {
            let state = &self.subscriptions[of];
            let counts = |at| self.progress.committable(of, at, kind).is_some();
            if state.position_state().is_awaiting_seek()
                || (self.is_finding_stop(of) && state.position().is_some_and(counts))
            {
                offsets.awaited.insert(partition.clone(), of);
            }
        }
        offsets.awaits_discovery = self.discovery.has_pending_seek();
    }

    /// A stop that cannot be found is an error from polls, and its partition is left out of commits.
    fn is_finding_stop(&self, of: Ownership) -> bool {
        self.bounds.stop(of) == StopAt::Unknown && self.bounds.health().fault().is_none()
    }

    /// Called when the partition has changed, and so before any record after the seek is handed out.
    pub(super) fn commit_awaited_seek(&mut self, of: Ownership) {
        if self.commits.is_waiting_for_seeks() && !self.is_finding_stop(of) {
            let entry = self.entry(of, CommitKind::ByHand);
            self.commits.seek_ended(self.subscriptions[of].partition(), of, Ok(entry.as_ref()));
            self.effects.wake([Waiter::Committer]);
        }
    }

    pub(super) fn fail_awaited_seek(
        &mut self,
        partition: &TopicPartition,
        of: Ownership,
        cause: impl FnOnce() -> Error,
    ) {
        if self.commits.is_waiting_for_seeks() {
            self.commits.seek_ended(partition, of, Err(&cause()));
            self.effects.wake([Waiter::Committer]);
        }
    }

    pub(super) fn fail_awaited_discovery(&mut self, cause: &Error) {
        if self.commits.is_waiting_for_seeks() {
            self.commits.discovery_ended(Some(cause));
            self.effects.wake([Waiter::Committer]);
        }
    }

    /// Ends the wait for sought partitions that were not known yet, if they now are or cannot be.
    pub(super) fn release_commits_from_discovery(&mut self, failure: Option<&Error>) {
        if self.commits.is_waiting_for_seeks() {
            let is_pending = self.discovery.has_pending_seek();
            if !is_pending || failure.is_some() {
                self.commits.discovery_ended(failure.filter(|_| is_pending));
                self.effects.wake([Waiter::Committer]);
            }
        }
    }
}

pub(super) fn anchor(offset: i64, topic_id: Option<TopicId>) -> Anchor {
    Anchor { offset, topic_id: topic_id.map_or(0, TopicId::get) }
}

pub(super) fn overtaken_seek(by: &str) -> Error {
    Error::usage(format!("cannot commit: {by} came before the offset of the seek was known"))
        .with_advice("await the commit first")
}

pub(super) fn not_owner() -> Error {
    Error::new(ErrorKind::NotOwner, "cannot commit: this member does not own the partition")
}

pub(super) fn topic_recreated() -> Error {
    let message = "cannot commit: the offset is of a topic that was deleted and created again";
    Error::new(ErrorKind::TopicRecreated, message)
}
