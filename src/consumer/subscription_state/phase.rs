//! The plain values that a partition's state is made of.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::{CommittedOffset, ResetCause};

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
    pub(super) ownership: u64,
    /// Changes when the position jumps, which ends an unbroken run of deliveries.
    pub(super) run: u64,
    /// Changes when prefetched data is thrown away.
    pub(super) fetch: u64,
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

/// Where a partition's read ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::consumer) enum StopAt {
    Never,
    /// Nothing is fetched until it has been looked up.
    Unknown,
    Offset(i64),
}

impl ResetTarget {
    /// In milliseconds since the epoch, if the target is a time.
    pub fn timestamp(self) -> Option<i64> {
        match self {
            Self::Earliest | Self::Latest => None,
            Self::Timestamp(millis) => Some(millis),
            Self::Ago(age) => {
                let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
                Some(now.saturating_sub(age).as_millis() as i64)
            }
        }
    }
}
