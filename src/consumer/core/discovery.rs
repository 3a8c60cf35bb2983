//! Finding the partitions of topics that the application has assigned whole, or by a pattern.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::inbox::Subject;
use super::pattern::Pattern;
use super::position::PositionState;
use super::start;
use super::subscription_state::{SubscriptionState, TopicPartitionState};
use crate::cluster::Health;
use crate::cluster::{Metadata, RetrySchedule};
use crate::consumer::config::Config;
use crate::{Error, ErrorKind, TopicPartition};

/// Dropping a topic forgets its positions, so one stale broker's word is not enough.
const DROP_DELETED_TOPIC_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Discovery {
    topics: BTreeMap<Arc<str>, Search>,
    pattern: Option<(Pattern, Search)>,
}

/// The search for one topic's partitions, or for a pattern's topics.
#[derive(Default)]
pub struct Search {
    /// Whether it has been answered once. What is found after that has been added since the start.
    is_resolved: bool,
    /// Takes the place of the start mode, as after a seek of partitions that were not known yet.
    start: Option<PositionState>,
    health: Health,
}

/// What one look at the metadata has brought.
#[derive(Default)]
pub struct Findings {
    /// The partitions to assign and announce, each with its start unless that is the usual one.
    pub partitions: Vec<(TopicPartition, Option<PositionState>)>,
    pub resolved_topics: Vec<Arc<str>>,
    pub errors: Vec<(Subject, Error)>,
    /// Whether a topic is missing, and due to be asked for again.
    pub needs_metadata: bool,
}

impl Search {
    fn resolved() -> Self {
        Self { is_resolved: true, ..Self::default() }
    }

    pub fn start(&self) -> Option<PositionState> {
        self.start
    }

    pub fn health(&self) -> &Health {
        &self.health
    }
}

impl Discovery {
    /// Keeps what is known of the topics that stay, and looks for the pattern's topics if there is one.
    pub fn retarget(&mut self, stays: impl Fn(&str) -> bool, pattern: Option<Pattern>) {
        self.topics.retain(|topic, _| stays(topic));
        self.pattern = pattern.map(|pattern| (pattern, Search::default()));
    }

    pub fn add_topic(&mut self, topic: Arc<str>) {
        self.topics.entry(topic).or_default();
    }

    pub fn seek_all(&mut self, to: PositionState) {
        let pattern = self.pattern.iter_mut().map(|(_, search)| search);
        self.topics.values_mut().chain(pattern).for_each(|search| search.start = Some(to));
    }

    pub fn has_pattern(&self) -> bool {
        self.pattern.is_some()
    }

    pub fn searches(&self) -> impl Iterator<Item = &Search> {
        self.topics.values().chain(self.pattern.iter().map(|(_, search)| search))
    }

    pub fn is_complete(&self) -> bool {
        self.searches().all(|search| search.is_resolved)
    }

    /// Whether the application has sought partitions that have not been found yet.
    pub fn has_pending_seek(&self) -> bool {
        let mut unresolved = self.searches().filter(|search| !search.is_resolved);
        unresolved.any(|search| search.start.is_some_and(PositionState::is_awaiting_seek))
    }

    /// The unanswered search that may bring this topic.
    pub fn pending_search(&self, topic: &str) -> Option<&Search> {
        let by_pattern = self.pattern.as_ref().filter(|(pattern, _)| pattern.matches(topic));
        let search = self.topics.get(topic).or(by_pattern.map(|(_, search)| search));
        search.filter(|search| !search.is_resolved)
    }

    pub fn pending_topics(&self) -> impl Iterator<Item = &Arc<str>> {
        self.topics.iter().filter(|(_, search)| !search.is_resolved).map(|(topic, _)| topic)
    }

    pub fn has_pending_pattern(&self) -> bool {
        self.pattern.as_ref().is_some_and(|(_, search)| !search.is_resolved)
    }

