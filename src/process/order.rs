//! Which records must wait for each other.

use std::hash::{DefaultHasher, Hasher};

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
            Self::ByKey => {
                let mut hasher = DefaultHasher::new();
                hasher.write(record.key()?);
                Some(hasher.finish())
            }
            Self::ByPartition => Some(0),
            Self::Any => None,
        }
    }
}

/// A lane's number is a hash already, so a map need not hash it again.
#[derive(Default)]
pub(super) struct LaneHasher(u64);

impl Hasher for LaneHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, byte| hash.rotate_left(8) ^ u64::from(*byte));
    }

    fn write_u64(&mut self, lane: u64) {
        self.0 = lane;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
