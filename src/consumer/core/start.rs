//! Where a partition that the application assigns is first read from.

use gracchus_protocol::TopicId;

use super::position::{Position, PositionState, ResetReason, ResetTarget};
use crate::TopicPartition;
use crate::checkpoint::SavedPosition;
use crate::consumer::config::{Config, Start};

pub const COMMITTED: PositionState = PositionState::Initializing { fallback: None };
const COMMITTED_OR_EARLIEST: PositionState =
    PositionState::Initializing { fallback: Some(ResetTarget::Earliest) };

fn reset_to(target: ResetTarget) -> PositionState {
    PositionState::AwaitReset(target, ResetReason::Start)
}

/// The restored checkpoint beats the start mode. It also says which topic its offset is of.
pub fn of_assigned(
    partition: &TopicPartition,
    config: &Config,
) -> (PositionState, Option<TopicId>) {
    let saved = config.restored.as_ref().and_then(|checkpoint| checkpoint.start_of(partition));
    let start = match saved {
        Some(SavedPosition::At { offset, leader_epoch: epoch, topic_id }) => {
            return (PositionState::Fetching(Position { offset, epoch }), topic_id);
        }
        Some(SavedPosition::Committed) => COMMITTED,
        Some(SavedPosition::CommittedOrEarliest) => COMMITTED_OR_EARLIEST,
        Some(SavedPosition::Earliest) => reset_to(ResetTarget::Earliest),
        Some(SavedPosition::Latest) => reset_to(ResetTarget::Latest),
        Some(SavedPosition::Timestamp(millis)) => reset_to(ResetTarget::Timestamp(millis)),
        Some(SavedPosition::Last(count)) => reset_to(ResetTarget::Last(count)),
        None => by_start_mode(partition, &config.start),
    };
    (start, None)
}

fn by_start_mode(partition: &TopicPartition, mode: &Start) -> PositionState {
    match mode {
        Start::Committed => COMMITTED,
        Start::Earliest => reset_to(ResetTarget::Earliest),
        Start::Latest => reset_to(ResetTarget::Latest),
        Start::Timestamp(millis) => reset_to(ResetTarget::Timestamp(*millis)),
        Start::Last(count) => reset_to(ResetTarget::Last(*count)),
        Start::Offsets(offsets) => offsets
            .get(partition)
            .map_or(COMMITTED, |offset| PositionState::Fetching(Position::at(*offset))),
    }
}

/// All of a partition that appears later was written after the start, so all of it is read.
pub fn of_added(config: &Config) -> PositionState {
    if config.start == Start::Committed && config.restored.is_none() {
        return COMMITTED_OR_EARLIEST;
    }
    reset_to(ResetTarget::Earliest)
}

/// A topic that did not exist at the start had no records then. When it appears, "the end" must
/// therefore mean its beginning. This is `None` if the start mode cannot mean the end.
pub fn of_awaited(config: &Config) -> Option<PositionState> {
    let may_mean_the_end =
        matches!(config.start, Start::Latest | Start::Last(_) | Start::Committed);
    (may_mean_the_end && ResetTarget::of(config.reset()).is_some()).then(|| of_added(config))
}

/// How a checkpoint stores a start that has not been looked up yet.
pub fn to_saved(start: PositionState, wall_clock: i64) -> SavedPosition {
    match start {
        PositionState::AwaitReset(ResetTarget::Last(count), _) => SavedPosition::Last(count),
        PositionState::AwaitReset(target, _) => match target.timestamp(wall_clock) {
            Some(millis) => SavedPosition::Timestamp(millis),
            None if target == ResetTarget::Latest => SavedPosition::Latest,
            None => SavedPosition::Earliest,
        },
        COMMITTED_OR_EARLIEST => SavedPosition::CommittedOrEarliest,
        _ => SavedPosition::Committed,
    }
}
