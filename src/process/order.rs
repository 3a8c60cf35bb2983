//! Which records must wait for each other.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::OwnedRecord;

/// Which records are handled one after the other. All others run side by side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Order {
    /// Those with the same key in the same partition. A record without a key waits for none.
    #[default]
    ByKey,
    /// All of a partition.
    ByPartition,
    /// None.
    Any,
}

/// Names the records of a partition that run one after the other. Two keys that share a number only
/// wait for each other, so the key itself need not be kept.
pub(super) type LaneId = u64;

impl Order {
    pub(super) fn lane_of(self, record: &OwnedRecord) -> Option<LaneId> {
        match self {
            Self::ByKey => Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(record.key()?)),
            Self::ByPartition => Some(0),
            Self::Any => None,
        }
    }
}
