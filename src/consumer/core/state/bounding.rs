//! Finding the stops of a bounded read, and its end.

use std::collections::BTreeMap;
use std::time::Instant;

use gracchus_protocol::TopicId;

use super::State;
use crate::consumer::core::inbox::Subject;
use crate::consumer::core::membership::{Partitions, Subscription};
use crate::consumer::core::ownership::Ownership;
use crate::{Result, TopicPartition};

/// Partitions whose stops are to be looked up.
pub struct StopSearch {
    pub partitions: Partitions,
    recreations: u64,
}

impl State {
    /// Whether this is a member that has yet to see its group finish.
    pub fn follows_group(&self) -> bool {
        self.membership.is_subscribed() && !self.bounds.group_has_finished()
    }

    /// A partition that has no leader reports that by itself, and is looked up when it has one.
    pub fn stops_to_find(&self) -> Option<StopSearch> {
        let own =
            self.subscriptions.assigned().filter(|(_, of)| self.routing[*of].leader().is_some());
        let all = own.map(|(p, _)| p).chain(self.bounds.group_partitions().into_iter().flatten());
        let partitions: Partitions = all.filter(|p| self.bounds.needs_lookup(p)).cloned().collect();
        let recreations = self.bounds.recreations();
        (!partitions.is_empty()).then_some(StopSearch { partitions, recreations })
    }

    pub fn pin_stops(&mut self, search: &StopSearch, found: BTreeMap<TopicPartition, i64>) {
        if search.recreations != self.bounds.recreations() {
            return;
        }
        for (partition, stop) in found {
            self.bounds.pin(partition.clone(), stop);
            if let Some(ownership) = self.subscriptions.find(&partition) {
                self.follow_stop(ownership);
            }
        }
    }

    /// The subscription, if the partitions that it covers have yet to be listed.
    pub fn subscription_to_list(&self) -> Option<Subscription> {
        self.subscription().filter(|_| self.bounds.group_partitions().is_none())
    }

    pub fn set_group_partitions(&mut self, of: &Subscription, partitions: Partitions) {
        if self.membership.subscription() == Some(of) {
            self.bounds.set_group_partitions(partitions);
        }
    }

    /// Commits the partitions that have reached their stop, since other members wait for that. With
    /// auto-commit off, this only passes a tail in which the application was given no record.
    pub fn commit_finished(&mut self, now: Instant) {
        let is_due = |state: &Self, of: Ownership| {
            let assigned = &state.subscriptions[of];
            state.view().is_at_stop(of)
                && !state.is_committed(of)
                && !state.commits.is_pending(assigned.partition())
                && (state.auto_commits()
                    || state.progress.delivered_until(of) <= assigned.committed())
        };
        self.commit_in_background(is_due, now);
    }

    /// The other members' partitions, once our own have all finished.
    pub fn partitions_of_others(&self) -> Option<Partitions> {
        let all = self.bounds.group_partitions().filter(|_| self.has_finished_own())?;
        Some(all.iter().filter(|p| self.subscriptions.find(p).is_none()).cloned().collect())
    }

    /// Takes the group's offsets for those partitions.
    pub fn note_offsets_of_others(&mut self, committed: &BTreeMap<TopicPartition, i64>) {
        let is_finished = |partition| match self.subscriptions.find(partition) {
            Some(ownership) => self.view().is_at_stop(ownership),
            None => {
                let known = committed.get(partition).zip(self.bounds.stop_of(partition));
                known.is_some_and(|(committed, stop)| *committed >= stop)
            }
        };
        let has_finished =
            self.bounds.group_partitions().is_some_and(|all| all.iter().all(is_finished));
        self.bounds.set_group_has_finished(has_finished);
        self.readers.wake_main(&mut self.effects);
    }

    /// Takes the outcome of one round of the above. It gives the time of the next try if that failed.
    pub fn bounds_round_ended(&mut self, outcome: Result<()>, now: Instant) -> Option<Instant> {
        if outcome.is_err() || self.bounds.health().has_failed() {
            self.wake_for_partitions();
        }
        let health = self.bounds.health_mut();
        match outcome.map_err(|error| health.fail(error, now, &mut self.retries)) {
            Ok(()) => health.clear(),
            Err(Some(fault)) => {
                self.inbox.raise(Subject::Consumer, fault);
                // Commits that wait for a stop need not wait any longer.
                self.ownerships().into_iter().for_each(|of| self.catch_up_with(of));
            }
            Err(None) => {}
        }
        self.bounds.health().waits_until(now)
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.bounds.is_bounded()
            && self.discovery.is_complete()
            && !self.follows_group()
            && self.has_finished_own()
    }

    /// The metadata has shown this id for the partition's topic.
    pub(super) fn follow_stops(&mut self, of: Ownership, id: Option<TopicId>) {
        let topic = &self.subscriptions[of].partition().topic;
        if id.is_some_and(|id| self.bounds.note_topic_id(topic, id)) {
            self.ownerships().into_iter().for_each(|ownership| self.follow_stop(ownership));
        }
    }

    fn follow_stop(&mut self, ownership: Ownership) {
        self.bounds.follow(self.subscriptions[ownership].partition(), ownership);
        self.catch_up_with(ownership);
    }

    fn has_finished_own(&self) -> bool {
        self.subscriptions.assigned().all(|(_, of)| self.view().is_at_stop(of))
    }
}
