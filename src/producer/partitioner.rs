//! Choosing a record's partition.

use std::fmt;
use std::sync::Arc;

use gracchus_protocol::key_hash;

use super::record::ProducerRecord;

type Choose = dyn Fn(&ProducerRecord<'_>, i32) -> i32 + Send + Sync;

/// Chooses the partition of a record that names none.
///
/// ```no_run
/// use gracchus::Partitioner;
///
/// # fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// // Keys go where librdkafka would put them.
/// let migrated = client.producer().partitioner(Partitioner::crc32()).build()?;
///
/// let by_length = Partitioner::custom(|record, partitions| {
///     record.get_key().map_or(0, |key| key.len() as i32 % partitions)
/// });
/// let custom = client.producer().partitioner(by_length).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Partitioner(Rule);

#[derive(Clone, Default)]
enum Rule {
    #[default]
    Murmur2,
    /// The same hash under librdkafka's name, which is not adaptive unless it is asked to be.
    Murmur2Random,
    Crc32,
    Fnv1a,
    /// Hashes a missing key as an empty one, so that all such records share a partition.
    Always(fn(&[u8]) -> u32),
    /// Spreads records with keys evenly, whatever their keys.
    Spread,
    Sticky,
    RoundRobin,
    Fixed(u32),
    Custom(Arc<Choose>),
}

/// As much of the choice as can be made without the producer's lock.
#[derive(Clone, Copy)]
pub enum Choice {
    Exactly(i32),
    /// This number, modulo the number of partitions.
    Hashed(u32),
    Sticky,
    Next,
}

impl Partitioner {
    /// Java's default: a key's murmur2 hash. Records without a key stay with one partition for about
    /// a batch, and [avoid a slow broker](crate::ProducerBuilder::adaptive_partitioning).
    pub fn murmur2() -> Self {
        Self(Rule::Murmur2)
    }

    /// librdkafka's default: a key's CRC-32. An empty key counts as none.
    pub fn crc32() -> Self {
        Self(Rule::Crc32)
    }

    /// Sarama's default: a key's FNV-1a hash. Records without a key stay with one partition for
    /// about a batch.
    pub fn fnv1a() -> Self {
        Self::FNV1A_RANDOM
    }

    /// Each partition that has a leader in turn, whatever the key.
    pub fn round_robin() -> Self {
        Self(Rule::RoundRobin)
    }

    /// Flink's fixed partitioner: everything goes to `subtask` modulo the number of partitions.
    pub fn fixed(subtask: u32) -> Self {
        Self(Rule::Fixed(subtask))
    }

    /// `choose` gets each record and its topic's number of partitions.
    pub fn custom(
        choose: impl Fn(&ProducerRecord<'_>, i32) -> i32 + Send + Sync + 'static,
    ) -> Self {
        Self(Rule::Custom(Arc::new(choose)))
    }

    /// Where records with this key go in a topic of so many partitions. It is `None` if the key does
    /// not decide that, for a custom partitioner, and if there are no partitions.
    ///
    /// ```
    /// use gracchus::Partitioner;
    ///
    /// assert_eq!(Partitioner::crc32().partition_of(b"B", 3), Some(1));
    /// assert_eq!(Partitioner::round_robin().partition_of(b"B", 3), None);
    /// ```
    #[inline]
    pub fn partition_of(&self, key: &[u8], partitions: i32) -> Option<i32> {
        match self.choose(&ProducerRecord::to("").key(key), || None)? {
            Choice::Hashed(hash) => Some(hash.checked_rem(partitions.try_into().ok()?)? as i32),
            Choice::Exactly(_) | Choice::Sticky | Choice::Next => None,
        }
    }

    /// Whether it is Java's built-in partitioner, which is adaptive by default.
    pub(super) fn is_javas(&self) -> bool {
        matches!(self.0, Rule::Murmur2 | Rule::Sticky)
    }

    /// `None` if it needs the number of partitions, and that is not known yet.
    #[inline]
    pub(super) fn choose(
        &self,
        record: &ProducerRecord<'_>,
        partitions: impl FnOnce() -> Option<i32>,
    ) -> Option<Choice> {
        Some(match (record.partition, &self.0, record.key) {
            (Some(partition), ..) => Choice::Exactly(partition),
            (_, Rule::Murmur2 | Rule::Murmur2Random, Some(key)) => {
                Choice::Hashed(positive_murmur2(key))
            }
            (_, Rule::Crc32, Some(key @ [_, ..])) => Choice::Hashed(key_hash::crc32(key)),
            (_, Rule::Fnv1a, Some(key)) => Choice::Hashed(key_hash::fnv1a(key)),
            (_, Rule::Always(hash), key) => Choice::Hashed(hash(key.unwrap_or_default())),
            (_, Rule::RoundRobin, _) | (_, Rule::Spread, Some(_)) => Choice::Next,
            (_, Rule::Murmur2 | Rule::Murmur2Random | Rule::Crc32 | Rule::Fnv1a, _)
            | (_, Rule::Spread | Rule::Sticky, _) => Choice::Sticky,
            (_, Rule::Fixed(subtask), _) => Choice::Hashed(*subtask),
            (_, Rule::Custom(choose), _) => Choice::Exactly(choose(record, partitions()?)),
        })
    }
}

/// The rules that only settings can ask for. All but the last have librdkafka's names.
impl Partitioner {
    pub(crate) const CONSISTENT: Self = Self(Rule::Always(key_hash::crc32));
    pub(crate) const MURMUR2: Self = Self(Rule::Always(positive_murmur2));
    pub(crate) const MURMUR2_RANDOM: Self = Self(Rule::Murmur2Random);
    pub(crate) const FNV1A: Self = Self(Rule::Always(key_hash::fnv1a));
    pub(crate) const FNV1A_RANDOM: Self = Self(Rule::Fnv1a);
    pub(crate) const RANDOM: Self = Self(Rule::Spread);
    pub(crate) const IGNORING_KEYS: Self = Self(Rule::Sticky);
}

#[inline]
fn positive_murmur2(key: &[u8]) -> u32 {
    key_hash::murmur2(key) & 0x7fff_ffff
}

impl fmt::Debug for Partitioner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Rule::Murmur2 => f.write_str("murmur2"),
            Rule::Murmur2Random => f.write_str("murmur2_random"),
            Rule::Crc32 => f.write_str("crc32"),
            Rule::Fnv1a => f.write_str("fnv1a"),
            Rule::Always(_) => f.write_str("always_hashed"),
            Rule::Spread => f.write_str("spread"),
            Rule::Sticky => f.write_str("sticky"),
            Rule::RoundRobin => f.write_str("round_robin"),
            Rule::Fixed(subtask) => write!(f, "fixed({subtask})"),
            Rule::Custom(_) => f.write_str("custom"),
        }
    }
}
