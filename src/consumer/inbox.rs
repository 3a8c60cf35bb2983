//! Events and errors that wait for the next poll.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::subscription_state::Token;
use super::{Event, OffsetReset, SubscriptionState};
use crate::{Error, TopicPartition};

/// Beyond this, an application that does not poll finds mere news only in the log.
const MAX_EVENTS: usize = 100_000;

/// What an error is about. Each has one waiting at most, so that repeats do not pile up.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Stall,
    Group,
    Topic(Arc<str>),
    Partition(TopicPartition),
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
        self.errors.retain(|subject, _| !matches!(subject, Subject::Topic(_) | Subject::Group));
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

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub fn next_error(&mut self, subscriptions: &mut SubscriptionState) -> Option<Error> {
        loop {
            match self.errors.pop_first()? {
                (Subject::Partition(partition), (_, Some(token)))
                    if subscriptions.current(&partition, token).is_none() => {}
                (_, (error, _)) => return Some(error),
            }
        }
    }
}
