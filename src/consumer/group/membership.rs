//! The part of a consumer's state that concerns its group.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::messages::Member;
use tokio::sync::oneshot;

use super::reconcile::Revocation;
use super::subscribe::Subscription;
use crate::consumer::subscription_state::{Health, Token};
use crate::{Error, Result, TopicPartition};

/// Who a consumer is in its group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GroupMember {
    pub(super) member_id: Arc<str>,
    pub(super) instance_id: Option<Arc<str>>,
    pub(super) generation: i32,
}

impl GroupMember {
    /// The id by which Kafka's tools show the member.
    pub fn id(&self) -> &str {
        &self.member_id
    }

    /// The id of a static member.
    pub fn instance_id(&self) -> Option<&str> {
        self.instance_id.as_deref()
    }

    /// The classic group's generation, or under KIP-848 the member's epoch.
    pub fn generation(&self) -> i32 {
        self.generation
    }

    pub(in crate::consumer) fn on_the_wire(&self) -> Member<'_> {
        Member { id: &self.member_id, instance_id: self.instance_id(), generation: self.generation }
    }
}

#[derive(Default)]
pub(in crate::consumer) struct Membership {
    pub(super) subscription: Option<Subscription>,
    /// Rises with each unsubscribe. What the group says to an earlier session is void.
    pub(super) session: u64,
    /// `close` has been called, and then has finished its commits.
    pub(super) closing: bool,
    pub(super) leaving: bool,
    /// Whether the group may still count the consumer as a member.
    pub(super) active: bool,
    /// From an unsubscribe until the member has left. The group would refuse an outsider's commit.
    pub departing: bool,
    /// Ends with the commits that were queued before that unsubscribe.
    pub(super) last_commits: Option<oneshot::Receiver<Result<()>>>,

    /// Who commits and heartbeats are made as.
    pub member: Option<GroupMember>,
    /// What the group has given us and not taken back. A commit is checked against this, which
    /// outlasts an unsubscribe by as long as the queued commits take.
    pub(super) owned: BTreeMap<TopicPartition, Token>,
    pub(super) revocation: Option<Revocation>,
    /// When the coordinator may drop us for silence. Reading past it could overlap a new owner.
    pub(super) lease: Option<Instant>,
    /// Whether a classic join is under way, after which a refused commit may be accepted.
    pub joining: bool,
    /// Set when a commit's answer suggests that the group has news.
    pub heartbeat_due: bool,

    /// Signs of life from the application. They are sampled, so that a poll reads no clock.
    pub polls: u64,
    /// The member has left for want of polls, and the next one brings it back.
    pub(super) wake_on_poll: bool,

    pub health: Health,
    /// Why the consumer is out of the group until it subscribes again.
    pub expelled: Option<Error>,
}

impl Membership {
    pub fn is_subscribed(&self) -> bool {
        self.subscription.is_some()
    }

    pub fn subscription(&self) -> Option<Subscription> {
        self.subscription.clone()
    }

    pub fn awaits_acknowledgements(&self) -> bool {
        self.revocation.is_some() || self.closing
    }

    /// Whether the ownership that `token` was taken in still lasts.
    pub fn still_owns(&self, partition: &TopicPartition, token: Token) -> bool {
        self.owned.get(partition).is_some_and(|owned| owned.same_ownership(token))
    }

    pub fn unsubscribe(&mut self, last_commits: oneshot::Receiver<Result<()>>) {
        if self.active && !self.departing {
            (self.departing, self.last_commits) = (true, Some(last_commits));
        }
        if self.subscription.take().is_some() {
            self.session += 1;
        }
        self.revocation = None;
        self.expelled = None;
        self.health = Health::default();
    }
}