    /// `metadata` is an error while there is none to go by.
    pub fn review(
        &mut self,
        metadata: Result<&Metadata, &Error>,
        subscriptions: &SubscriptionState,
        config: &Config,
        retries: &mut RetrySchedule,
        now: Instant,
    ) -> Findings {
        let mut findings = Findings::default();
        match (metadata, &mut self.pattern) {
            (Ok(metadata), _) => self.match_pattern(metadata, subscriptions, config),
            (Err(error), Some((_, search))) if search.is_due(now) => {
                let error = search.health.fail(error.clone(), now, retries);
                findings.errors.extend(error.map(|error| (Subject::Consumer, error)));
            }
            (Err(_), _) => {}
        }
        for (name, search) in &mut self.topics {
            match metadata.map_err(Error::clone).and_then(|metadata| metadata.topic(name)) {
                Ok(_) if search.is_resolved && !config.reads_later_partitions() => {}
                Ok(topic) => {
                    let is_first = !search.is_resolved;
                    let start = if is_first { search.start } else { Some(start::of_added(config)) };
                    let all = topic.partitions.keys();
                    let found = all
                        .map(|number| TopicPartition::shared(name.clone(), *number))
                        .filter(|p| is_first || subscriptions.find(p).is_none())
                        .filter(|p| config.shard.holds(p));
                    findings.partitions.extend(found.map(|partition| (partition, start)));
                    findings.resolved_topics.extend(is_first.then(|| name.clone()));
                    *search = Search::resolved();
                }
                // Once a topic has partitions, they report its errors.
                Err(_) if !search.is_due(now) => {}
                Err(error) if self.pattern.is_some() && error.kind() == ErrorKind::UnknownTopic => {
                    search.is_resolved = true;
                }
                Err(error) => {
                    findings.needs_metadata = true;
                    let error = metadata.ok().and_then(|m| m.failure.clone()).unwrap_or(error);
                    let Some(error) = search.health.fail(error, now, retries) else { continue };
                    if error.kind() == ErrorKind::UnknownTopic {
                        search.start = search.start.or(start::of_awaited(config));
                    }
                    findings.errors.push((Subject::Topic(name.clone()), error));
                }
            }
        }
        findings
    }

    fn match_pattern(
        &mut self,
        metadata: &Metadata,
        assigned: &SubscriptionState,
        config: &Config,
    ) {
        let Some((pattern, search)) = &mut self.pattern else { return };
        let Search { is_resolved, start, .. } = std::mem::replace(search, Search::resolved());
        if is_resolved && !config.reads_later_partitions() {
            return;
        }
        for topic in pattern.topics(metadata) {
            self.topics.entry(topic).or_insert(Search { is_resolved, start, ..Search::default() });
        }
        // Topics may come and go for as long as a consumer lives, and must not pile up.
        self.topics.retain(|name, search| {
            !search.is_resolved || assigned.has_topic(name) || metadata.topic(name).is_ok()
        });
    }

    /// Whether a partition that was found, rather than named by the application, is sure to be gone.
    pub fn is_gone(
        &self,
        state: &TopicPartitionState,
        health: &Health,
        metadata: &Metadata,
        config: &Config,
        now: Instant,
    ) -> bool {
        let (partition, topic_id) = (state.partition(), state.topic_id());
        let has_long_been = |kind| {
            health.failing_since(kind).is_some_and(|since| now >= since + DROP_DELETED_TOPIC_AFTER)
        };
        // A checkpoint has no topic id for a partition whose start had not been looked up.
        let is_restored_unread = || {
            let restored = config.restored.as_ref();
            state.position().is_none() && restored.is_some_and(|it| it.lists_unread(partition))
        };
        match metadata.topic(&partition.topic) {
            Ok(topic) => {
                self.topics.contains_key(&partition.topic)
                    && !topic.partitions.contains_key(&partition.partition)
                    && match topic_id {
                        Some(old_id) => topic.id != Some(old_id),
                        None => is_restored_unread() && has_long_been(ErrorKind::UnknownPartition),
                    }
            }
            Err(_) => self.has_pattern() && has_long_been(ErrorKind::UnknownTopic),
        }
    }
}

impl Search {
    fn is_due(&self, now: Instant) -> bool {
        !self.is_resolved && self.health.waits_until(now).is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{self, metadata, retries};

    fn review(discovery: &mut Discovery, topics: &[(&str, u128, i32)]) -> Findings {
        let config = Config::default();
        let assigned = SubscriptionState::new(config.reset());
        discovery.review(
            Ok(&metadata(topics)),
            &assigned,
            &config,
            &mut retries(),
            testing::start(),
        )
    }

    #[test]
    fn a_pattern_keeps_nothing_of_topics_that_have_come_and_gone() {
        let mut discovery = Discovery::default();
        discovery.retarget(|_| false, Some(Pattern::new("day-.*").unwrap()));
        for day in 1..=5 {
            review(&mut discovery, &[(&format!("day-{day}"), day, 1), ("other", 99, 1)]);
            assert_eq!(discovery.topics.len(), 1, "day {day}");
        }
    }

    #[test]
    fn only_partitions_that_are_added_later_are_read_from_their_beginning() {
        let mut discovery = Discovery::default();
        discovery.add_topic("t".into());
        assert!(review(&mut discovery, &[]).needs_metadata && !discovery.is_complete());
        assert_eq!(review(&mut discovery, &[("t", 1, 1)]).partitions, [(("t", 0).into(), None)]);
        let (_, start) = review(&mut discovery, &[("t", 1, 2)]).partitions.pop().unwrap();
        assert_eq!(start, Some(start::of_added(&Config::default())));
    }
}
