//! Finding the partitions of topics that are assigned whole, and where each one starts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Event;
use super::builder::Config;
use super::inbox::Subject;
use super::pattern::Pattern;
use super::state::{Shared, State};
use super::subscription_state::{Health, Phase, ResetTarget};
use crate::cluster::Metadata;
use crate::{Error, ErrorKind, Result, TopicPartition};

/// Dropping a topic forgets its positions, so one stale broker's word is not enough.
const DROP_DELETED_TOPIC_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Discovery {
    pub topics: BTreeMap<Arc<str>, WantedTopic>,
    pub pattern: Option<WantedPattern>,
}

#[derive(Default)]
pub(super) struct WantedTopic {
    /// Whether its partitions have been looked up. Those found after that are new.
    pub resolved: bool,
    /// Stands in for the start mode: a seek of all partitions that came before they were known.
    pub start: Option<Phase>,
    pub health: Health,
}

pub(super) struct WantedPattern {
    pattern: Pattern,
    /// The same for the pattern as a whole.
    pub lookup: WantedTopic,
}

impl WantedPattern {
    pub fn new(pattern: Pattern) -> Self {
        Self { pattern, lookup: WantedTopic::default() }
    }
}

impl Discovery {
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn lookups(&self) -> impl Iterator<Item = &WantedTopic> {
        self.topics.values().chain(self.pattern.iter().map(|pattern| &pattern.lookup))
    }

    pub fn is_complete(&self) -> bool {
        self.lookups().all(|lookup| lookup.resolved)
    }

    /// The first lookup that is still under way and may bring this topic.
    pub fn pending(&self, topic: &str) -> Option<&WantedTopic> {
        let by_pattern = self.pattern.as_ref().filter(|wanted| wanted.pattern.matches(topic));
        let lookup = self.topics.get(topic).or(by_pattern.map(|wanted| &wanted.lookup));
        lookup.filter(|lookup| !lookup.resolved)
    }

    pub fn start_pending_at(&mut self, start: Phase) {
        let pattern = self.pattern.iter_mut().map(|pattern| &mut pattern.lookup);
        self.topics.values_mut().chain(pattern).for_each(|lookup| lookup.start = Some(start));
    }
}

impl State {
    /// Assigns a partition if it is this shard's and is not assigned yet, and tells whether it did.
    /// It starts at `start`, or else from the restored checkpoint, or else by the start mode.
    pub(super) fn add_partition(
        &mut self,
        partition: &TopicPartition,
        start: Option<Phase>,
        config: &Config,
    ) -> bool {
        if self.subscriptions.get(partition).is_ok() || !config.shard.holds(partition) {
            return false;
        }
        let (restored, topic_id) =
            config.restored.as_ref().and_then(|c| c.start_of(partition)).unzip();
        let phase = start.or(restored).unwrap_or_else(|| config.start.phase_of(partition));
        self.subscriptions.add(partition.clone(), phase);
        if let Ok(state) = self.subscriptions.get_mut(partition) {
            state.expect_topic(topic_id.flatten().filter(|_| start.is_none()));
            state.set_stop(self.bounds.stop_of(partition));
        }
        true
    }

    /// Its restored partitions are assigned at once, so that no checkpoint can miss them.
    pub(super) fn want_topic(&mut self, topic: &Arc<str>, config: &Config) {
        self.discovery.topics.entry(topic.clone()).or_default();
        for number in config.restored.iter().flat_map(|checkpoint| checkpoint.partitions_of(topic))
        {
            self.add_partition(&TopicPartition::shared(topic.clone(), number), None, config);
        }
    }

    /// Assigns a partition of a topic that is yet to be looked up, so that the application can
    /// seek or pause straight after `assign_topics`.
    pub(super) fn anticipate(&mut self, partition: &TopicPartition, config: &Config) {
        if let Some(start) = self.discovery.pending(partition.topic()).map(|lookup| lookup.start) {
            self.add_partition(partition, start, config);
        }
    }

