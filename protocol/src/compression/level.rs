//! Which compression levels Kafka has, and which of them our codecs have.

use std::ops::RangeInclusive;

use super::Compression;

/// A codec at one of the levels that it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Compressor {
    codec: Compression,
    level: i32,
}

impl Compression {
    /// The levels that Java's producer takes. Snappy has none.
    pub fn kafka_levels(self) -> Option<RangeInclusive<i32>> {
        match self {
            Self::Gzip => Some(1..=9),
            Self::Snappy => None,
            Self::Lz4 => Some(1..=17),
            Self::Zstd => Some(-131_072..=22),
        }
    }

    /// The levels that are implemented here, by Java's numbers.
    pub fn own_levels(self) -> RangeInclusive<i32> {
        match self {
            // At 0 nothing shrinks. Only librdkafka takes that.
            Self::Gzip => 0..=9,
            Self::Snappy => 0..=0,
            // Java uses LZ4's fast mode at 9, and its high-compression mode at every other level.
            Self::Lz4 => 9..=9,
            Self::Zstd => -7..=4,
        }
    }

    /// The same as Java's.
    pub fn default_level(self) -> i32 {
        match self {
            Self::Gzip => 6,
            Self::Snappy => 0,
            Self::Lz4 => 9,
            Self::Zstd => 3,
        }
    }

    /// Whether zlib or Zstandard takes this number to mean its default level.
    pub fn means_default(self, level: i32) -> bool {
        matches!((self, level), (Self::Gzip, -1) | (Self::Zstd, 0))
    }

    /// The codec at the nearest level that it has.
    pub fn nearest(self, level: i32) -> Compressor {
        let (least, most) = self.own_levels().into_inner();
        let level = if self.means_default(level) { self.default_level() } else { level };
        Compressor { codec: self, level: level.clamp(least, most) }
    }
}

impl Compressor {
    pub fn codec(self) -> Compression {
        self.codec
    }

    pub fn level(self) -> i32 {
        self.level
    }
}

impl From<Compression> for Compressor {
    fn from(codec: Compression) -> Self {
        Self { codec, level: codec.default_level() }
    }
}
