//! Which partitions are assigned, and where the consumer stands in each.
//!
//! This is modelled on the Java client's `SubscriptionState`. Each partition has a position, a
//! committed offset, a paused flag and a reset strategy, and passes through Java's fetch states:
//!
//! ```text
//!                  no committed offset
//!   Initializing ───────────────────────► AwaitReset ◄───────────────┐
//!        │                                     │                     │
//!        │ committed offset                    │ offset listed       │ position not in the log
//!        ▼                   log is intact     ▼                     │
//!   AwaitValidation ◄───────────────────► Fetching ──────────────────┘
//!                            new leader
//! ```
//!
//! A seek leads from any state to the one that fits its target, and a topic that was created again
//! leads to `AwaitReset`. If validation finds the log truncated, the position moves back to where the
//! logs diverge. This file only keeps the state: `state/seeking.rs`, `state/positioning.rs` and
//! `state/reviewing.rs` decide which arrow to follow.
//!
//! Whatever makes fetched data or an awaited answer out of date gives the partition a new [`Token`].

mod incarnation;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use gracchus_protocol::TopicId;
pub use incarnation::Incarnation;

use super::ownership::{Issuer, Ownership, PerPartition, Token};
use super::position::{Position, PositionState};
use crate::consumer::config::OffsetResetStrategy;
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

pub struct SubscriptionState {
    subscription_type: SubscriptionType,
    default_reset_strategy: OffsetResetStrategy,
    assignment: BTreeMap<TopicPartition, Ownership>,
    states: PerPartition<TopicPartitionState>,
    issuer: Issuer,
    /// The partitions that other components have yet to catch up with.
    changed: Vec<Ownership>,
}

pub struct TopicPartitionState {
    partition: TopicPartition,
    position_state: PositionState,
    committed: Option<Position>,
    paused: bool,
    reset_strategy: OffsetResetStrategy,
    /// The group is taking the partition back.
    pending_revocation: bool,
    /// The application has dropped the topic, and the group has not reacted yet.
    unsubscribed: bool,
    incarnation: Incarnation,
    /// Set if it starts from the group's offset, until the application moves it.
    loaded_start: Option<LoadedStart>,
    /// Whether the position has been at the end of the log since the last seek.
    has_caught_up: bool,
    /// Where it last was at the end, unless it has jumped since.
    caught_up_at: Option<i64>,
    token: Token,
}

struct LoadedStart {
    lookup: PositionState,
    /// Where an earlier lookup led. It stands if the group still has no offset, since a second
    /// reset to the end would skip what was written meanwhile.
    earlier: Option<Position>,
}

/// The assignment.
impl SubscriptionState {
    pub fn new(default_reset_strategy: OffsetResetStrategy) -> Self {
        Self {
            subscription_type: SubscriptionType::None,
            default_reset_strategy,
            assignment: BTreeMap::new(),
            states: PerPartition::default(),
            issuer: Issuer::default(),
            changed: Vec::new(),
        }
    }

    pub fn subscription_type(&self) -> SubscriptionType {
        self.subscription_type
    }

    /// One type excludes the others, until it is set back to `None`.
    pub fn set_subscription_type(&mut self, wanted: SubscriptionType) -> Result<()> {
        let current = self.subscription_type;
        if current != SubscriptionType::None
            && wanted != SubscriptionType::None
            && current != wanted
        {
            let message = format!("a subscription of type {current:?} excludes one of {wanted:?}");
            return Err(Error::usage(message).with_advice("unsubscribe first"));
        }
        self.subscription_type = wanted;
        Ok(())
    }

    /// Begins an ownership of a partition that is not assigned, and gives its first token.
    pub fn assign(&mut self, partition: TopicPartition, start: PositionState) -> Token {
        let token = self.issuer.begin_ownership();
        let state = TopicPartitionState {
            partition: partition.clone(),
            position_state: start,
            committed: None,
            paused: false,
            reset_strategy: self.default_reset_strategy,
            pending_revocation: false,
            unsubscribed: false,
            incarnation: Incarnation::Unknown { previous: None },
            loaded_start: matches!(start, PositionState::Initializing { .. })
                .then_some(LoadedStart { lookup: start, earlier: None }),
            has_caught_up: false,
            caught_up_at: None,
            token,
        };
        self.assignment.insert(partition, token.ownership());
        self.states.insert(token.ownership(), state);
        self.changed.push(token.ownership());
        token
    }

