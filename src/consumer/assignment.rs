//! Manual assignment: by partition, by topic or by pattern.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::discovery::WantedPattern;
use super::pattern::Pattern;
use super::state::State;
use super::{Consumer, SubscriptionType};
use crate::cluster::Topics;
use crate::partition::check_topic_name;
use crate::{Result, TopicPartition};

impl Consumer {
    /// Reads exactly these partitions from now on, with no group membership.
    ///
    /// Those that stay keep their position and pause. New ones begin at the consumer's
    /// [`Start`](crate::Start). With auto-commit, what was processed of those that go is committed.
    /// No partitions at all is [`unsubscribe`](Self::unsubscribe).
    pub fn assign(&self, partitions: impl IntoIterator<Item: Into<TopicPartition>>) -> Result<()> {
        let partitions: BTreeSet<_> = TopicPartition::all_checked(partitions)?;
        let topics: Topics = partitions.iter().map(|partition| partition.topic.clone()).collect();
        let add = |state: &mut State| {
            state.discovery.clear();
            for partition in &partitions {
                // One name for all of a topic's partitions makes comparing them cheap.
                let topic = topics.get(&partition.topic).unwrap_or(&partition.topic);
                let partition = TopicPartition::shared(topic.clone(), partition.partition);
                state.add_partition(&partition, None, &self.shared.config);
            }
        };
        self.reassign(Some(topics.clone()), |partition| partitions.contains(partition), add)
    }

    /// Like [`assign`](Self::assign), for every partition of these topics.
    ///
    /// The partitions are looked up in the background, and come as
    /// [`Event::Assigned`](crate::Event::Assigned). Any that are added later are read from their
    /// first record, unless the read has a [stop](crate::ConsumerBuilder::stop).
    pub fn assign_topics(&self, topics: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        let topics = checked_topics(topics)?;
        let add = |state: &mut State| {
            state.discovery.pattern = None;
            state.discovery.topics.retain(|topic, _| topics.contains(topic));
            topics.iter().for_each(|topic| state.want_topic(topic, &self.shared.config));
        };
        self.reassign(Some(topics.clone()), |partition| topics.contains(&partition.topic), add)
    }

    /// Like [`assign_topics`](Self::assign_topics), for every topic whose whole name matches a
    /// regular expression, now or later. A topic that is deleted is dropped, with a warning.
    ///
    /// It matches as [`subscribe_pattern`](Self::subscribe_pattern) does.
    pub fn assign_pattern(&self, pattern: impl AsRef<str>) -> Result<()> {
        let (pattern, config) = (Pattern::new(pattern.as_ref())?, &self.shared.config);
        let add = |state: &mut State| {
            state.discovery.topics.retain(|topic, _| pattern.matches(topic));
            state.discovery.pattern = Some(WantedPattern::new(pattern.clone()));
            let restored = config.restored.iter().flat_map(|checkpoint| checkpoint.topics());
            restored
                .filter(|t| pattern.matches(t))
                .for_each(|topic| state.want_topic(topic, config));
        };
        self.reassign(None, |partition| pattern.matches(partition.topic()), add)
    }

    /// Gives up all partitions at once, and commits nothing new. A group member leaves in the
    /// background, after the commits that are queued.
    pub fn unsubscribe(&self) {
        self.shared.update(|state| {
            state.subscriptions.unsubscribe();
            let last_commits = self.shared.mark_commit_queue(state);
            state.membership.unsubscribe(last_commits);
            state.discovery.clear();
            state.bounds.forget_group();
            state.inbox.forget_assignment(&state.subscriptions);
            self.shared.interest.set(Topics::new());
        });
    }

    /// The assigned partitions, in order.
    pub fn assignment(&self) -> Vec<TopicPartition> {
        self.shared.lock().subscriptions.assigned().cloned().collect()
    }

    /// `topics` is `None` if any topic may matter.
    fn reassign(
        &self,
        topics: Option<Topics>,
        stays: impl Fn(&TopicPartition) -> bool,
        add: impl FnOnce(&mut State),
    ) -> Result<()> {
        if topics.as_ref().is_some_and(Topics::is_empty) {
            self.unsubscribe();
            return Ok(());
        }
        self.shared.update(|state| {
            state.subscriptions.set_type(SubscriptionType::Manual)?;
            let leaving: BTreeSet<_> =
                state.subscriptions.assigned().filter(|p| !stays(p)).cloned().collect();
            state.auto_commit(&self.shared, |partition| leaving.contains(partition));
            state.subscriptions.remove(&leaving);
            add(state);
            state.inbox.forget_assignment(&state.subscriptions);
            self.shared.interest.set_or_all(topics);
            Ok(())
        })
    }
}

pub(super) fn checked_topics(topics: impl IntoIterator<Item: AsRef<str>>) -> Result<Topics> {
    let checked = |name: &str| check_topic_name(name).map(|()| Arc::from(name));
    topics.into_iter().map(|name| checked(name.as_ref())).collect()
}
