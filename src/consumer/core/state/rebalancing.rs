//! Taking partitions on and giving them up, whichever group protocol asks for it.

use std::time::Instant;

use super::{Stage, State};
use crate::consumer::core::event::Event;
use crate::consumer::core::membership::{
    AssignedTopics, Partitions, Revocation, RevocationStep, Transactions,
};
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::start;

impl State {
    /// What the group has given the member and not taken back.
    pub fn owned(&self) -> Partitions {
        self.membership.owned().cloned().collect()
    }

    /// In a KIP-848 group, this comes before [`State::take_on`].
    pub fn set_assigned_topics(&mut self, topics: AssignedTopics) {
        self.membership.set_assigned_topics(topics);
    }

    /// Adds the partitions of the group's assignment that the member does not own yet.
    pub fn take_on(&mut self, assignment: &Partitions, is_new_rebalance: bool) {
        if !self.membership.takes_part() {
            return;
        }
        self.metrics.rebalances += u64::from(is_new_rebalance);
        let added = Vec::from_iter(assignment - &self.owned());
        for partition in &added {
            let ownership = self.add_partition(partition.clone(), start::COMMITTED, None);
            self.membership.take_on(partition.clone(), ownership);
            self.checkpoints.outdate(partition);
        }
        self.withhold_unsubscribed();
        if !added.is_empty() || (is_new_rebalance && self.config.membership.coordinates_only) {
            tracing::info!(partitions = ?added, "assigned");
            self.inbox.announce(Event::Assigned(added));
            let topics =
                self.subscriptions.assigned().map(|(partition, _)| partition.topic.clone());
            self.keep_metadata_of(Some(topics.collect()));
        }
    }

    /// Tells whether one has begun. [`State::advance_revocation`] must be called until it is done.
    pub fn begin_revocation(&mut self, partitions: Partitions, now: Instant) -> bool {
        if partitions.is_empty() || !self.membership.takes_part() {
            return false;
        }
        tracing::info!(?partitions, "revoking");
        self.stop_delivering(&partitions);
        let known = self.inbox.retract_assigned(&partitions);
        let revocation = if self.readers.is_streamed() {
            Revocation::of_streamed(partitions, &self.config, now)
        } else {
            let is_announced = !known.is_empty();
            if is_announced {
                self.inbox.announce(Event::Revoking(known));
            }
            // A transaction holds offsets even of partitions that the application has not heard of.
            let needs_poll = is_announced || self.membership.transactions != Transactions::Unused;
            let mut revocation = Revocation::of_polled(partitions, needs_poll, &self.config, now);
            if !is_announced {
                revocation.note_event_seen();
            }
            revocation
        };
        self.membership.begin_revocation(revocation);
        true
    }

    /// Takes a revocation as far as it can go. It gives the time by which to call again, or `None`
    /// once no partition is on its way out.
    pub fn advance_revocation(&mut self, now: Instant) -> Option<Instant> {
        loop {
            let partitions = self.membership.revocation()?.partitions();
            let has_records = self.find_all(partitions).any(|of| self.progress.in_flight(of) > 0);
            let has_commits = partitions.iter().any(|partition| self.commits.is_pending(partition));
            let revocation = self.membership.revocation_mut()?;
            match revocation.advance(has_records, has_commits, self.stage != Stage::Open, now) {
                RevocationStep::WaitUntil(deadline) => return Some(deadline),
                RevocationStep::Commit => {
                    let partitions = revocation.partitions().clone();
                    self.decide_last_commit(&partitions, now);
                }
                RevocationStep::Release { was_in_time } => {
                    let released = self.membership.end_revocation();
                    released.iter().for_each(|partition| self.remove_partition(partition));
                    if was_in_time {
                        self.report_revoked(&released);
                    } else {
                        self.announce_lost(
                            &released,
                            "the application did not finish them in time",
                        );
                    }
                }
            }
        }
    }

    /// Others may own our partitions already, so nothing more is delivered or committed.
    pub(super) fn lose_all(&mut self, reason: &str) {
        let lost = self.membership.lose_all();
        lost.iter().for_each(|partition| self.remove_partition(partition));
        self.announce_lost(&lost, reason);
    }

    pub(super) fn stop_delivering(&mut self, partitions: &Partitions) {
        for ownership in Vec::from_iter(self.find_all(partitions)) {
            self.subscriptions.mark_pending_revocation(ownership);
            self.progress.revoke(ownership);
        }
    }

    /// An acknowledgement that comes after this would not be committed, and so is refused.
    pub(super) fn decide_last_commit(&mut self, partitions: &Partitions, now: Instant) {
        Vec::from_iter(self.find_all(partitions)).into_iter().for_each(|of| self.progress.seal(of));
        self.auto_commit_partitions(partitions, now);
    }

    /// A topic that the application has dropped stops delivering before the group has reacted.
    pub(super) fn withhold_unsubscribed(&mut self) {
        for ownership in self.ownerships() {
            let state = &self.subscriptions[ownership];
            let subscription = self.membership.subscription();
            let is_unsubscribed =
                !subscription.is_some_and(|s| s.covers(state.partition().topic()));
            if is_unsubscribed != state.is_unsubscribed() {
                self.subscriptions.set_unsubscribed(ownership, is_unsubscribed);
                self.routing.forget_outage(ownership);
            }
        }
    }

    fn announce_lost(&mut self, partitions: &Partitions, reason: &str) {
        self.report_lost(partitions);
        if !partitions.is_empty() {
            self.membership.transactions.note_loss();
        }
        self.inbox.retract_revoking();
        let known = self.inbox.retract_assigned(partitions);
        if !known.is_empty() {
            tracing::warn!(partitions = ?known, "lost partitions: {reason}");
            self.inbox.announce(Event::Lost(known));
        }
    }

    fn find_all(&self, partitions: &Partitions) -> impl Iterator<Item = Ownership> {
        partitions.iter().filter_map(|partition| self.subscriptions.find(partition))
    }
}