    pub fn unassign(&mut self, partition: &TopicPartition) -> Option<Ownership> {
        let ownership = self.assignment.remove(partition)?;
        self.states.remove(ownership);
        self.issuer.end_ownership(ownership);
        Some(ownership)
    }

    pub fn find(&self, partition: &TopicPartition) -> Option<Ownership> {
        self.assignment.get(partition).copied()
    }

    /// Like `find`, for a partition that the application has named.
    pub fn require(&self, partition: &TopicPartition) -> Result<Ownership> {
        self.find(partition).ok_or_else(|| {
            Error::usage("the partition is not assigned to this consumer").with_partition(partition)
        })
    }

    pub fn get(&self, ownership: Ownership) -> Option<&TopicPartitionState> {
        self.states.get(ownership)
    }

    /// Whether an answer that was asked for under `token` may still be used.
    pub fn is_current(&self, token: Token) -> bool {
        self.get(token.ownership()).is_some_and(|state| state.token == token)
    }

    /// The assigned partitions, in order.
    pub fn assigned(&self) -> impl ExactSizeIterator<Item = (&TopicPartition, Ownership)> {
        self.assignment.iter().map(|(partition, ownership)| (partition, *ownership))
    }

    pub fn has_topic(&self, topic: &Arc<str>) -> bool {
        let first = self.assignment.range(TopicPartition::shared(topic.clone(), 0)..).next();
        first.is_some_and(|(partition, _)| partition.topic == *topic)
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    pub fn take_changes(&mut self) -> Vec<Ownership> {
        std::mem::take(&mut self.changed)
    }
}

/// Changes to one assigned partition.
impl SubscriptionState {
    /// Sets the position, or what is to be looked up in its place. It gives the new token.
    pub fn set_position(&mut self, ownership: Ownership, to: PositionState) -> Token {
        let state = self.change(ownership);
        (state.position_state, state.caught_up_at) = (to, None);
        self.invalidate(ownership)
    }

    /// Moves the position over records that were handed out or filtered out. What has been fetched
    /// stays valid, so this does not count as a change.
    pub fn advance(&mut self, ownership: Ownership, to: Position) {
        if let PositionState::Fetching(position) = &mut self.states[ownership].position_state {
            *position = to;
        }
    }

    /// Stops fetching until the leader has confirmed that its log reaches the position (KIP-320).
    /// If either the position or the leader has no epoch, the position is taken on trust.
    pub fn request_validation(&mut self, ownership: Ownership, leader_epoch: Option<i32>) {
        let state = self.change(ownership);
        if let Some(position) = state.position_state.position() {
            state.position_state = match position.epoch.and(leader_epoch) {
                Some(_) => PositionState::AwaitValidation(position),
                None => PositionState::Fetching(position),
            };
        }
    }

    pub fn complete_validation(&mut self, ownership: Ownership) {
        let state = self.change(ownership);
        if let PositionState::AwaitValidation(position) = state.position_state {
            state.position_state = PositionState::Fetching(position);
        }
    }

    /// Keeps the position, but discards all that has been fetched or asked for. It gives the new token.
    pub fn invalidate(&mut self, ownership: Ownership) -> Token {
        let token = self.issuer.next_token(ownership);
        self.change(ownership).token = token;
        token
    }

    /// Has a start that comes from the group's offset looked up again. It gives the new token.
    pub fn load_start_again(&mut self, ownership: Ownership) -> Option<Token> {
        let state = &mut self.states[ownership];
        let start = state.loaded_start.as_mut()?;
        start.earlier = state.position_state.position().filter(|_| state.committed.is_none());
        let lookup = start.lookup;
        state.committed = None;
        Some(self.set_position(ownership, lookup))
    }

    pub fn take_earlier_start(&mut self, ownership: Ownership) -> Option<Position> {
        self.states[ownership].loaded_start.as_mut()?.earlier.take()
    }

