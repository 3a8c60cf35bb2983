//! One assigned partition: its offsets, its leader, and the moves between fetch states.

use std::time::{Duration, Instant};

use gracchus_protocol::TopicId;

use super::Health;
use crate::CommittedOffset;
use crate::cluster::Route;
use crate::consumer::{OffsetResetStrategy, ResetCause};

/// Whether a partition can be fetched, and if not, what it waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FetchState {
    /// Its committed offset is being looked up.
    Initializing,
    /// Its leader is being asked for an offset.
    AwaitReset,
    /// Its leader is being asked whether the log still reaches the position.
    AwaitValidation,
    /// It has a valid position.
    Fetching,
}

/// A [`FetchState`] with what that state holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::consumer) enum Phase {
    /// `fallback` stands in for the reset strategy if nothing was committed.
    Initializing {
        fallback: Option<ResetTarget>,
    },
    AwaitReset(Reset),
    AwaitValidation(Position),
    Fetching(Position),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::consumer) struct Position {
    pub offset: i64,
    /// The leader epoch of the last batch consumed.
    pub epoch: Option<i32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::consumer) struct Reset {
    pub target: ResetTarget,
    /// Set if the application did not ask for this, and so must hear of it.
    pub departure: Option<Departure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::consumer) enum ResetTarget {
    Earliest,
    Latest,
    Timestamp(i64),
    /// Counted back from the time of each attempt.
    Ago(Duration),
}

/// A position that had to be given up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::consumer) struct Departure {
    pub offset: i64,
    pub cause: ResetCause,
}

/// Stamps work done without the lock, so that its result can be dropped if the partition has
/// moved on. Comparing offsets instead would miss a revoke that is followed by an assignment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::consumer) struct Token {
    /// Changes when the partition is assigned anew.
    ownership: u64,
    /// Changes when the position jumps, which ends an unbroken run of deliveries.
    run: u64,
    /// Changes when prefetched data is thrown away.
    fetch: u64,
}

impl Token {
    pub fn same_ownership(self, other: Self) -> bool {
        self.ownership == other.ownership
    }

    pub fn same_run(self, other: Self) -> bool {
        self.same_ownership(other) && self.run == other.run
    }
}

impl Position {
    pub fn at(offset: i64) -> Self {
        Self { offset, epoch: None }
    }
}

impl From<&CommittedOffset> for Position {
    fn from(committed: &CommittedOffset) -> Self {
        Self { offset: committed.offset, epoch: committed.leader_epoch }
    }
}

impl From<Position> for CommittedOffset {
    fn from(position: Position) -> Self {
        Self::new(position.offset).with_leader_epoch(position.epoch)
    }
}

impl Phase {
    pub fn reset_to(target: ResetTarget) -> Self {
        Self::AwaitReset(Reset { target, departure: None })
    }

    pub fn position(self) -> Option<Position> {
        match self {
            Self::AwaitValidation(position) | Self::Fetching(position) => Some(position),
            Self::Initializing { .. } | Self::AwaitReset(_) => None,
        }
    }
}

/// One assigned partition at one moment.
#[derive(Debug, Clone)]
pub struct TopicPartitionState {
    phase: Phase,
    token: Token,
    paused: bool,
    /// Its topic has been dropped from the subscription, and the group has yet to take it back.
    unwanted: bool,
    revoking: bool,
    reset_strategy: OffsetResetStrategy,

    /// The next offset to request. It runs ahead of the position, and is disposable.
    pub(in crate::consumer) fetch_offset: i64,
    processed: Option<Position>,
    pub(in crate::consumer) committed: Option<i64>,
    commits_under_way: usize,
    /// A commit that failed may have been stored all the same.
    commit_in_doubt: bool,

    pub(in crate::consumer) high_watermark: Option<i64>,
    pub(in crate::consumer) last_stable_offset: Option<i64>,
    pub(in crate::consumer) log_start_offset: Option<i64>,

    /// The last route known. It outlives its leader, so that the next can be compared with it.
    route: Option<Route>,
    has_leader: bool,
    /// A follower to fetch from, and until when.
    preferred_replica: Option<(i32, Instant)>,

    pub(in crate::consumer) lookup_under_way: bool,
    pub(in crate::consumer) health: Health,
}

impl TopicPartitionState {
    /// The offset of the next record to be handed out, once that is known.
    pub fn position(&self) -> Option<i64> {
        self.phase.position().map(|position| position.offset)
    }