    /// Assigns the partitions of wanted topics. `metadata` is an error while there is none to go
    /// by. Tells whether something is missing from it and due for another look.
    pub(super) fn discover(
        &mut self,
        metadata: Result<&Metadata, &Error>,
        shared: &Shared,
        now: Instant,
    ) -> bool {
        let config = &shared.config;
        self.match_pattern(metadata, shared, now);
        let (mut found, mut missing) = (Vec::new(), false);
        let mut topics = std::mem::take(&mut self.discovery.topics);
        for (name, wanted) in &mut topics {
            match metadata.map_err(Error::clone).and_then(|metadata| metadata.topic(name)) {
                // A bounded read is of what there was when it began.
                Ok(_) if wanted.resolved && config.stop.is_some() => {}
                Ok(topic) => {
                    let start = if wanted.resolved {
                        Some(config.phase_of_discovered())
                    } else {
                        wanted.start
                    };
                    for &number in topic.partitions.keys() {
                        let partition = TopicPartition::shared(name.clone(), number);
                        let added = self.add_partition(&partition, start, config);
                        if added || (!wanted.resolved && config.shard.holds(&partition)) {
                            found.push(partition);
                        }
                    }
                    *wanted = WantedTopic { resolved: true, ..WantedTopic::default() };
                    self.inbox.withdraw(&Subject::Topic(name.clone()));
                }
                // Once it has partitions, they speak for it.
                Err(_) if wanted.resolved || wanted.health.waits_until(now).is_some() => {}
                Err(error)
                    if self.discovery.pattern.is_some()
                        && error.kind() == ErrorKind::UnknownTopic =>
                {
                    wanted.resolved = true;
                }
                Err(error) => {
                    missing = true;
                    let error = metadata.ok().and_then(|m| m.failure.clone()).unwrap_or(error);
                    if let Some(error) = wanted.health.fail(error, now, &shared.cluster.backoff) {
                        if error.kind() == ErrorKind::UnknownTopic {
                            wanted.start = wanted.start.or(config.phase_of_awaited());
                        }
                        self.inbox.raise(Subject::Topic(name.clone()), error);
                    }
                }
            }
        }
        self.discovery.topics = topics;
        if !found.is_empty() {
            self.inbox.announce(Event::Assigned(found));
        }
        missing
    }

    fn match_pattern(
        &mut self,
        metadata: Result<&Metadata, &Error>,
        shared: &Shared,
        now: Instant,
    ) {
        let Some(WantedPattern { pattern, lookup }) = &mut self.discovery.pattern else { return };
        match metadata {
            Ok(_) if lookup.resolved && shared.config.stop.is_some() => {}
            Ok(metadata) => {
                for topic in pattern.topics(metadata) {
                    let (resolved, start) = (lookup.resolved, lookup.start);
                    let wanted = WantedTopic { resolved, start, ..WantedTopic::default() };
                    self.discovery.topics.entry(topic).or_insert(wanted);
                }
                *lookup = WantedTopic { resolved: true, ..WantedTopic::default() };
                // Topics may come and go for as long as a consumer lives.
                self.discovery.topics.retain(|name, wanted| {
                    !wanted.resolved
                        || self.subscriptions.has_topic(name)
                        || metadata.topic(name).is_ok()
                });
            }
            Err(error) if !lookup.resolved && lookup.health.waits_until(now).is_none() => {
                if let Some(error) = lookup.health.fail(error.clone(), now, &shared.cluster.backoff)
                {
                    self.inbox.raise(Subject::Consumer, error);
                }
            }
            Err(_) => {}
        }
    }

    /// Drops a partition that was found rather than named, once it is sure to be gone.
    pub(super) fn forget_if_gone(
        &mut self,
        partition: &TopicPartition,
        metadata: &Metadata,
        now: Instant,
    ) -> bool {
        let Ok(state) = self.subscriptions.get(partition) else { return false };
        let gone = match metadata.topic(&partition.topic) {
            Ok(topic) => {
                self.discovery.topics.contains_key(&partition.topic)
                    && !topic.partitions.contains_key(&partition.partition)
                    && state.topic_id().is_some_and(|old_id| topic.id != Some(old_id))
            }
            Err(_) => {
                let since = state.health.failing_since(ErrorKind::UnknownTopic);
                self.discovery.pattern.is_some()
                    && since.is_some_and(|t| now >= t + DROP_DELETED_TOPIC_AFTER)
            }
        };
        if gone {
            tracing::warn!(%partition, "the partition no longer exists, and is dropped");
            self.subscriptions.remove(&BTreeSet::from([partition.clone()]));
        }
        gone
    }
}

impl Config {
    /// A topic that is reported missing was empty at the start, so that was its end.
    fn phase_of_awaited(&self) -> Option<Phase> {
        let may_skip = matches!(self.start, super::Start::Latest | super::Start::Committed);
        let resets = self.reset().target().is_some();
        (may_skip && resets).then(|| self.phase_of_discovered())
    }

    /// All of a partition that appears later was written after the start, so all of it is read.
    fn phase_of_discovered(&self) -> Phase {
        if self.start == super::Start::Committed && self.restored.is_none() {
            return Phase::Initializing { fallback: Some(ResetTarget::Earliest) };
        }
        Phase::reset_to(ResetTarget::Earliest)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;
    use crate::Client;

    #[tokio::test(start_paused = true)]
    async fn a_pattern_keeps_nothing_of_topics_that_have_come_and_gone() {
        let cluster = gracchus_mock::Cluster::in_memory(1);
        let client = Client::builder(cluster.bootstrap()).connector(cluster.connector());
        let client = client.metadata_max_age(Duration::from_secs(1)).connect().await.unwrap();
        let mut consumer = client.consumer().assign_pattern("day-.*").unwrap();
        for day in 0..5 {
            cluster.create_topic(&format!("day-{day}"), 1);
            while timeout(6 * DROP_DELETED_TOPIC_AFTER, consumer.poll()).await.is_ok() {}
            assert_eq!(consumer.shared.lock().discovery.topics.len(), 1, "day {day}");
            cluster.delete_topic(&format!("day-{day}"));
        }
    }
}
