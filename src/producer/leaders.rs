//! What a producer knows of a topic's partitions.

use std::sync::Arc;

/// A topic's partitions and their leaders, as a producer knew them at one moment. It is for a
/// program that chooses partitions itself, and is cheap to clone.
///
/// ```no_run
/// use gracchus::ProducerRecord;
///
/// # async fn example(producer: gracchus::Producer) -> gracchus::Result<()> {
/// let leaders = producer.look_up("clicks").await?;
/// let available = (0..leaders.partition_count()).find(|it| leaders.of(*it).is_some());
/// producer.send(ProducerRecord::to("clicks").partition(available.unwrap_or(0))).await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Leaders(Arc<[Option<i32>]>);

impl Leaders {
    pub(super) fn new(by_partition: impl IntoIterator<Item = Option<i32>>) -> Self {
        Self(by_partition.into_iter().collect())
    }

    /// How many partitions the topic has, which is one at least.
    #[inline]
    pub fn partition_count(&self) -> i32 {
        self.0.len() as i32
    }

    /// The broker that leads a partition. It is `None` while none does, and for a partition that the
    /// topic lacks.
    #[inline]
    pub fn of(&self, partition: i32) -> Option<i32> {
        *self.0.get(usize::try_from(partition).ok()?)?
    }
}
