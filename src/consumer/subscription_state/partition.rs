//! One assigned partition: its offsets, its leader, and the moves between fetch states.

use std::time::Instant;

use gracchus_protocol::TopicId;

use super::{FetchState, Health, Phase, Position, StopAt, Token};
use crate::cluster::Route;
use crate::consumer::OffsetResetStrategy;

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

    stop: StopAt,
    /// Where this ownership began, to measure progress from.
    first_position: Option<i64>,
    /// The offset after the last record that was handed out.
    delivered_until: Option<i64>,
    /// The oldest record that is yet to be acknowledged, and how many are out.
    unfinished: Option<Position>,
    in_flight: usize,
    pub(in crate::consumer) has_stream: bool,
    /// Nothing more is fetched for it until its reader has run out.
    pub(in crate::consumer) set_aside: bool,

    pub(in crate::consumer) high_watermark: Option<i64>,
    pub(in crate::consumer) last_stable_offset: Option<i64>,
    pub(in crate::consumer) log_start_offset: Option<i64>,

    /// The last route known. It outlives its leader, so that the next can be compared with it.
    route: Option<Route>,
    has_leader: bool,
    /// The topic that a restored position belongs to, until there is a route.
    expected_topic: Option<TopicId>,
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
    /// out since then may still be in the application's hands. Where records are acknowledged, it is
    /// the end of the finished prefix.
    pub fn processed(&self) -> Option<i64> {
        self.processed.map(|position| position.offset)
    }

    /// The last committed offset that the broker confirmed during this assignment.
    pub fn committed(&self) -> Option<i64> {
        self.committed
    }

    /// The offset before which a bounded read ends, once that is known.
    pub fn stop_offset(&self) -> Option<i64> {
        match self.stop {
            StopAt::Offset(offset) => Some(offset),
            StopAt::Never | StopAt::Unknown => None,
        }
    }

    /// Whether the position has reached the stop offset.
    pub fn is_finished(&self) -> bool {
        self.stop_offset().zip(self.position()).is_some_and(|(stop, position)| position >= stop)
    }

    /// How many records from a stream are waiting to be acknowledged.
    pub fn in_flight(&self) -> usize {
        self.in_flight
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
            stop: StopAt::Never,
            first_position: None,
            delivered_until: None,
            unfinished: None,
            in_flight: 0,
            has_stream: false,
            set_aside: false,
            expected_topic: None,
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
        self.route.map_or(self.expected_topic, |route| route.topic_id)
    }

    pub(in crate::consumer) fn expect_topic(&mut self, id: Option<TopicId>) {
        self.expected_topic = id;
    }

    pub(in crate::consumer) fn set_stop(&mut self, stop: StopAt) {
        self.stop = stop;
    }

    pub(in crate::consumer) fn first_position(&self) -> Option<i64> {
        self.first_position
    }

    pub(in crate::consumer) fn is_revoking(&self) -> bool {
        self.revoking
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
        matches!(self.phase, Phase::Fetching(_))
            && self.stop != StopAt::Unknown
            && !self.is_withheld()
    }

    /// Whether the application, the group or the stop holds the partition back.
    pub(in crate::consumer) fn is_withheld(&self) -> bool {
        self.paused || self.unwanted || self.revoking || self.is_finished()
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
        Some((self.log_end(read_committed)? - self.position()?).max(0))
    }

    pub(in crate::consumer) fn log_end(&self, read_committed: bool) -> Option<i64> {
        if read_committed { self.last_stable_offset } else { self.high_watermark }
    }

    /// What is processed, but never past the stop. A group that is past it already stays there.
    pub(in crate::consumer) fn committable(&self) -> Option<Position> {
        match (self.processed?, self.stop) {
            (_, StopAt::Unknown) => None,
            (processed, StopAt::Offset(stop)) if processed.offset > stop => {
                (self.committed < Some(stop)).then_some(Position::at(stop))
            }
            (processed, _) => Some(processed),
        }
    }

    /// The position, or the oldest record before it that is not acknowledged.
    pub(in crate::consumer) fn finished_prefix(&self) -> Option<Position> {
        self.unfinished.or(self.phase.position())
    }

    pub(in crate::consumer) fn set_unfinished(
        &mut self,
        oldest: Option<Position>,
        in_flight: usize,
    ) {
        (self.unfinished, self.in_flight) = (oldest, in_flight);
        self.mark_processed();
    }

    /// Whether its data waits for work on this partition, and not merely for its turn.
    pub(in crate::consumer) fn keeps_own_pace(&self, max_in_flight: usize) -> bool {
        self.has_stream || self.in_flight >= max_in_flight
    }

    pub(in crate::consumer) fn note_delivery(&mut self, until: i64) {
        self.delivered_until = Some(until);
    }

    /// Whether the group's offset covers every record that was handed out.
    pub(in crate::consumer) fn deliveries_are_committed(&self) -> bool {
        self.delivered_until <= self.committed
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
            (self.route, self.expected_topic) = (None, None);
        }
        self.jump(to);
    }

    /// Begins a new run of deliveries. A position with an epoch is checked first, if it can be.
    pub(in crate::consumer) fn jump(&mut self, to: Phase) {
        self.token.run += 1;
        self.phase = to;
        self.processed = to.position();
        self.first_position = self.first_position.or(self.position());
        (self.delivered_until, self.unfinished, self.in_flight) = (None, None, 0);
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
        self.processed = self.finished_prefix();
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
        self.committed == self.committable().map(|position| position.offset)
            && self.commits_under_way == 0
            && !self.commit_in_doubt
    }

    /// A new leader may lack what the old one sent, so prefetched data goes and the position is
    /// checked (KIP-320).
    pub(in crate::consumer) fn set_route(&mut self, route: Route) {
        let changed = self.route.replace(route) != Some(route);
        if changed || !self.has_leader {
            self.health.retry_now();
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
