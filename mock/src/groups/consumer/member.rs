//! One member under KIP-848, and its way from what it has to what it should have.

use std::collections::BTreeSet;
use std::time::Duration;

use regex_lite::Regex;
use tokio::time::Instant;

use super::assignor::TopicSizes;
use super::{Assignor, Heartbeat, JOIN_EPOCH, Partitions};
use crate::codes;
use crate::state::topics::Topics;

/// A regular expression that matches whole names.
#[derive(Debug, Clone)]
pub(crate) struct Pattern(Regex);

impl Pattern {
    pub fn new(source: &str) -> Result<Self, regex_lite::Error> {
        // Alone first, since the wrapping could balance its stray parentheses.
        Regex::new(source)?;
        Regex::new(&format!("^(?:{source})$")).map(Self)
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }

    /// As it was given, without the wrapping.
    pub fn source(&self) -> &str {
        let wrapped = self.0.as_str();
        &wrapped["^(?:".len()..wrapped.len() - ")$".len()]
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Subscription {
    pub names: BTreeSet<String>,
    pub pattern: Option<Pattern>,
    pub assignor: Option<Assignor>,
}

impl Subscription {
    pub fn resolve(&self, topics: &Topics) -> TopicSizes {
        let matched = self
            .pattern
            .iter()
            .flat_map(|Pattern(regex)| topics.names().filter(move |name| regex.is_match(name)));
        let found = self.names.iter().chain(matched).filter_map(|name| topics.get(name).ok());
        found.map(|topic| (topic.id, topic.partitions.len() as i32)).collect()
    }
}

#[derive(Debug)]
pub(super) struct Member {
    pub instance_id: Option<String>,
    pub client_id: String,
    pub subscription: Subscription,
    /// What the subscription came to when the target was computed.
    pub topics: TopicSizes,
    pub epoch: i32,
    pub previous_epoch: i32,
    pub target: Partitions,
    pub assigned: Partitions,
    /// What it has been told to give up, and still owns until it says otherwise.
    pub revoking: Partitions,
    pub last_heard: Instant,
    pub revoking_since: Instant,
    session_timeout: Duration,
    rebalance_timeout: Duration,
}

impl Member {
    pub fn new(beat: &Heartbeat<'_>, session_timeout: Duration, now: Instant) -> Self {
        Self {
            instance_id: beat.claim.instance_id.map(str::to_owned),
            client_id: String::new(),
            subscription: Subscription::default(),
            topics: TopicSizes::new(),
            epoch: JOIN_EPOCH,
            previous_epoch: JOIN_EPOCH,
            target: Partitions::new(),
            assigned: Partitions::new(),
            revoking: Partitions::new(),
            last_heard: now,
            revoking_since: now,
            session_timeout,
            rebalance_timeout: Duration::ZERO,
        }
    }

    pub fn expiry(&self) -> Instant {
        let session_end = self.last_heard + self.session_timeout;
        if self.revoking.is_empty() {
            session_end
        } else {
            session_end.min(self.revoking_since + self.rebalance_timeout)
        }
    }

    pub fn owned(&self) -> impl Iterator<Item = &(uuid::Uuid, i32)> {
        self.assigned.iter().chain(&self.revoking)
    }

    /// The previous epoch passes if all that can have happened is that an answer was lost.
    pub fn check_epoch(&self, beat: &Heartbeat<'_>) -> Result<(), i16> {
        let epoch = beat.claim.generation;
        let is_retry = epoch == self.previous_epoch
            && epoch < self.epoch
            && beat.owned.as_ref().is_some_and(|owned| owned.is_subset(&self.assigned));
        let passes = epoch == self.epoch || epoch == JOIN_EPOCH || is_retry;
        if passes { Ok(()) } else { Err(codes::FENCED_MEMBER_EPOCH) }
    }

    /// Returns whether the subscription changed.
    pub fn update(&mut self, beat: &Heartbeat<'_>, now: Instant) -> bool {
        self.last_heard = now;
        beat.client_id.clone_into(&mut self.client_id);
        self.rebalance_timeout = beat.rebalance_timeout.unwrap_or(self.rebalance_timeout);
        let old = &self.subscription;
        let new = Subscription {
            names: beat.topics.as_ref().unwrap_or(&old.names).clone(),
            pattern: beat.pattern.as_ref().unwrap_or(&old.pattern).clone(),
            assignor: beat.assignor.or(old.assignor),
        };
        std::mem::replace(&mut self.subscription, new) != self.subscription
    }

    /// Takes one step towards the target, of which others have released the `free` part. A member
    /// that does not say what it owns is taken to own all that it did.
    pub fn reconcile(
        &mut self,
        target_epoch: i32,
        free: Partitions,
        owned: Option<&Partitions>,
        now: Instant,
    ) {
        let still_owns = |partitions: &Partitions| {
            !partitions.is_empty() && owned.is_none_or(|owned| !owned.is_disjoint(partitions))
        };
        let is_settled =
            self.epoch == target_epoch && self.assigned == self.target && self.revoking.is_empty();
        if is_settled || still_owns(&self.revoking) {
            return;
        }
        self.previous_epoch = self.epoch;
        let surplus = &self.assigned - &self.target;
        if still_owns(&surplus) {
            self.assigned = &self.assigned - &surplus;
            self.revoking = surplus;
            self.revoking_since = now;
        } else {
            self.assigned = free;
            self.revoking.clear();
            self.epoch = target_epoch;
        }
    }
}
