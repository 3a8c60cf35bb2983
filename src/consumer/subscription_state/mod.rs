//! What a consumer is subscribed to, and where it stands in each partition.
//!
//! This is a state machine without I/O, modelled on the Java client's class of the same name.

mod partition;
mod phase;
#[cfg(test)]
mod tests;
mod trouble;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use partition::TopicPartitionState;
pub use phase::FetchState;
pub(super) use phase::{Departure, Phase, Position, Reset, ResetTarget, StopAt, Token};
pub(super) use trouble::{Health, REPEAT_ERRORS_EVERY};

use super::OffsetResetStrategy;
use crate::{Error, Result, TopicPartition};

/// How a consumer gets its partitions. The ways exclude each other until it unsubscribes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum SubscriptionType {
    /// It has none, and has asked for none.
    #[default]
    None,
    /// The application assigns them.
    Manual,
    /// Its group assigns them, from a list of topics.
    Topics,
    /// Its group assigns them, from the topics that the client finds to match a pattern.
    Pattern,
    /// Its group assigns them, from the topics that the broker finds to match a pattern.
    BrokerPattern,
}

/// A consumer's subscription and partitions at one moment. See
/// [`Consumer::state`](crate::Consumer::state).
#[derive(Debug, Clone)]
pub struct SubscriptionState {
    subscription_type: SubscriptionType,
    default_reset: OffsetResetStrategy,
    assignment: BTreeMap<TopicPartition, TopicPartitionState>,
    ownerships_begun: u64,
}

impl SubscriptionState {
    /// How the consumer gets its partitions.
    pub fn subscription_type(&self) -> SubscriptionType {
        self.subscription_type
    }

    /// The state of one partition, if it is assigned.
    pub fn partition(&self, partition: impl Into<TopicPartition>) -> Option<&TopicPartitionState> {
        self.assignment.get(&partition.into())
    }

    /// Every assigned partition, in order.
    pub fn partitions(&self) -> impl Iterator<Item = (&TopicPartition, &TopicPartitionState)> {
        self.assignment.iter()
    }
}

impl SubscriptionState {
    pub(super) fn new(default_reset: OffsetResetStrategy) -> Self {
        Self {
            subscription_type: SubscriptionType::None,
            default_reset,
            assignment: BTreeMap::new(),
            ownerships_begun: 0,
        }
    }

    pub(super) fn set_type(&mut self, wanted: SubscriptionType) -> Result<()> {
        let current = self.subscription_type;
        if current != SubscriptionType::None && current != wanted {
            let message = format!("a subscription of type {current:?} excludes one of {wanted:?}");
            return Err(Error::usage(message).with_advice("unsubscribe first"));
        }
        self.subscription_type = wanted;
        Ok(())
    }

    pub(super) fn unsubscribe(&mut self) {
        self.subscription_type = SubscriptionType::None;
        self.assignment.clear();
    }

    /// Begins an ownership, unless the partition is assigned already: then it keeps all its state.
    pub(super) fn add(&mut self, partition: TopicPartition, start: Phase) {
        self.assignment.entry(partition).or_insert_with(|| {
            self.ownerships_begun += 1;
            TopicPartitionState::new(self.ownerships_begun, start, self.default_reset)
        });
    }

    pub(super) fn remove(&mut self, partitions: &BTreeSet<TopicPartition>) {
        partitions.iter().for_each(|partition| drop(self.assignment.remove(partition)));
    }

    pub(super) fn has_topic(&self, topic: &Arc<str>) -> bool {
        let first = self.assignment.range(TopicPartition::shared(topic.clone(), 0)..).next();
        first.is_some_and(|(partition, _)| partition.topic == *topic)
    }

    pub(super) fn assigned(&self) -> impl Iterator<Item = &TopicPartition> {
        self.assignment.keys()
    }

    pub(super) fn get(&self, partition: &TopicPartition) -> Result<&TopicPartitionState> {
        self.assignment.get(partition).ok_or_else(|| not_assigned(partition))
    }

    pub(super) fn get_mut(
        &mut self,
        partition: &TopicPartition,
    ) -> Result<&mut TopicPartitionState> {
        self.assignment.get_mut(partition).ok_or_else(|| not_assigned(partition))
    }

    pub(super) fn partitions_mut(
        &mut self,
    ) -> impl Iterator<Item = (&TopicPartition, &mut TopicPartitionState)> {
        self.assignment.iter_mut()
    }

    /// The partition's state, unless it has moved on since `token` was taken. Every answer that
    /// was awaited without the lock comes in through here.
    pub(super) fn current(
        &mut self,
        partition: &TopicPartition,
        token: Token,
    ) -> Option<&mut TopicPartitionState> {
        self.assignment.get_mut(partition).filter(|state| state.token() == token)
    }
}

fn not_assigned(partition: &TopicPartition) -> Error {
    Error::usage("the partition is not assigned to this consumer").with_partition(partition)
}
