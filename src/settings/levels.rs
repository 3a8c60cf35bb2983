//! The keys for compression levels: Java's one for each codec, and librdkafka's one for all.

use gracchus_protocol::Compression as Codec;

use super::Settings;
use super::values::{Reason, within};
use crate::ProducerBuilder;
use crate::producer::{NO_LEVELS, shortfall};

const LIBRDKAFKAS_KEY: &str = "compression.level";
const JAVAS_KEYS: [(Codec, &str); 3] = [
    (Codec::Gzip, "compression.gzip.level"),
    (Codec::Lz4, "compression.lz4.level"),
    (Codec::Zstd, "compression.zstd.level"),
];
/// Below this level, LZ4's frame library uses its fast mode.
const LZ4_FIRST_HIGH_LEVEL: i32 = 3;

/// A level by Java's numbers, and the key that asks for it.
struct Asked {
    codec: Codec,
    level: i32,
    key: &'static str,
}

impl Settings {
    pub(super) fn configure_levels(&self, builder: ProducerBuilder) -> ProducerBuilder {
        // The builder warns of a level that a codec lacks, unless the settings have done so.
        let levels = self.asked_levels().map(|asked| match self.warns_of(&asked) {
            true => (asked.codec, asked.codec.nearest(asked.level).level()),
            false => (asked.codec, asked.level),
        });
        builder.levels_by_codec(levels.collect())
    }

    pub(super) fn doubts_about_levels(&self) -> impl Iterator<Item = String> {
        let bad_values = (JAVAS_KEYS.iter())
            .filter_map(|(codec, key)| self.doubt_about_value(key, |it| javas_level(*codec, it)))
            .chain(self.doubt_about_value(LIBRDKAFKAS_KEY, librdkafkas_level));
        let lacking = self.asked_levels().filter(|it| self.warns_of(it)).filter_map(|asked| {
            let shortfall = shortfall(asked.codec, asked.level)?;
            Some(format!(
                "{} asks for a level that is not available: {shortfall}",
                self.label(asked.key)
            ))
        });
        let is_in_vain = self.codec() == Some(Codec::Snappy)
            && self.librdkafkas_level().is_some_and(|level| level > 0);
        let in_vain = is_in_vain
            .then(|| format!("{} has no effect: {NO_LEVELS}", self.label(LIBRDKAFKAS_KEY)));
        bad_values.chain(lacking).chain(in_vain)
    }

    /// The key for one codec beats the key for all.
    fn asked_levels(&self) -> impl Iterator<Item = Asked> {
        JAVAS_KEYS.into_iter().filter_map(|(codec, key)| {
            match self.valid(key, |it| javas_level(codec, it)) {
                Some(level) => Some(Asked { codec, level, key }),
                None => {
                    let level = in_javas_numbers(codec, self.librdkafkas_level()?);
                    Some(Asked { codec, level, key: LIBRDKAFKAS_KEY })
                }
            }
        })
    }

    /// What librdkafka's key means is known only once the codec is.
    fn warns_of(&self, asked: &Asked) -> bool {
        asked.key != LIBRDKAFKAS_KEY || self.codec() == Some(asked.codec)
    }

    fn codec(&self) -> Option<Codec> {
        self.values.producing.compression?.codec()
    }

    /// To librdkafka, -1 means each codec's default.
    fn librdkafkas_level(&self) -> Option<i32> {
        self.valid(LIBRDKAFKAS_KEY, librdkafkas_level).filter(|level| *level != -1)
    }
}

fn javas_level(codec: Codec, value: &str) -> Result<i32, Reason> {
    let default = value.trim().parse().ok().filter(|level| codec.means_default(*level));
    default.map_or_else(|| within(value, codec.kafka_levels().unwrap_or(0..=0)), Ok)
}

fn librdkafkas_level(value: &str) -> Result<i32, Reason> {
    within(value, -1..=12)
}

fn in_javas_numbers(codec: Codec, level: i32) -> i32 {
    let fast = Codec::Lz4.default_level();
    match codec {
        Codec::Lz4 if level < LZ4_FIRST_HIGH_LEVEL => fast,
        // Java has no number for the high-compression mode at this level, so take the next.
        Codec::Lz4 if level == fast => fast + 1,
        _ => level,
    }
}