    /// The application has chosen a position, which no later lookup may replace.
    pub fn settle_start(&mut self, ownership: Ownership) {
        self.states[ownership].loaded_start = None;
    }

    /// Notes that the position, at `offset`, is at the end of the log. Tells whether that is news.
    pub fn catch_up_at(&mut self, ownership: Ownership, offset: i64) -> bool {
        let state = &mut self.states[ownership];
        state.has_caught_up = true;
        state.caught_up_at.replace(offset) != Some(offset)
    }

    pub fn forget_catching_up(&mut self, ownership: Ownership) {
        self.states[ownership].has_caught_up = false;
    }

    /// Nobody waits for this, so it does not count as a change.
    pub fn set_committed(&mut self, ownership: Ownership, committed: Option<Position>) {
        self.states[ownership].committed = committed;
    }

    /// The token stays, so that what has been fetched is still there on resuming.
    pub fn set_paused(&mut self, ownership: Ownership, paused: bool) {
        self.change(ownership).paused = paused;
    }

    pub fn mark_pending_revocation(&mut self, ownership: Ownership) {
        self.change(ownership).pending_revocation = true;
        self.invalidate(ownership);
    }

    pub fn set_unsubscribed(&mut self, ownership: Ownership, unsubscribed: bool) {
        self.change(ownership).unsubscribed = unsubscribed;
        self.invalidate(ownership);
    }

    pub fn set_incarnation(&mut self, ownership: Ownership, incarnation: Incarnation) {
        self.change(ownership).incarnation = incarnation;
    }

    /// Lists the partition as changed. Before the lock is released, the other components catch up
    /// with it, and whoever waits for it is woken.
    fn change(&mut self, ownership: Ownership) -> &mut TopicPartitionState {
        if self.changed.last() != Some(&ownership) {
            self.changed.push(ownership);
        }
        &mut self.states[ownership]
    }
}

impl Index<Ownership> for SubscriptionState {
    type Output = TopicPartitionState;

    fn index(&self, ownership: Ownership) -> &TopicPartitionState {
        &self.states[ownership]
    }
}

impl TopicPartitionState {
    pub fn partition(&self) -> &TopicPartition {
        &self.partition
    }

    pub fn position(&self) -> Option<Position> {
        self.position_state.position()
    }

    pub fn position_state(&self) -> PositionState {
        self.position_state
    }

    /// The last committed offset that the broker confirmed during this ownership.
    pub fn committed(&self) -> Option<i64> {
        self.committed.map(|at| at.offset)
    }

    /// After a truncation, the committed offset can be reached again in another leader epoch. The
    /// next owner would go back to where the logs diverged, unless that epoch is committed too.
    pub fn is_committed_at(&self, position: Option<Position>) -> bool {
        let epochs = self.committed.zip(position).and_then(|(old, new)| old.epoch.zip(new.epoch));
        self.committed() == position.map(|at| at.offset)
            && epochs.is_none_or(|(old, new)| old == new)
    }

    pub fn reset_strategy(&self) -> OffsetResetStrategy {
        self.reset_strategy
    }

    pub fn has_caught_up(&self) -> bool {
        self.has_caught_up
    }

    pub fn is_paused(&self) -> bool {
        self.paused
    }

    pub fn is_pending_revocation(&self) -> bool {
        self.pending_revocation
    }

    pub fn is_unsubscribed(&self) -> bool {
        self.unsubscribed
    }

    /// Whether the application or the group holds the partition back.
    pub fn is_withheld(&self) -> bool {
        self.paused || self.pending_revocation || self.unsubscribed
    }

    pub fn is_fetchable(&self) -> bool {
        matches!(self.position_state, PositionState::Fetching(_)) && !self.is_withheld()
    }

    pub fn incarnation(&self) -> Incarnation {
        self.incarnation
    }

    /// The id of the topic that the position and the committed offset belong to, if it is known.
    pub fn topic_id(&self) -> Option<TopicId> {
        self.incarnation.id()
    }

    pub fn token(&self) -> Token {
        self.token
    }
}
