//! Following the cluster's metadata, and keeping the delivery deadlines.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::State;
use crate::cluster::{Metadata, Topics};
use crate::producer::core::batch::{Age, Settlement};
use crate::producer::core::effects::Waiter;
use crate::producer::core::topic::Topic;
use crate::producer::core::topics::PartitionIndex;
use crate::{Error, ErrorKind, Result};

/// How long a topic that was there may be unknown before its queued records fail.
const DELETED_TOPIC_GRACE: Duration = Duration::from_secs(5);
/// How often metadata is asked for while queued records have nowhere to go.
const LEADERLESS_CHECK: Duration = Duration::from_millis(250);

/// Lookups for the sends that wait for a topic.
impl State {
    /// The topics to look up now, and when to ask again if there are none.
    pub fn due_lookups(&self, now: Instant) -> (Topics, Option<Instant>) {
        self.searches.due(now)
    }

    /// `first_round` is the first refresh of the client's metadata that will have the topics found.
    pub fn accept_lookup(
        &mut self,
        asked: &Topics,
        answer: Result<&Metadata, &Error>,
        first_round: u64,
        now: Instant,
    ) {
        if let Some(error) = answer.err().filter(|error| error.is_fatal()) {
            self.shut_down(error.clone());
        }
        for name in asked {
            let count = answer.map_err(Error::clone).and_then(|metadata| {
                metadata.topic(name)?;
                let index = self.find_or_add_topic(name);
                self.topics[index].ignore_rounds_before(first_round);
                self.follow(index, metadata, now);
                Ok(self.topics[index].partition_count())
            });
            self.searches.answer(name, count, now, &mut self.retries);
        }
        [Waiter::Watchers, Waiter::Review, Waiter::Senders]
            .into_iter()
            .for_each(|it| self.effects.wake(it));
    }

    fn find_or_add_topic(&mut self, name: &Arc<str>) -> usize {
        self.topics.find(name).unwrap_or_else(|| {
            let cursor = self.retries.random_index();
            self.topics.add(Topic::new(name.clone(), &self.config, cursor))
        })
    }
}

/// The review.
impl State {
    /// Takes a new snapshot of the client's metadata.
    pub fn accept_metadata(&mut self, metadata: &Metadata, now: Instant) {
        if let Some(error) = metadata.failure.as_ref().filter(|error| error.is_fatal()) {
            return self.shut_down(error.clone());
        }
        for index in 0..self.topics.len() {
            if self.topics[index].is_in(metadata) {
                self.follow(index, metadata, now);
            }
        }
        self.effects.wake(Waiter::Senders);
    }

    fn follow(&mut self, index: usize, metadata: &Metadata, now: Instant) {
        self.topics[index].follow(metadata, self.transaction.is_some(), now);
        let leaders = self.topics[index].partitions().iter().filter_map(|it| it.leader());
        leaders.for_each(|leader| self.senders.require(leader));
        let mut settlement = Settlement::default();
        self.replace_topic(index, &mut settlement);
        self.apply(settlement);
        self.fail_rest_of_transaction();
    }

    /// Moves on to a topic's next incarnation, if there is one and nothing is in flight.
    pub(super) fn replace_topic(&mut self, topic: usize, settlement: &mut Settlement) {
        let Some(has_written) = self.topics[topic].replace(&self.config, settlement) else {
            return;
        };
        for partition in 0..self.topics[topic].partitions().len() {
            self.topics.recount(PartitionIndex { topic, partition });
        }
        // A commit would say that records are there which have gone with the old topic.
        if let Some(transaction) = self.transaction.as_mut().filter(|_| has_written) {
            transaction.fail(self.topics[topic].recreated());
        }
        [Waiter::Senders, Waiter::Chores, Waiter::Review]
            .into_iter()
            .for_each(|it| self.effects.wake(it));
    }

    /// The brokers that need a sender started.
    pub fn take_new_senders(&mut self) -> Vec<i32> {
        self.senders.take_unstarted()
    }

    /// Fails the batches that are out of time or whose topic is gone, and gives when to review again.
    /// `outage` is why the metadata cannot be refreshed, if it cannot.
    pub fn review(&mut self, outage: Option<&Error>, now: Instant) -> Option<Instant> {
        let mut settlement = Settlement::default();
        // A batch that is just too young at one review is closed at the next, within the precision.
        let closing_interval = self.config.timeout_precision.map(|precision| precision / 2);
        for at in self.busy_partitions() {
            if let Some(interval) = closing_interval {
                self.topics[at].close_if_older(self.config.linger.max(interval), now);
            }
            self.expire(at, outage, now, &mut settlement);
            self.topics.recount(at);
        }
        self.apply(settlement);

        let ages = self.topics.busy().filter_map(|(_, it)| it.oldest()).chain(self.held.oldest());
        let oldest = ages.map(|age| age.created).min();
        self.has_deadline = oldest.is_some();
        let needs_news = self.topics.busy().any(|(at, _)| self.has_nowhere_to_send(at));
        if needs_news && self.next_leader_check.is_none_or(|at| at <= now) {
            self.effects.refresh_metadata();
            self.next_leader_check = Some(now + LEADERLESS_CHECK);
        }
        let deadline = oldest.map(|created| created + self.config.delivery_timeout);
        let leader_check = self.next_leader_check.filter(|_| needs_news);
        let closing = oldest.and(closing_interval).map(|interval| now + interval);
        [deadline, leader_check, closing, self.budget.lapse_turns(now)].into_iter().flatten().min()
    }

    pub(super) fn has_nowhere_to_send(&self, at: PartitionIndex) -> bool {
        self.topics[at].leader().is_none() || self.topics[at.topic].is_being_replaced()
    }

    fn expire(
        &mut self,
        at: PartitionIndex,
        outage: Option<&Error>,
        now: Instant,
        settlement: &mut Settlement,
    ) {
        let missing_since = self.topics[at.topic].missing_since();
        let grace = self.config.unknown_topic_timeout.unwrap_or(DELETED_TOPIC_GRACE);
        let is_deleted = missing_since.is_some_and(|since| now >= since + grace);
        let (partition, limit) = (&mut self.topics[at], self.config.delivery_timeout);
        let cause = partition.last_error().or(self.chore_health.last_error()).or(outage).cloned();
        let lockout = outage.filter(|error| error.is_lockout() && partition.leader().is_none());
        let is_overdue = |age: Age| now >= age.created + limit;
        if let Some(error) = cause.as_ref().filter(|_| is_deleted).or(lockout) {
            partition.fail_oldest(|_| true, error, settlement);
        } else if partition.oldest().is_some_and(is_overdue) {
            let summary = format!("not confirmed within the delivery timeout of {limit:?}");
            let error = match cause {
                Some(cause) => cause.escalate(ErrorKind::Timeout, summary),
                None => Error::new(ErrorKind::Timeout, summary),
            };
            partition.fail_oldest(is_overdue, &error, settlement);
        }
    }
}