    /// What auto-commit would store: the position as of the last poll or commit. Records handed
    /// out since then may still be in the application's hands.
    pub fn processed(&self) -> Option<i64> {
        self.processed.map(|position| position.offset)
    }

    /// The last committed offset that the broker confirmed during this assignment.
    pub fn committed(&self) -> Option<i64> {
        self.committed
    }

    /// Whether the application has paused the partition.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// Where the position goes if there is none, or it is out of range.
    pub fn reset_strategy(&self) -> OffsetResetStrategy {
        self.reset_strategy
    }

    /// Whether the partition can be fetched.
    pub fn fetch_state(&self) -> FetchState {
        match self.phase {
            Phase::Initializing { .. } => FetchState::Initializing,
            Phase::AwaitReset(_) => FetchState::AwaitReset,
            Phase::AwaitValidation(_) => FetchState::AwaitValidation,
            Phase::Fetching(_) => FetchState::Fetching,
        }
    }

    /// The end of the log as of the last fetch.
    pub fn high_watermark(&self) -> Option<i64> {
        self.high_watermark
    }

    /// The start of the oldest open transaction as of the last fetch, or else the end of the log.
    pub fn last_stable_offset(&self) -> Option<i64> {
        self.last_stable_offset
    }

    /// The start of the log as of the last fetch.
    pub fn log_start_offset(&self) -> Option<i64> {
        self.log_start_offset
    }

    /// The id of the leading broker, if one is known.
    pub fn leader(&self) -> Option<i32> {
        self.route().map(|route| route.leader)
    }

    /// The id of the follower that is fetched from in the leader's stead, if any.
    pub fn preferred_replica(&self) -> Option<i32> {
        self.preferred_replica.map(|(replica, _)| replica)
    }
}

impl TopicPartitionState {
    pub(super) fn new(ownership: u64, start: Phase, reset_strategy: OffsetResetStrategy) -> Self {
        let mut state = Self {
            phase: start,
            token: Token { ownership, run: 0, fetch: 0 },
            paused: false,
            unwanted: false,
            revoking: false,
            reset_strategy,
            fetch_offset: 0,
            processed: None,
            committed: None,
            commits_under_way: 0,
            commit_in_doubt: false,
            high_watermark: None,
            last_stable_offset: None,
            log_start_offset: None,
            route: None,
            has_leader: false,
            preferred_replica: None,
            lookup_under_way: false,
            health: Health::default(),
        };
        state.jump(start);
        state
    }

    pub(in crate::consumer) fn phase(&self) -> Phase {
        self.phase
    }

    pub(in crate::consumer) fn token(&self) -> Token {
        self.token
    }

    pub(in crate::consumer) fn route(&self) -> Option<Route> {
        self.route.filter(|_| self.has_leader)
    }

    /// The id of the topic that the position belongs to.
    pub(in crate::consumer) fn topic_id(&self) -> Option<TopicId> {
        self.route?.topic_id
    }

    /// Whether the position is in a topic that has been replaced by the one at `route`.
    pub(in crate::consumer) fn is_of_earlier_topic(&self, route: Route) -> bool {
        let ids = self.topic_id().zip(route.topic_id);
        self.position().is_some() && ids.is_some_and(|(old, new)| old != new)
    }

    /// The broker to fetch from.
    pub(in crate::consumer) fn source(&self) -> Option<i32> {
        self.leader().map(|leader| self.preferred_replica().unwrap_or(leader))
    }

    pub(in crate::consumer) fn is_fetchable(&self) -> bool {
        matches!(self.phase, Phase::Fetching(_)) && !self.is_withheld()
    }

    /// Whether the application or the group holds the partition back.
    pub(in crate::consumer) fn is_withheld(&self) -> bool {
        self.paused || self.unwanted || self.revoking
    }

    pub(in crate::consumer) fn set_unwanted(&mut self, unwanted: bool) {
        if unwanted != std::mem::replace(&mut self.unwanted, unwanted) {
            self.health.forget_outage();
            self.rewind();
        }
    }

    pub(in crate::consumer) fn begin_revoking(&mut self) {
        self.revoking = true;
        self.rewind();
    }

    pub(in crate::consumer) fn has_commits_under_way(&self) -> bool {
        self.commits_under_way > 0
    }

    pub(in crate::consumer) fn lag(&self, read_committed: bool) -> Option<i64> {
        let end = if read_committed { self.last_stable_offset } else { self.high_watermark };
        Some((end? - self.position()?).max(0))
    }

