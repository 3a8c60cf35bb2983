//! Places in a partition, and the numbers that stand for them.

const END: i64 = -1;
const BEGINNING: i64 = -2;
const STORED: i64 = -1000;
const INVALID: i64 = -1001;
/// The numbers from here down count back from the end.
const TAIL: i64 = -2000;

/// A place in a partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Offset {
    /// The oldest message that the partition still has.
    Beginning,
    /// The place after the newest message.
    End,
    /// What the group has committed.
    Stored,
    /// None is known, or none was given.
    Invalid,
    /// This offset, which must not be negative.
    Offset(i64),
    /// This many offsets before the end, which must be at least 1.
    OffsetTail(i64),
}

impl Offset {
    /// Reads one of librdkafka's numbers, in which negative ones have special meanings.
    pub fn from_raw(raw_offset: i64) -> Offset {
        match raw_offset {
            ..=TAIL => Self::OffsetTail(TAIL - raw_offset),
            INVALID => Self::Invalid,
            STORED => Self::Stored,
            BEGINNING => Self::Beginning,
            END => Self::End,
            offset => Self::Offset(offset),
        }
    }

    /// librdkafka's number for this place, unless it is out of range.
    pub fn to_raw(self) -> Option<i64> {
        match self {
            Self::Offset(..0) | Self::OffsetTail(..=0) => None,
            Self::Offset(offset) => Some(offset),
            Self::OffsetTail(back) => TAIL.checked_sub(back),
            Self::Invalid => Some(INVALID),
            Self::Stored => Some(STORED),
            Self::Beginning => Some(BEGINNING),
            Self::End => Some(END),
        }
    }
}
