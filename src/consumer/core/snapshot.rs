//! The copy of a consumer's state that the application can ask for.
//!
//! The types have the names of those in `subscription_state`, and add what other components know.

use std::collections::BTreeMap;

use super::position::FetchState;
use super::prefetch::LogBounds;
use super::subscription_state::SubscriptionType;
use super::watchdog::Unfinished;
use crate::TopicPartition;
use crate::consumer::config::OffsetResetStrategy;

/// A consumer's subscription and partitions at one moment. It comes from
/// [`Consumer::state`](crate::Consumer::state).
///
/// ```no_run
/// # fn example(consumer: gracchus::Consumer) {
/// for (partition, state) in consumer.state().partitions() {
///     println!("{partition} is at {:?}, committed {:?}", state.position(), state.committed());
/// }
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct SubscriptionState {
    pub(super) subscription_type: SubscriptionType,
    pub(super) assignment: BTreeMap<TopicPartition, TopicPartitionState>,
    pub(super) has_caught_up: bool,
}

impl SubscriptionState {
    /// How the consumer gets its partitions.
    pub fn subscription_type(&self) -> SubscriptionType {
        self.subscription_type
    }

    /// The state of one partition, if it is assigned.
    pub fn partition(&self, partition: impl Into<TopicPartition>) -> Option<&TopicPartitionState> {
        self.assignment.get(&partition.into())
    }

    /// Whether the partitions are known, and each [has caught up](TopicPartitionState::has_caught_up).
    /// It is `false` for a member that has none, since some may be on their way from another.
    pub fn has_caught_up(&self) -> bool {
        self.has_caught_up
    }

    /// Every assigned partition, in order.
    pub fn partitions(&self) -> impl Iterator<Item = (&TopicPartition, &TopicPartitionState)> {
        self.assignment.iter()
    }
}

/// One assigned partition at one moment.
#[derive(Debug, Clone)]
pub struct TopicPartitionState {
    pub(super) position: Option<i64>,
    pub(super) processed: Option<i64>,
    pub(super) committed: Option<i64>,
    pub(super) stop_offset: Option<i64>,
    pub(super) in_flight: usize,
    pub(super) first_unfinished: Option<Unfinished>,
    pub(super) paused: bool,
    pub(super) watermark: Option<i64>,
    pub(super) is_idle: bool,
    pub(super) has_caught_up: bool,
    pub(super) reset_strategy: OffsetResetStrategy,
    pub(super) fetch_state: FetchState,
    pub(super) log: LogBounds,
    pub(super) leader: Option<i32>,
    pub(super) preferred_replica: Option<i32>,
}

impl TopicPartitionState {
    /// The offset of the next record to be handed out, once that is known.
    pub fn position(&self) -> Option<i64> {
        self.position
    }

    /// The offset before which the application has finished every record. A polled batch is
    /// finished at the next poll or commit, and a stream's record when it is acknowledged.
    pub fn processed(&self) -> Option<i64> {
        self.processed
    }

    /// The last committed offset that the broker confirmed during this assignment.
    pub fn committed(&self) -> Option<i64> {
        self.committed
    }

    /// The offset before which a bounded read ends, once that is known.
    pub fn stop_offset(&self) -> Option<i64> {
        self.stop_offset
    }

    /// Whether the position has reached the stop offset.
    pub fn is_finished(&self) -> bool {
        self.stop_offset.zip(self.position).is_some_and(|(stop, position)| position >= stop)
    }

    /// Whether the position has reached the end of the log, or the stop offset, at any time since
    /// the partition was assigned or last sought.
    pub fn has_caught_up(&self) -> bool {
        self.has_caught_up
    }

    /// How many records from a stream are waiting to be acknowledged.
    pub fn in_flight(&self) -> usize {
        self.in_flight
    }

    /// The record that the partition's commits are waiting for, and for how long they have been.
    pub fn first_unfinished(&self) -> Option<Unfinished> {
        self.first_unfinished
    }

    /// Whether the application has paused the partition.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// Its watermark in event time. See [`Consumer::watermark_of`](crate::Consumer::watermark_of).
    pub fn watermark(&self) -> Option<i64> {
        self.watermark
    }

    /// Whether it has been [silent](crate::event_time::Watermarks::idle_after) for so long that the
    /// consumer's watermark does not wait for it.
    pub fn is_idle(&self) -> bool {
        self.is_idle
    }

    /// Where the position goes if there is none, or it is out of range.
    pub fn reset_strategy(&self) -> OffsetResetStrategy {
        self.reset_strategy
    }

    /// Whether the partition can be fetched.
    pub fn fetch_state(&self) -> FetchState {
        self.fetch_state
    }

    /// The end of the log, as last heard from a broker.
    pub fn high_watermark(&self) -> Option<i64> {
        self.log.high_watermark
    }

    /// The start of the oldest open transaction or else the end of the log, as last heard from a broker.
    pub fn last_stable_offset(&self) -> Option<i64> {
        self.log.last_stable_offset
    }

    /// The start of the log as of the last fetch.
    pub fn log_start_offset(&self) -> Option<i64> {
        self.log.start_offset
    }

    /// The id of the leading broker, if one is known.
    pub fn leader(&self) -> Option<i32> {
        self.leader
    }

    /// The id of the follower that is fetched from in place of the leader, if any.
    pub fn preferred_replica(&self) -> Option<i32> {
        self.preferred_replica
    }
}
