//! What keeps the consumer from reading, when to try it again, and what the application must hear.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::offsets::PartitionId;
use crate::Error;
use crate::cluster::{Health, RetrySchedule};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Group,
    Topic(Arc<str>),
    /// Finding a partition's leader.
    Route(PartitionId),
    /// Reading a partition from its leader.
    Partition(PartitionId),
    Broker(i32),
}

pub struct Troubles {
    by_subject: BTreeMap<Subject, Health>,
    /// An error that is mended before the application next asks is never reported.
    unreported: BTreeMap<Subject, Error>,
    retries: RetrySchedule,
}

impl Troubles {
    pub fn new(retries: RetrySchedule) -> Self {
        Self { by_subject: BTreeMap::new(), unreported: BTreeMap::new(), retries }
    }

    /// Notes a failure and backs off. Tells whether there is now an error for the application.
    pub fn fail(&mut self, subject: Subject, error: Error, now: Instant) -> bool {
        let health = self.by_subject.entry(subject.clone()).or_default();
        let fault = health.fail(error, now, &mut self.retries);
        fault.map(|fault| self.unreported.insert(subject, fault)).is_some()
    }

    /// The same, for an error that the application has already been given.
    pub fn fail_reported(&mut self, subject: Subject, error: Error, now: Instant) {
        self.fail(subject.clone(), error, now);
        self.unreported.remove(&subject);
    }

    pub fn clear(&mut self, subject: &Subject) {
        self.by_subject.remove(subject);
        self.unreported.remove(subject);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Subject) -> bool) {
        self.by_subject.retain(|subject, _| keep(subject));
        self.unreported.retain(|subject, _| self.by_subject.contains_key(subject));
    }

    pub fn get(&self, subject: &Subject) -> Option<&Health> {
        self.by_subject.get(subject)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Subject, &Health)> {
        self.by_subject.iter()
    }

    /// When the subject's backoff ends, if it has not.
    pub fn waits_until(&self, subject: &Subject, now: Instant) -> Option<Instant> {
        self.get(subject)?.waits_until(now)
    }

    pub fn take_unreported(&mut self) -> Option<Error> {
        self.unreported.pop_first().map(|(_, error)| error)
    }

    pub fn delay(&mut self, earlier_failures: u32) -> Duration {
        self.retries.delay(None, earlier_failures)
    }
}