    pub(in crate::consumer) fn processed_position(&self) -> Option<Position> {
        self.processed
    }

    pub(in crate::consumer) fn set_paused(&mut self, paused: bool) {
        if paused != self.paused {
            self.health.forget_outage();
        }
        self.paused = paused;
    }

    /// A seek by the application, which also puts any trouble behind it.
    pub(in crate::consumer) fn seek(&mut self, to: Phase) {
        self.health = Health::default();
        if !self.has_leader {
            // The new position is meant for whichever topic has this name now.
            self.route = None;
        }
        self.jump(to);
    }

    /// Begins a new run of deliveries. A position with an epoch is checked first, if it can be.
    pub(in crate::consumer) fn jump(&mut self, to: Phase) {
        self.token.run += 1;
        self.phase = to;
        self.processed = to.position();
        self.rewind();
        self.validate_if_possible();
    }

    /// Gives up what was prefetched or asked for, and keeps the position.
    pub(in crate::consumer) fn rewind(&mut self) {
        self.token.fetch += 1;
        self.lookup_under_way = false;
        self.fetch_offset = self.position().unwrap_or(0);
    }

    /// Moves the position back within the run of `token`. Unlike a seek, this never counts more
    /// as processed, and other batches of the run can still be given back.
    pub(in crate::consumer) fn take_back(&mut self, token: Token, to: Position) {
        if self.token.same_run(token)
            && let Phase::Fetching(position) | Phase::AwaitValidation(position) = &mut self.phase
            && to.offset < position.offset
        {
            *position = to;
            if self.processed.is_some_and(|processed| processed.offset > to.offset) {
                self.processed = Some(to);
            }
            self.rewind();
        }
    }

    fn validate_if_possible(&mut self) {
        if let Some(position) = self.phase.position() {
            let possible =
                position.epoch.is_some() && self.route.is_some_and(|r| r.leader_epoch.is_some());
            self.phase =
                if possible { Phase::AwaitValidation(position) } else { Phase::Fetching(position) };
        }
    }

    pub(in crate::consumer) fn validated(&mut self) {
        if let Phase::AwaitValidation(position) = self.phase {
            self.phase = Phase::Fetching(position);
        }
    }

    /// Moves the position over what has been handed out or filtered out.
    pub(in crate::consumer) fn advance(&mut self, to: Position) {
        if let Phase::Fetching(position) = &mut self.phase {
            *position = to;
        }
    }

    pub(in crate::consumer) fn mark_processed(&mut self) {
        self.processed = self.phase.position();
    }

    pub(in crate::consumer) fn commit_began(&mut self) {
        self.commits_under_way += 1;
    }

    pub(in crate::consumer) fn commit_ended(&mut self, confirmed: Option<i64>) {
        self.commits_under_way -= 1;
        self.commit_in_doubt = confirmed.is_none();
        self.committed = confirmed.or(self.committed);
    }

    /// Whether the group is sure to hold the processed offset, and to go on holding it.
    pub(in crate::consumer) fn is_committed(&self) -> bool {
        self.committed == self.processed() && self.commits_under_way == 0 && !self.commit_in_doubt
    }

    /// A new leader may lack what the old one sent, so prefetched data goes and the position is
    /// checked (KIP-320).
    pub(in crate::consumer) fn set_route(&mut self, route: Route) {
        let changed = self.route.replace(route) != Some(route);
        if changed || !self.has_leader {
            self.health.retry_at(None);
        }
        self.has_leader = true;
        if changed {
            self.preferred_replica = None;
            // The committed offset does not depend on the leader, so its lookup goes on.
            if !matches!(self.phase, Phase::Initializing { .. }) {
                self.rewind();
                self.validate_if_possible();
            }
        }
    }

    pub(in crate::consumer) fn lose_leader(&mut self) {
        self.has_leader = false;
        self.preferred_replica = None;
    }

    /// Naming the same follower again does not extend its time.
    pub(in crate::consumer) fn prefer_replica(&mut self, replica: i32, until: Instant) {
        if self.preferred_replica() != Some(replica) {
            self.preferred_replica = Some((replica, until));
        }
    }

    pub(in crate::consumer) fn preferred_until(&self) -> Option<Instant> {
        self.preferred_replica.map(|(_, until)| until)
    }

    pub(in crate::consumer) fn return_to_leader(&mut self) {
        self.preferred_replica = None;
    }
}
