//! Choosing partitions as librdkafka does.

use std::hash::{BuildHasher, RandomState};

use gracchus::{Leaders, Partitioner};

use crate::config::NativeClientConfig;

pub(super) struct Rule {
    by_key: ByKey,
    /// For how many milliseconds messages without a key stay with one partition.
    sticky_millis: u64,
}

enum ByKey {
    /// A missing key counts as an empty one.
    AlwaysHashed(Partitioner),
    Hashed(Partitioner),
    Random,
    Custom,
}

/// Where one topic's messages without a key are going, and since when.
#[derive(Default)]
pub(super) struct Sticky(Option<(i32, i64)>);

impl Rule {
    pub fn read(config: &NativeClientConfig, is_custom: bool) -> Self {
        let by_key = match config.text("partitioner") {
            _ if is_custom => ByKey::Custom,
            Some("random") => ByKey::Random,
            Some("consistent") => ByKey::AlwaysHashed(Partitioner::crc32()),
            Some("murmur2") => ByKey::AlwaysHashed(Partitioner::murmur2()),
            Some("murmur2_random") => ByKey::Hashed(Partitioner::murmur2()),
            Some("fnv1a") => ByKey::AlwaysHashed(Partitioner::fnv1a()),
            Some("fnv1a_random") => ByKey::Hashed(Partitioner::fnv1a()),
            _ => ByKey::Hashed(Partitioner::crc32()),
        };
        let sticky = config.millis("sticky.partitioning.linger.ms");
        Self { by_key, sticky_millis: sticky.as_millis() as u64 }
    }

    /// Whether the application's partitioner places such a message.
    pub fn needs_asking(&self, key: Option<&[u8]>) -> bool {
        matches!(self.by_key, ByKey::Custom) && (key.is_some() || self.sticky_millis == 0)
    }

    /// `None` if the application's partitioner must be asked. `now` is in milliseconds.
    #[inline]
    pub fn choose(
        &self,
        key: Option<&[u8]>,
        leaders: &Leaders,
        sticky: &mut Sticky,
        now: i64,
    ) -> Option<i32> {
        let count = leaders.partition_count();
        let by_key = match (&self.by_key, key) {
            // The native CRC-32 leaves out the empty key, whose checksum is 0.
            (ByKey::AlwaysHashed(hash), key) => {
                hash.partition_of(key.unwrap_or_default(), count).or(Some(0))
            }
            (ByKey::Hashed(hash), Some(key)) => hash.partition_of(key, count),
            (ByKey::Random, Some(_)) => Some(random(leaders)),
            _ if self.needs_asking(key) => return None,
            _ => None,
        };
        Some(by_key.unwrap_or_else(|| sticky.choose(leaders, self.sticky_millis, now)))
    }
}

impl Sticky {
    #[inline]
    fn choose(&mut self, leaders: &Leaders, millis: u64, now: i64) -> i32 {
        let lasts = |(partition, since): &(i32, i64)| {
            now.abs_diff(*since) < millis && leaders.of(*partition).is_some()
        };
        self.0.insert(self.0.filter(lasts).unwrap_or_else(|| (random(leaders), now))).0
    }
}

/// A partition that has a leader, if any has.
fn random(leaders: &Leaders) -> i32 {
    // Each `RandomState` has keys of its own.
    let (draw, count) = (RandomState::new().hash_one(()), leaders.partition_count());
    let first = (draw % count as u64) as i32;
    let has_leader = |partition: &i32| leaders.of(*partition).is_some();
    if has_leader(&first) {
        return first;
    }
    let available = || (0..count).filter(has_leader);
    let place = (draw >> 32) as usize % available().count().max(1);
    available().nth(place).unwrap_or(first)
}
