//! Partitions coming and going, and the assignments that the application makes itself.

use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::TopicId;

use super::State;
use super::committing::overtaken_seek;
use crate::cluster::{Metadata, Topics};
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::event::Event;
use crate::consumer::core::inbox::Subject;
use crate::consumer::core::membership::Partitions;
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::pattern::Pattern;
use crate::consumer::core::position::PositionState;
use crate::consumer::core::start;
use crate::consumer::core::subscription_state::{Incarnation, SubscriptionType};
use crate::{Error, Result, TopicPartition};

impl State {
    pub fn assign(&mut self, partitions: &Partitions, now: Instant) -> Result<()> {
        let topics: Topics = partitions.iter().map(|partition| partition.topic.clone()).collect();
        self.begin_reassignment(|partition| partitions.contains(partition), now)?;
        self.discovery.retarget(|_| false, None);
        for partition in partitions {
            // One name for all of a topic's partitions makes comparing them cheap.
            let topic = topics.get(&partition.topic).unwrap_or(&partition.topic);
            self.add_manually(TopicPartition::shared(topic.clone(), partition.partition), None);
        }
        self.end_reassignment(Some(topics));
        Ok(())
    }

    pub fn assign_topics(&mut self, topics: Topics, now: Instant) -> Result<()> {
        self.begin_reassignment(|partition| topics.contains(&partition.topic), now)?;
        self.discovery.retarget(|topic| topics.contains(topic), None);
        topics.iter().for_each(|topic| self.add_topic(topic));
        self.end_reassignment(Some(topics));
        Ok(())
    }

    pub fn assign_pattern(&mut self, pattern: &Pattern, now: Instant) -> Result<()> {
        self.begin_reassignment(|partition| pattern.matches(partition.topic()), now)?;
        self.discovery.retarget(|topic| pattern.matches(topic), Some(pattern.clone()));
        let restored = self.config.restored.clone();
        let topics = restored.iter().flat_map(|checkpoint| checkpoint.topics());
        topics.filter(|topic| pattern.matches(topic)).for_each(|topic| self.add_topic(topic));
        self.end_reassignment(None);
        Ok(())
    }

    /// Gives up all partitions, and commits nothing new.
    pub fn unsubscribe(&mut self) {
        let assigned = self.subscriptions.assigned().map(|(partition, _)| partition.clone());
        self.remove_unannounced(&assigned.collect());
        let _ = self.subscriptions.set_subscription_type(SubscriptionType::None);
        self.membership.unsubscribe(self.commits.last_id());
        self.discovery.retarget(|_| false, None);
        self.bounds.forget_group();
        self.end_reassignment(Some(Topics::new()));
        self.wake_for_lifecycle();
    }

    fn begin_reassignment(
        &mut self,
        stays: impl Fn(&TopicPartition) -> bool,
        now: Instant,
    ) -> Result<()> {
        self.config.require_reading()?;
        self.subscriptions.set_subscription_type(SubscriptionType::Manual)?;
        let assigned = self.subscriptions.assigned().map(|(partition, _)| partition);
        let leaving: Partitions = assigned.filter(|partition| !stays(partition)).cloned().collect();
        self.auto_commit_partitions(&leaving, now);
        self.remove_unannounced(&leaving);
        Ok(())
    }

    /// `topics` is `None` if any topic may matter.
    fn end_reassignment(&mut self, topics: Option<Topics>) {
        self.inbox.forget_subscription();
        self.inbox.retract_revoking();
        self.keep_metadata_of(topics);
        self.note_discovery();
        self.fail_awaited_discovery(&overtaken_seek("a new assignment"));
    }

    pub(super) fn keep_metadata_of(&mut self, topics: Option<Topics>) {
        self.new_metadata_topics = Some(topics);
        self.wake_for_partitions();
    }

    /// A topic's restored partitions are assigned at once, so that no checkpoint can miss them.
    fn add_topic(&mut self, topic: &Arc<str>) {
        self.discovery.add_topic(topic.clone());
        if let Some(checkpoint) = self.config.restored.clone() {
            checkpoint
                .partitions_of(topic)
                .for_each(|partition| self.add_manually(partition, None));
        }
    }

