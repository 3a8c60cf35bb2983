//! Where reading starts, and where it goes when that place is gone.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Error, Result, TopicPartition};

/// Where a newly assigned partition is read from. All but `Last` are start modes of Flink's consumer.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Start {
    /// The group's committed offset. Without one, or without a group, the
    /// [reset strategy](OffsetResetStrategy) decides.
    #[default]
    Committed,
    /// The oldest record that is kept.
    Earliest,
    /// The end, so that only new records are read.
    Latest,
    /// The first record at or after this many milliseconds since the epoch, or else the end.
    Timestamp(i64),
    /// The next offset to read in each partition. One that is not listed starts as `Committed`.
    Offsets(BTreeMap<TopicPartition, i64>),
    /// This many records before the end of each partition, or its oldest record if it has fewer.
    /// A bounded read counts back from its stop.
    ///
    /// Only records that would be delivered count, so the offsets of transaction markers and of
    /// compacted records do not. To count them, the consumer reads them once beforehand.
    Last(u64),
}

impl Start {
    /// [`Start::Offsets`] from pairs, such as `[(("orders", 0), 42)]`.
    pub fn offsets(offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>) -> Self {
        Self::Offsets(offsets.into_iter().map(|(partition, at)| (partition.into(), at)).collect())
    }

    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Timestamp(..0) => Err(Error::config("the start timestamp is before 1970")),
            Self::Offsets(offsets) => match offsets.iter().find(|(_, offset)| **offset < 0) {
                Some((partition, _)) => {
                    Err(Error::config("the start offset is negative").with_partition(partition))
                }
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    /// Someone who asks for old records would lose some by a reset to the end.
    pub(super) fn default_reset(&self) -> OffsetResetStrategy {
        match self {
            Self::Committed | Self::Latest => OffsetResetStrategy::Latest,
            _ => OffsetResetStrategy::Earliest,
        }
    }
}

/// Where a partition is read from when it has no committed offset, or its position is no longer
/// in the log. This is Java's `auto.offset.reset`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OffsetResetStrategy {
    /// The oldest record that is kept.
    Earliest,
    /// The end, so that only new records are read.
    Latest,
    /// The first record that is no older than this, or else the end.
    ByDuration(Duration),
    /// Nowhere: polling gives an error until the application seeks.
    None,
}
