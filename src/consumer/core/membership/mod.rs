//! The consumer's place in its group: who it is, what it owns, and whether it may still trust that.
//!
//! This is the same under both group protocols. They differ only in the messages that they
//! exchange, which are the business of `tasks::group`.

mod basis;
mod revocation;
mod subscription;
mod target;
#[cfg(test)]
mod tests;
mod transactions;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

pub use basis::Basis;
use gracchus_protocol::TopicId;
pub use revocation::{Revocation, RevocationStep};
pub use subscription::Subscription;
pub use target::{AssignedTopics, Reconciliation, TargetAssignment};
pub use transactions::Transactions;

use super::commits::CommitId;
use super::group_member::GroupMember;
use super::ownership::Ownership;
use crate::cluster::Health;
use crate::consumer::config::GroupConfig;
use crate::{Error, TopicPartition};

pub type Partitions = BTreeSet<TopicPartition>;

/// The application's count of polls is looked at this often, or more often if the limits are short.
const MAX_SAMPLE_INTERVAL: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Lifecycle {
    /// The group does not count the consumer as a member.
    #[default]
    Outside,
    /// It takes part in the group, or is trying to.
    Active,
    /// A classic join is under way, after which a commit that was refused may be accepted.
    Joining,
    /// It has given everything up because the application stopped polling. A poll brings it back.
    Stale,
    /// It leaves once this commit has ended. Nothing that the group says counts any more.
    Leaving { after: CommitId },
}

/// Why a member must break off what it is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interruption {
    /// The application has unsubscribed, or is closing the consumer.
    Leave,
    NotPolled,
    LeaseExpired,
}

#[derive(Default)]
pub struct Membership {
    subscription: Option<Subscription>,
    lifecycle: Lifecycle,
    /// Who commits and heartbeats are made as.
    member: Option<GroupMember>,
    /// What the group has given us and not taken back. After an unsubscribe this outlasts the
    /// assignment, so that the commits which were queued before can still be sent.
    owned: BTreeMap<TopicPartition, Ownership>,
    /// It is empty in a classic group, which assigns by name.
    assigned_topics: AssignedTopics,
    revocation: Option<Revocation>,
    pub transactions: Transactions,
    /// The time at which the coordinator may drop us for our silence. Reading past it could overlap
    /// with a new owner, so the member then gives its partitions up by itself.
    lease: Option<Instant>,
    /// Set when the answer to a commit suggests that the group has news.
    is_heartbeat_due: bool,
    /// Why the application wants a rebalance, until a join has taken that up.
    wanted_rebalance: Option<String>,
    last_sample: Option<PollSample>,
    health: Health,
    /// Why a subscribed topic cannot be read: it is missing or forbidden.
    topic_fault: Option<Error>,
    /// Why the consumer is out of the group until it subscribes again.
    expulsion: Option<Error>,
}

#[derive(Clone, Copy)]
struct PollSample {
    polls: u64,
    last_grew: Instant,
    next_due: Instant,
}

/// Joining and leaving.
impl Membership {
    pub fn subscribe(&mut self, subscription: Subscription) {
        (self.subscription, self.expulsion) = (Some(subscription), None);
    }

    pub fn unsubscribe(&mut self, last_commit: CommitId) {
        (self.subscription, self.revocation, self.expulsion) = (None, None, None);
        self.wanted_rebalance = None;
        self.begin_leaving(last_commit);
    }

    /// Without a subscription there is nothing to rebalance.
    pub fn want_rebalance(&mut self, reason: String) {
        self.wanted_rebalance = self.is_subscribed().then_some(reason);
    }

    pub fn wants_rebalance(&self) -> bool {
        self.wanted_rebalance.is_some()
    }

    pub fn take_rebalance_reason(&mut self) -> Option<String> {
        self.wanted_rebalance.take()
    }

    /// Gives the subscription to join with, if it is time to join.
    pub fn begin(&mut self) -> Option<Subscription> {
        let subscription = self.subscription.clone().filter(|_| self.expulsion.is_none())?;
        (self.lifecycle, self.last_sample) = (Lifecycle::Active, None);
        Some(subscription)
    }

    pub fn set_joining(&mut self, is_joining: bool) {
        if self.takes_part() {
            self.lifecycle = if is_joining { Lifecycle::Joining } else { Lifecycle::Active };
        }
    }

    pub fn become_stale(&mut self) {
        self.lifecycle = Lifecycle::Stale;
    }

    /// Tells whether a stale member has been polled since, which makes it active again.
    pub fn revive(&mut self, polls: u64) -> bool {
        if self.lifecycle == Lifecycle::Stale && self.last_sample.is_none_or(|s| s.polls != polls) {
            (self.lifecycle, self.last_sample) = (Lifecycle::Active, None);
        }
        self.takes_part()
    }

    pub fn expel(&mut self, reason: Error, last_commit: CommitId) {
        self.expulsion = Some(reason);
        self.begin_leaving(last_commit);
    }

    pub fn begin_leaving(&mut self, after: CommitId) {
        self.health = Health::default();
        if !matches!(self.lifecycle, Lifecycle::Outside | Lifecycle::Leaving { .. }) {
            self.lifecycle = Lifecycle::Leaving { after };
        }
    }