    /// Assigns a partition of a topic that is yet to be looked up, so that the application can
    /// seek or pause straight after `assign_topics`.
    pub(super) fn anticipate(&mut self, partition: &TopicPartition) {
        if let Some(search) = self.discovery.pending_search(partition.topic()) {
            self.add_manually(partition.clone(), search.start());
        }
    }

    /// Assigns the partitions that `metadata` shows for the wanted topics.
    pub(super) fn discover(&mut self, metadata: Result<&Metadata, &Error>, now: Instant) {
        let Self { discovery, subscriptions, config, retries, .. } = self;
        let findings = discovery.review(metadata, subscriptions, config, retries, now);
        if findings.needs_metadata {
            self.effects.refresh_metadata();
        }
        let found: Vec<_> = findings.partitions.iter().map(|(p, _)| p.clone()).collect();
        findings.partitions.into_iter().for_each(|(found, start)| self.add_manually(found, start));
        if !found.is_empty() {
            self.inbox.announce(Event::Assigned(found));
        }
        for topic in findings.resolved_topics {
            self.inbox.withdraw(&Subject::Topic(topic));
        }
        self.note_discovery();
        self.release_commits_from_discovery(findings.errors.first().map(|(_, error)| error));
        findings.errors.into_iter().for_each(|(subject, error)| self.inbox.raise(subject, error));
    }

    /// Assigns a partition unless it is assigned already or is another shard's. It starts at
    /// `start`, or else where the restored checkpoint or the start mode says.
    fn add_manually(&mut self, partition: TopicPartition, start: Option<PositionState>) {
        if self.subscriptions.find(&partition).is_some() || !self.config.shard.holds(&partition) {
            return;
        }
        let usual = || start::of_assigned(&partition, &self.config);
        let (start, topic_id) = start.map_or_else(usual, |start| (start, None));
        let ownership = self.add_partition(partition.clone(), start, topic_id);
        if start.is_awaiting_seek() {
            self.commits.await_discovered(&partition, ownership);
        }
    }

    /// The one place where an ownership begins. `topic_id` comes with a restored position.
    pub(super) fn add_partition(
        &mut self,
        partition: TopicPartition,
        start: PositionState,
        topic_id: Option<TopicId>,
    ) -> Ownership {
        let token = self.subscriptions.assign(partition.clone(), start);
        let ownership = token.ownership();
        self.routing.add(ownership);
        self.progress.add(token, start.position());
        self.prefetch.add(partition.clone(), token, start.position());
        if let Some(id) = topic_id {
            self.subscriptions.set_incarnation(ownership, Incarnation::Restored(id));
            self.bounds.note_restored_topic_id(&partition.topic, id);
        }
        self.bounds.follow(&partition, ownership);
        self.readers.add(partition, ownership);
        self.begin_event_time(ownership, start.position().is_some());
        ownership
    }

    /// The one place where an ownership ends.
    pub(super) fn remove_partition(&mut self, partition: &TopicPartition) {
        let Some(ownership) = self.subscriptions.unassign(partition) else { return };
        self.routing.remove(ownership);
        self.progress.remove(ownership);
        self.prefetch.remove(ownership);
        self.bounds.remove(ownership);
        self.end_event_time(ownership);
        // The partition may have counted as finished by its position, which goes with it.
        self.bounds.set_group_has_finished(false);
        self.readers.remove(partition, ownership, &mut self.effects);
        self.inbox.withdraw_stale(partition, None);
        self.inbox.retract_caught_up(partition);
        self.commits.end_ownership(ownership);
        self.fail_awaited_seek(partition, ownership, || overtaken_seek("a new assignment"));
        self.effects.wake([Waiter::Committer]);
        self.wake_for_partitions();
    }

    /// For partitions that the application itself gives up, and so need not be told of.
    fn remove_unannounced(&mut self, partitions: &Partitions) {
        self.inbox.retract_assigned(partitions);
        partitions.iter().for_each(|partition| self.remove_partition(partition));
    }
}
