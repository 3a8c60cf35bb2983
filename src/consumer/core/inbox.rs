//! Events and errors that wait for the application's next poll.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::event::{Event, OffsetReset, ResetCause};
use super::ownership::Token;
use crate::{Error, TopicPartition};

/// Once this many wait, events that have also been logged are no longer added.
const MAX_EVENTS: usize = 100_000;

/// What an error is about. Each subject has one error waiting at most, so repeats do not pile up.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Consumer,
    Stall,
    Group,
    Topic(Arc<str>),
    Partition(TopicPartition),
    DroppedRecord(TopicPartition),
}

#[derive(Default)]
pub struct Inbox {
    events: VecDeque<Event>,
    /// The offsets at which partitions have caught up. A seek or a revocation retracts one.
    caught_up: BTreeMap<TopicPartition, i64>,
    /// An error that has a token is withdrawn when its partition gets another.
    errors: BTreeMap<Subject, (Error, Option<Token>)>,
    /// What readers have yet to be woken for: an error of this partition, or else anything else.
    arrivals: Vec<Option<TopicPartition>>,
}

/// Events.
impl Inbox {
    /// Adds an event that the application must not miss.
    pub fn announce(&mut self, event: Event) {
        self.events.push_back(event);
        self.arrivals.push(None);
    }

    /// Adds an event that has also been logged, unless too many are waiting.
    pub fn mention(&mut self, event: Event) {
        if self.events.len() < MAX_EVENTS {
            self.announce(event);
        }
    }

    pub fn mention_reset(&mut self, reset: OffsetReset) {
        tracing::warn!("{reset}");
        self.mention(Event::Reset(reset));
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub fn announce_caught_up(&mut self, partition: TopicPartition, offset: i64) {
        self.caught_up.insert(partition, offset);
        self.arrivals.push(None);
    }

    pub fn next_caught_up(&mut self) -> Option<(TopicPartition, i64)> {
        self.caught_up.pop_first()
    }

    pub fn retract_caught_up(&mut self, partition: &TopicPartition) {
        self.caught_up.remove(partition);
    }

    pub fn retract_revoking(&mut self) {
        self.events.retain(|event| !matches!(event, Event::Revoking(_)));
    }

    /// Takes partitions that are going again out of any [`Event::Assigned`] that still waits. It
    /// gives the rest of them: the application knows of those, and so must hear that they go.
    pub fn retract_assigned(&mut self, going: &BTreeSet<TopicPartition>) -> Vec<TopicPartition> {
        let mut known = going.clone();
        self.events.retain_mut(|event| match event {
            Event::Assigned(partitions) => {
                partitions.retain(|partition| !known.remove(partition));
                !partitions.is_empty()
            }
            _ => true,
        });
        known.into_iter().collect()
    }

    /// The partitions whose [`Event::Lost`] the application has yet to see.
    pub fn unseen_losses(&self) -> impl Iterator<Item = &TopicPartition> {
        self.events.iter().flat_map(|event| match event {
            Event::Lost(partitions) => &partitions[..],
            _ => &[],
        })
    }

    /// The partitions whose move to a recreated topic the application has yet to see.
    pub fn unseen_recreations(&self) -> impl Iterator<Item = &TopicPartition> {
        self.events.iter().filter_map(|event| match event {
            Event::Reset(reset) if reset.cause() == ResetCause::TopicRecreated => {
                Some(reset.topic_partition())
            }
            _ => None,
        })
    }
}

/// Errors.
impl Inbox {
    pub fn raise(&mut self, subject: Subject, error: Error) {
        self.arrivals.push(subject.partition().cloned());
        self.errors.insert(subject, (error, None));
    }

    /// Adds an error that holds only for as long as `token` does.
    pub fn raise_under(&mut self, token: Token, partition: &TopicPartition, error: Error) {
        self.arrivals.push(Some(partition.clone()));
        self.errors.insert(Subject::Partition(partition.clone()), (error, Some(token)));
    }

    pub fn withdraw(&mut self, subject: &Subject) {
        self.errors.remove(subject);
    }

    /// Drops the partition's error unless it was raised under `current`.
    pub fn withdraw_stale(&mut self, partition: &TopicPartition, current: Option<Token>) {
        let subject = Subject::Partition(partition.clone());
        if self.errors.get(&subject).is_some_and(|(_, token)| *token != current) {
            self.withdraw(&subject);
        }
    }

    /// Drops the errors of a subscription that the application has replaced.
    pub fn forget_subscription(&mut self) {
        self.errors.retain(|subject, _| {
            !matches!(subject, Subject::Topic(_) | Subject::Group | Subject::Consumer)
        });
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// The first error that is not for a partition's own stream.
    pub fn take_error(&mut self, has_stream: impl Fn(&TopicPartition) -> bool) -> Option<Error> {
        self.take_first(|subject| !subject.partition().is_some_and(&has_stream))
    }

    pub fn take_error_of(&mut self, partition: &TopicPartition) -> Option<Error> {
        let mut subjects = [Subject::Partition, Subject::DroppedRecord].into_iter();
        subjects.find_map(|about| Some(self.errors.remove(&about(partition.clone()))?.0))
    }

    pub fn take_dropped_record(&mut self) -> Option<Error> {
        self.take_first(|subject| matches!(subject, Subject::DroppedRecord(_)))
    }

    fn take_first(&mut self, is_wanted: impl Fn(&Subject) -> bool) -> Option<Error> {
        let subject = self.errors.keys().find(|subject| is_wanted(subject))?.clone();
        Some(self.errors.remove(&subject)?.0)
    }

    pub fn has_arrivals(&self) -> bool {
        !self.arrivals.is_empty()
    }

    pub fn take_arrivals(&mut self) -> Vec<Option<TopicPartition>> {
        std::mem::take(&mut self.arrivals)
    }
}

impl Subject {
    fn partition(&self) -> Option<&TopicPartition> {
        match self {
            Self::Partition(partition) | Self::DroppedRecord(partition) => Some(partition),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::consumer::core::ownership::Issuer;
    use crate::testing::partition;

    #[test]
    fn an_error_goes_to_its_own_stream_and_ends_with_its_token() {
        let (mut inbox, mut issuer) = (Inbox::default(), Issuer::default());
        let token = issuer.begin_ownership();
        inbox.raise_under(token, &partition(0), Error::usage("first"));
        inbox.raise_under(token, &partition(0), Error::usage("again"));
        inbox.withdraw_stale(&partition(0), Some(token));
        assert!(inbox.take_error(|_| true).is_none());
        assert_eq!(inbox.take_error_of(&partition(0)).unwrap().to_string(), "again");
        assert!(!inbox.has_errors());

        inbox.raise_under(token, &partition(0), Error::usage("stale"));
        inbox.withdraw_stale(&partition(0), Some(issuer.next_token(token.ownership())));
        assert!(!inbox.has_errors());
    }

    #[test]
    fn a_partition_that_comes_and_goes_unseen_is_never_mentioned() {
        let mut inbox = Inbox::default();
        inbox.announce(Event::Assigned(vec![partition(1)]));
        assert_eq!(inbox.retract_assigned(&[partition(0), partition(1)].into()), [partition(0)]);
        assert!(inbox.next_event().is_none());
    }
}
