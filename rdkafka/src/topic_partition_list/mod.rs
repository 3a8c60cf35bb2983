//! Lists of partitions with their offsets, which many calls take and give.

mod element;
mod entry;
mod offset;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
pub use element::TopicPartitionListElem;
use element::in_range;
pub(crate) use entry::Entry;
use entry::Slot;
pub use offset::Offset;

/// The partition of an element that stands for a whole topic.
const UNASSIGNED: i32 = -1;

/// Partitions in the order added, each with an offset. A partition may be there more than once.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::{Offset, TopicPartitionList};
///
/// let mut list = TopicPartitionList::new();
/// list.add_partition_range("orders", 0, 2);
/// list.set_partition_offset("orders", 1, Offset::Offset(42))?;
/// assert_eq!(list.elements()[1].offset(), Offset::Offset(42));
/// # Ok::<(), rdkafka::error::KafkaError>(())
/// ```
#[derive(Clone)]
pub struct TopicPartitionList {
    slots: Vec<Slot>,
    /// What librdkafka would have reserved.
    capacity: usize,
}

impl TopicPartitionList {
    /// An empty list.
    pub fn new() -> TopicPartitionList {
        Self::with_capacity(5)
    }

    /// An empty list with this [`capacity`](Self::capacity).
    pub fn with_capacity(capacity: usize) -> TopicPartitionList {
        Self { slots: Vec::new(), capacity }
    }

    /// A list of the map's partitions, in no particular order. It fails if an offset is out of range.
    pub fn from_topic_map(
        topic_map: &HashMap<(String, i32), Offset>,
    ) -> KafkaResult<TopicPartitionList> {
        let mut list = Self::with_capacity(topic_map.len());
        for ((topic, partition), &offset) in topic_map {
            list.add_partition(topic, *partition).set_offset(offset)?;
        }
        Ok(list)
    }

    /// How many elements there are.
    pub fn count(&self) -> usize {
        self.slots.len()
    }

    /// A number that is never below the count, and grows as it does in rdkafka. It limits nothing.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Adds an element that stands for a whole topic, with the partition -1.
    pub fn add_topic_unassigned<'a>(&'a mut self, topic: &str) -> TopicPartitionListElem<'a> {
        self.add_partition(topic, UNASSIGNED)
    }

    /// Adds a partition without an offset.
    pub fn add_partition<'a>(
        &'a mut self,
        topic: &str,
        partition: i32,
    ) -> TopicPartitionListElem<'a> {
        // Neighbours are mostly of one topic, and can share its name.
        let topic = match self.slots.last() {
            Some(last) if *last.topic == *topic => last.topic.clone(),
            _ => Arc::from(topic),
        };
        TopicPartitionListElem::new(self.push(Entry::new(topic, partition, Offset::Invalid)))
    }

    /// Adds the partitions from the first number up to and including the second.
    pub fn add_partition_range(&mut self, topic: &str, start_partition: i32, stop_partition: i32) {
        for partition in start_partition..=stop_partition {
            self.add_partition(topic, partition);
        }
    }

    /// Sets the offset of the partition's first element. It fails if the offset is out of range, or
    /// if the list lacks the partition.
    pub fn set_partition_offset(
        &mut self,
        topic: &str,
        partition: i32,
        offset: Offset,
    ) -> KafkaResult<()> {
        let offset = in_range(offset)?;
        match self.find_partition(topic, partition) {
            Some(mut element) => element.set_offset(offset),
            None => Err(KafkaError::SetPartitionOffset(RDKafkaErrorCode::UnknownPartition)),
        }
    }

    /// Adds the partition, and then [sets its offset](Self::set_partition_offset). So it stays in
    /// the list if that fails, and if it was there already, the earlier element gets the offset.
    pub fn add_partition_offset(
        &mut self,
        topic: &str,
        partition: i32,
        offset: Offset,
    ) -> KafkaResult<()> {
        self.add_partition(topic, partition);
        self.set_partition_offset(topic, partition, offset)
    }

    /// The partition's first element.
    pub fn find_partition(
        &self,
        topic: &str,
        partition: i32,
    ) -> Option<TopicPartitionListElem<'_>> {
        let is_wanted = |slot: &&Slot| slot.partition == partition && *slot.topic == *topic;
        self.slots.iter().find(is_wanted).map(TopicPartitionListElem::new)
    }

    /// Gives every element this offset, unless it is out of range.
    pub fn set_all_offsets(&mut self, offset: Offset) -> Result<(), KafkaError> {
        self.iter().try_for_each(|mut element| element.set_offset(offset))
    }

    /// All elements, in order.
    pub fn elements(&self) -> Vec<TopicPartitionListElem<'_>> {
        self.iter().collect()
    }

    /// The elements of one topic, in order.
    pub fn elements_for_topic<'a>(&'a self, topic: &str) -> Vec<TopicPartitionListElem<'a>> {
        self.iter().filter(|element| element.topic() == topic).collect()
    }

    /// Each partition's offset. Of several elements for one partition, the last counts.
    pub fn to_topic_map(&self) -> HashMap<(String, i32), Offset> {
        self.iter().map(|it| ((it.topic().into(), it.partition()), it.offset())).collect()
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        self.slots.iter().map(|slot| slot.entry().clone()).collect()
    }

    /// Writes a call's results into the list that it was given. `change` runs under no lock, and
    /// must leave the topic and the partition as they are.
    pub(crate) fn update(&self, mut change: impl FnMut(&mut Entry)) {
        for slot in &self.slots {
            let mut entry = slot.entry().clone();
            change(&mut entry);
            debug_assert!(entry.topic == slot.topic && entry.partition == slot.partition);
            *slot.entry() = entry;
        }
    }

    fn iter(&self) -> impl Iterator<Item = TopicPartitionListElem<'_>> {
        self.slots.iter().map(TopicPartitionListElem::new)
    }

    fn push(&mut self, entry: Entry) -> &Slot {
        let index = self.slots.len();
        if index == self.capacity {
            self.capacity += if index < 2 { 1 } else { index.max(32) };
        }
        self.slots.push(Slot::new(entry));
        &self.slots[index]
    }
}

impl Default for TopicPartitionList {
    fn default() -> Self {
        Self::new()
    }
}

/// The order plays no part.
impl PartialEq for TopicPartitionList {
    fn eq(&self, other: &Self) -> bool {
        self.count() == other.count()
            && self.iter().all(|it| other.find_partition(it.topic(), it.partition()) == Some(it))
    }
}

impl fmt::Debug for TopicPartitionList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl FromIterator<Entry> for TopicPartitionList {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let slots: Vec<_> = entries.into_iter().map(Slot::new).collect();
        Self { capacity: slots.len(), slots }
    }
}

/// This panics if an offset is out of range, since it has no way to fail.
impl FromIterator<(String, i32, Offset)> for TopicPartitionList {
    fn from_iter<I: IntoIterator<Item = (String, i32, Offset)>>(items: I) -> Self {
        let items = items.into_iter();
        let mut list = Self::with_capacity(items.size_hint().0);
        for (topic, partition, offset) in items {
            let is_set = list.add_partition(&topic, partition).set_offset(offset).is_ok();
            assert!(is_set, "{offset:?} is out of range, for partition {partition} of {topic}");
        }
        list
    }
}

/// This panics if an offset is out of range, since it has no way to fail.
impl FromIterator<((String, i32), Offset)> for TopicPartitionList {
    fn from_iter<I: IntoIterator<Item = ((String, i32), Offset)>>(items: I) -> Self {
        Self::from_iter(items.into_iter().map(|(key, offset)| (key.0, key.1, offset)))
    }
}
