//! A partition's position, and what stands in for it while it is being looked up.

use std::time::Duration;

use gracchus_protocol::records::Block;

use super::event::ResetCause;
use crate::consumer::config::OffsetResetStrategy;
use crate::{CommittedOffset, Error, Result, TopicPartition};

/// The next record to hand out. This is Java's `FetchPosition`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub offset: i64,
    /// The leader epoch of the last batch consumed, by which a truncation is detected.
    pub epoch: Option<i32>,
}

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

/// A [`FetchState`] together with what is known of the position in that state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PositionState {
    /// If nothing was committed, `fallback` is used in place of the reset strategy.
    Initializing {
        fallback: Option<ResetTarget>,
    },
    AwaitReset(ResetTarget, ResetReason),
    AwaitValidation(Position),
    Fetching(Position),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResetTarget {
    Earliest,
    Latest,
    Timestamp(i64),
    /// This long before the time of the lookup.
    Ago(Duration),
    /// This many records before the end, or before a bounded read's stop.
    Last(u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResetReason {
    /// The partition has had no position yet.
    Start,
    /// The application sought a place that has to be looked up.
    Seek,
    Lost(LostPosition),
}

/// A position that the log turned out not to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LostPosition {
    pub position: Position,
    pub cause: ResetCause,
    /// Set if only the epoch is in doubt. The records that follow may then be intact, so the reset
    /// must not pass over them.
    pub may_be_intact: bool,
}

impl Position {
    pub fn at(offset: i64) -> Self {
        Self { offset, epoch: None }
    }

    /// A position that the application has asked for.
    pub fn sought(partition: &TopicPartition, offset: &CommittedOffset) -> Result<Self> {
        if offset.offset < 0 {
            return Err(Error::usage("cannot seek to a negative offset")
                .with_partition(partition)
                .with_advice("use seek_to_beginning or seek_to_end"));
        }
        Ok(offset.into())
    }

    /// The position once the first `count` records of a block are consumed.
    pub fn within(block: &Block, count: usize) -> Self {
        let last = count.checked_sub(1).and_then(|index| block.get(index));
        let offset = match (last, block.get(count)) {
            (_, None) => block.next_offset(),
            (Some(last), Some(_)) => last.offset() + 1,
            (None, Some(first)) => first.offset(),
        };
        Self { offset, epoch: block.leader_epoch() }
    }

    /// Whichever comes first in the log, or `other` if they are level.
    pub fn or_earlier(self, other: impl Into<Option<Self>>) -> Self {
        other.into().filter(|other| other.offset <= self.offset).unwrap_or(self)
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

impl PositionState {
    pub fn position(self) -> Option<Position> {
        match self {
            Self::AwaitValidation(position) | Self::Fetching(position) => Some(position),
            Self::Initializing { .. } | Self::AwaitReset(..) => None,
        }
    }

    /// The position that a reset under way is to replace.
    pub fn lost(self) -> Option<LostPosition> {
        match self {
            Self::AwaitReset(_, ResetReason::Lost(lost)) => Some(lost),
            _ => None,
        }
    }

    /// The position, or else the one that is being replaced, unless that was in a deleted topic.
    pub fn last_known(self) -> Option<Position> {
        let lost = self.lost().filter(|lost| lost.cause != ResetCause::TopicRecreated);
        self.position().or(lost.map(|lost| lost.position))
    }

    pub fn is_awaiting_seek(self) -> bool {
        matches!(self, Self::AwaitReset(_, ResetReason::Seek))
    }

    pub fn fetch_state(self) -> FetchState {
        match self {
            Self::Initializing { .. } => FetchState::Initializing,
            Self::AwaitReset(..) => FetchState::AwaitReset,
            Self::AwaitValidation(_) => FetchState::AwaitValidation,
            Self::Fetching(_) => FetchState::Fetching,
        }
    }
}

impl ResetTarget {
    pub fn of(strategy: OffsetResetStrategy) -> Option<Self> {
        match strategy {
            OffsetResetStrategy::Earliest => Some(Self::Earliest),
            OffsetResetStrategy::Latest => Some(Self::Latest),
            OffsetResetStrategy::ByDuration(age) => Some(Self::Ago(age)),
            OffsetResetStrategy::None => None,
        }
    }

    /// The target's time, if it is one. That and `wall_clock` are in milliseconds since the epoch.
    pub fn timestamp(self, wall_clock: i64) -> Option<i64> {
        match self {
            Self::Earliest | Self::Latest | Self::Last(_) => None,
            Self::Timestamp(millis) => Some(millis),
            Self::Ago(age) => {
                let age = i64::try_from(age.as_millis()).unwrap_or(i64::MAX);
                Some(wall_clock.saturating_sub(age).max(0))
            }
        }
    }
}