    pub fn end(&mut self) {
        self.lose_all();
        self.lifecycle = Lifecycle::Outside;
    }

    pub fn lifecycle(&self) -> Lifecycle {
        self.lifecycle
    }

    /// Whether what the group says still counts.
    pub fn takes_part(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Active | Lifecycle::Joining)
    }

    pub fn leaving_after(&self) -> Option<CommitId> {
        if let Lifecycle::Leaving { after } = self.lifecycle { Some(after) } else { None }
    }

    pub fn subscription(&self) -> Option<&Subscription> {
        self.subscription.as_ref()
    }

    pub fn is_subscribed(&self) -> bool {
        self.subscription.is_some()
    }

    pub fn set_topic_fault(&mut self, fault: Option<Error>) {
        self.topic_fault = fault;
    }

    pub fn topic_fault(&self) -> Option<&Error> {
        self.topic_fault.as_ref().filter(|_| self.is_subscribed())
    }

    pub fn expulsion(&self) -> Option<&Error> {
        self.expulsion.as_ref()
    }
}

/// What the member owns.
impl Membership {
    pub fn member(&self) -> Option<&GroupMember> {
        self.member.as_ref()
    }

    pub fn set_member(&mut self, member: GroupMember) {
        self.member = Some(member);
    }

    pub fn owned(&self) -> impl ExactSizeIterator<Item = &TopicPartition> {
        self.owned.keys()
    }

    /// Another member may have committed a later offset between two ownerships of a partition, so
    /// it is not enough that the partition has come back.
    pub fn owns(&self, partition: &TopicPartition, ownership: Ownership) -> bool {
        self.owned.get(partition) == Some(&ownership)
    }

    pub fn take_on(&mut self, partition: TopicPartition, ownership: Ownership) {
        self.owned.insert(partition, ownership);
    }

    pub fn set_assigned_topics(&mut self, topics: AssignedTopics) {
        self.assigned_topics = topics;
    }

    /// Whether the group has given us `topic` under another id than this.
    pub fn has_other_topic(&self, topic: &str, id: Option<TopicId>) -> bool {
        let assigned = self.assigned_topics.get(topic).filter(|_| self.is_subscribed());
        assigned.zip(id).is_some_and(|(assigned, id)| *assigned != id)
    }

    pub fn begin_revocation(&mut self, revocation: Revocation) {
        self.revocation = Some(revocation);
    }

    pub fn revocation(&self) -> Option<&Revocation> {
        self.revocation.as_ref()
    }

    pub fn revocation_mut(&mut self) -> Option<&mut Revocation> {
        self.revocation.as_mut()
    }

    /// Gives the partitions that are no longer owned.
    pub fn end_revocation(&mut self) -> Partitions {
        let released = self.revocation.take().map(Revocation::into_partitions).unwrap_or_default();
        self.owned.retain(|partition, _| !released.contains(partition));
        released
    }

    /// Gives the partitions that were owned.
    pub fn lose_all(&mut self) -> Partitions {
        (self.revocation, self.member, self.lease) = (None, None, None);
        std::mem::take(&mut self.owned).into_keys().collect()
    }
}

/// Whether the member, and the application, are still alive.
impl Membership {
    pub fn lease(&self) -> Option<Instant> {
        self.lease
    }

    pub fn set_lease(&mut self, until: Instant) {
        self.lease = Some(until);
    }

    pub fn request_heartbeat(&mut self) {
        self.is_heartbeat_due = true;
    }

    pub fn take_heartbeat_request(&mut self) -> bool {
        std::mem::take(&mut self.is_heartbeat_due)
    }

    pub fn health(&self) -> &Health {
        &self.health
    }

    pub fn health_mut(&mut self) -> &mut Health {
        &mut self.health
    }

    /// Takes the application's count of polls. Tells whether it is time to prompt for another.
    pub fn sample_polls(&mut self, polls: u64, config: &GroupConfig, now: Instant) -> bool {
        let first = PollSample { polls, last_grew: now, next_due: now };
        let sample = self.last_sample.get_or_insert(first);
        if sample.polls != polls {
            (sample.polls, sample.last_grew) = (polls, now);
        }
        let is_due = now >= sample.next_due;
        if is_due {
            let shortest = (config.max_poll_interval() / 10).min(config.session_timeout() / 2);
            sample.next_due = now + shortest.min(MAX_SAMPLE_INTERVAL);
        }
        is_due
    }

    /// Gives the reason to break off, or else the time at which to sample and check again.
    /// `poll_limit` is `None` if no more polls are expected.
    pub fn check(
        &self,
        poll_limit: Option<Duration>,
        now: Instant,
    ) -> Result<Instant, Interruption> {
        let lease = self.lease.filter(|_| !self.owned.is_empty());
        let Some(sample) = self.last_sample.filter(|_| self.takes_part()) else {
            return Err(Interruption::Leave);
        };
        if lease.is_some_and(|until| now >= until) {
            Err(Interruption::LeaseExpired)
        } else if poll_limit.is_some_and(|limit| now >= sample.last_grew + limit) {
            Err(Interruption::NotPolled)
        } else {
            Ok(lease.map_or(sample.next_due, |until| until.min(sample.next_due)))
        }
    }
}
