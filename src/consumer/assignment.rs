//! Manual assignment, by partition or by topic.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use super::inbox::Subject;
use super::state::{Shared, State};
use super::subscription_state::{Health, Phase};
use super::{Consumer, Event, SubscriptionType};
use crate::cluster::{Metadata, Topics};
use crate::partition::check_topic_name;
use crate::{Error, Result, TopicPartition};

/// The topics that are assigned whole.
pub(super) type WantedTopics = BTreeMap<Arc<str>, WantedTopic>;

#[derive(Default)]
pub(super) struct WantedTopic {
    /// Whether its partitions have been looked up. Those found after that are new.
    pub resolved: bool,
    /// A seek of all partitions that came before they were known.
    pub start: Option<Phase>,
    pub health: Health,
}

impl Consumer {
    /// Reads exactly these partitions from now on, with no group membership.
    ///
    /// Those that stay keep their position and pause. New ones begin at the consumer's
    /// [`Start`](crate::Start). With auto-commit, what was processed of those that go is committed.
    /// No partitions at all is [`unsubscribe`](Self::unsubscribe).
    pub fn assign(&self, partitions: impl IntoIterator<Item: Into<TopicPartition>>) -> Result<()> {
        let partitions: BTreeSet<_> = TopicPartition::all_checked(partitions)?;
        let topics: Topics = partitions.iter().map(|partition| partition.topic.clone()).collect();
        self.reassign(
            topics,
            |partition| partitions.contains(partition),
            |state, topics| {
                state.wanted_topics.clear();
                for partition in &partitions {
                    // One name for all of a topic's partitions makes comparing them cheap.
                    let topic = topics.get(&partition.topic).unwrap_or(&partition.topic);
                    let start = self.shared.config.start.phase_of(partition);
                    state
                        .subscriptions
                        .add(TopicPartition::new(topic.clone(), partition.partition), start);
                }
            },
        )
    }

    /// Like [`assign`](Self::assign), for every partition of these topics.
    ///
    /// The partitions are looked up in the background, and come as [`Event::Assigned`]. Any that
    /// are added later are read from their first record.
    pub fn assign_topics(&self, topics: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        let topics = checked_topics(topics)?;
        let stays = |partition: &TopicPartition| topics.contains(&partition.topic);
        self.reassign(topics.clone(), stays, |state, topics| {
            state.wanted_topics.retain(|topic, _| topics.contains(topic));
            for topic in topics {
                state.wanted_topics.entry(topic.clone()).or_default();
            }
        })
    }

    /// Gives up all partitions at once, and commits nothing new. A group member leaves in the
    /// background, after the commits that are queued.
    pub fn unsubscribe(&self) {
        self.shared.update(|state| {
            state.subscriptions.unsubscribe();
            let last_commits = self.shared.mark_commit_queue(state);
            state.membership.unsubscribe(last_commits);
            state.wanted_topics.clear();
            state.inbox.forget_assignment(&state.subscriptions);
            self.shared.interest.set(Topics::new());
        });
    }

    /// The assigned partitions, in order.
    pub fn assignment(&self) -> Vec<TopicPartition> {
        self.shared.lock().subscriptions.assigned().cloned().collect()
    }

    fn reassign(
        &self,
        topics: Topics,
        stays: impl Fn(&TopicPartition) -> bool,
        add: impl FnOnce(&mut State, &Topics),
    ) -> Result<()> {
        if topics.is_empty() {
            self.unsubscribe();
            return Ok(());
        }
        self.shared.update(|state| {
            state.subscriptions.set_type(SubscriptionType::Manual)?;
            let leaving: BTreeSet<_> =
                state.subscriptions.assigned().filter(|p| !stays(p)).cloned().collect();
            state.auto_commit(&self.shared, |partition| leaving.contains(partition));
            state.subscriptions.remove(&leaving);
            add(state, &topics);
            state.inbox.forget_assignment(&state.subscriptions);
            self.shared.interest.set(topics);
            Ok(())
        })
    }
}

pub(super) fn checked_topics(topics: impl IntoIterator<Item: AsRef<str>>) -> Result<Topics> {
    let checked = |name: &str| check_topic_name(name).map(|()| Arc::from(name));
    topics.into_iter().map(|name| checked(name.as_ref())).collect()
}

impl State {
    /// Assigns a partition of a topic that is yet to be looked up, so that the application can
    /// seek or pause straight after `assign_topics`.
    pub(super) fn anticipate(&mut self, partition: &TopicPartition, shared: &Shared) {
        if let Some((name, topic)) = self.wanted_topics.get_key_value(&partition.topic)
            && !topic.resolved
        {
            let start = topic.start.unwrap_or_else(|| shared.config.start.phase_of(partition));
            self.subscriptions.add(TopicPartition::new(name.clone(), partition.partition), start);
        }
    }

    /// Assigns the partitions of wanted topics. `metadata` is an error while there is none to go
    /// by. Tells whether a topic is missing from it and due for another look.
    pub(super) fn discover(
        &mut self,
        metadata: Result<&Metadata, &Error>,
        shared: &Shared,
        now: Instant,
    ) -> bool {
        let (start, mut found, mut missing) = (&shared.config.start, Vec::new(), false);
        for (name, wanted) in &mut self.wanted_topics {
            match metadata.map_err(Error::clone).and_then(|metadata| metadata.topic(name)) {
                Ok(topic) => {
                    for &number in topic.partitions.keys() {
                        let partition = TopicPartition::new(name.clone(), number);
                        let phase = match wanted.resolved {
                            true => start.phase_of_discovered(),
                            false => wanted.start.unwrap_or_else(|| start.phase_of(&partition)),
                        };
                        if self.subscriptions.add(partition.clone(), phase) || !wanted.resolved {
                            found.push(partition);
                        }
                    }
                    *wanted = WantedTopic { resolved: true, ..WantedTopic::default() };
                    self.inbox.withdraw(&Subject::Topic(name.clone()));
                }
                // Once it has partitions, they speak for it.
                Err(_) if wanted.resolved || wanted.health.waits_until(now).is_some() => {}
                Err(error) => {
                    missing = true;
                    let error = metadata.ok().and_then(|m| m.failure.clone()).unwrap_or(error);
                    if let Some(error) = wanted.health.fail(error, now, &shared.cluster.backoff) {
                        self.inbox.raise(Subject::Topic(name.clone()), error);
                    }
                }
            }
        }
        if !found.is_empty() {
            self.inbox.announce(Event::Assigned(found));
        }
        missing
    }
}
