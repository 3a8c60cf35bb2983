//! Events and errors that wait for the next poll.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::poll::Scope;
use super::subscription_state::Token;
use super::{Event, OffsetReset, SubscriptionState};
use crate::{Error, TopicPartition};

/// Beyond this, an application that does not poll finds mere news only in the log.
const MAX_EVENTS: usize = 100_000;

/// What an error is about. Each has one waiting at most, so that repeats do not pile up.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Consumer,
    Stall,
    Group,
    Topic(Arc<str>),
    Partition(TopicPartition),
    Abandoned(TopicPartition),
}

#[derive(Default)]
pub(super) struct Inbox {
    events: VecDeque<Event>,
    errors: BTreeMap<Subject, (Error, Option<Token>)>,
}

impl Inbox {
    /// Adds an event that the application must not miss.
    pub fn announce(&mut self, event: Event) {
        self.events.push_back(event);
    }

    /// Adds an event that has also been logged.
    pub fn mention(&mut self, event: Event) {
        if self.events.len() < MAX_EVENTS {
            self.announce(event);
        }
    }

    pub fn mention_reset(&mut self, reset: OffsetReset) {
        tracing::warn!("{reset}");
        self.mention(Event::Reset(reset));
    }

    pub fn raise(&mut self, subject: Subject, error: Error) {
        self.errors.insert(subject, (error, None));
    }

    /// Adds an error that is dropped if the partition moves on first, as by a seek.
    pub fn raise_at(&mut self, partition: &TopicPartition, token: Token, error: Error) {
        self.errors.insert(Subject::Partition(partition.clone()), (error, Some(token)));
    }

    /// Adds an error that is dropped if a seek comes first.
    pub fn raise_abandoned(&mut self, partition: &TopicPartition, run: Token, error: Error) {
        self.errors.insert(Subject::Abandoned(partition.clone()), (error, Some(run)));
    }

    pub fn withdraw(&mut self, subject: &Subject) {
        self.errors.remove(subject);
    }

    /// Drops what was waiting to be said of an assignment that the application has replaced.
    pub fn forget_assignment(&mut self, subscriptions: &SubscriptionState) {
        self.forget_subscription();
        self.retract_revoking();
        self.retain_assigned(|partition| subscriptions.get(partition).is_ok());
    }

    pub fn forget_subscription(&mut self) {
        self.errors.retain(|subject, _| {
            !matches!(subject, Subject::Topic(_) | Subject::Group | Subject::Consumer)
        });
    }

    pub fn retract_revoking(&mut self) {
        self.events.retain(|event| !matches!(event, Event::Revoking(_)));
    }

    /// Takes back the news of partitions that are going again. Gives those that it is too late
    /// for: the application knows of them, and must hear that they go.
    pub fn retract_assigned(&mut self, going: &BTreeSet<TopicPartition>) -> Vec<TopicPartition> {
        let mut known = going.clone();
        self.retain_assigned(|partition| !known.remove(partition));
        known.into_iter().collect()
    }

    fn retain_assigned(&mut self, mut stays: impl FnMut(&TopicPartition) -> bool) {
        self.events.retain_mut(|event| match event {
            Event::Assigned(partitions) => {
                partitions.retain(&mut stays);
                !partitions.is_empty()
            }
            _ => true,
        });
    }

    /// The partitions whose [`Event::Lost`] the application has yet to see.
    pub fn unseen_losses(&self) -> impl Iterator<Item = &TopicPartition> {
        self.events.iter().flat_map(|event| match event {
            Event::Lost(partitions) => &partitions[..],
            _ => &[],
        })
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Any report of a dropped record that no stream has given.
    pub fn unseen_abandonment(&mut self, subscriptions: &mut SubscriptionState) -> Option<Error> {
        self.errors.retain(|subject, _| matches!(subject, Subject::Abandoned(_)));
        subscriptions.partitions_mut().for_each(|(_, partition)| partition.has_stream = false);
        self.next_error(subscriptions, Scope::All)
    }

    /// An error goes to its partition's own stream if that has one.
    pub fn next_error(
        &mut self,
        subscriptions: &mut SubscriptionState,
        scope: Scope<'_>,
    ) -> Option<Error> {
        loop {
            let in_scope = |subject: &&Subject| match (scope, subject.partition()) {
                (Scope::Only(own), partition) => partition == Some(own),
                (_, partition) => {
                    !partition.is_some_and(|p| subscriptions.get(p).is_ok_and(|p| p.has_stream))
                }
            };
            let subject = self.errors.keys().find(in_scope)?.clone();
            let (error, token) = self.errors.remove(&subject)?;
            let stands = match (&subject, token) {
                (Subject::Abandoned(partition), Some(run)) => !subscriptions
                    .get(partition)
                    .is_ok_and(|p| p.token().same_ownership(run) && !p.token().same_run(run)),
                (Subject::Partition(partition), Some(token)) => {
                    subscriptions.current(partition, token).is_some()
                }
                _ => true,
            };
            if stands {
                return Some(error);
            }
        }
    }
}

impl Subject {
    fn partition(&self) -> Option<&TopicPartition> {
        match self {
            Self::Partition(partition) | Self::Abandoned(partition) => Some(partition),
            _ => None,
        }
    }
}
