//! Records that have been accepted before their partition could be told.
//!
//! `try_send` cannot wait for a topic's metadata, so its record is *held* here meanwhile. While a
//! topic has held records, all of its later ones are held behind them, which keeps their order.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use gracchus_protocol::records::{BatchBuilder, NewRecord};

use super::batch::{Age, BATCH_OVERHEAD_BYTES, Batch, OpenBatch};
use super::partition::{Appended, Room};
use super::searches::SearchId;
use crate::TopicPartition;
use crate::producer::partitioner::{Choice, Partitioner};
use crate::producer::record::ProducerRecord;

/// What a held record takes of the budget besides its bytes.
const CHOICE_BYTES: usize = size_of::<Option<Choice>>();
/// As in Kafka's protocol, this stands for no partition.
pub const NO_PARTITION: i32 = -1;
/// The choice for a record on which the partitioner has panicked, so that it fails alone.
pub const PANICKED: i32 = i32::MIN;

#[derive(Default)]
pub struct Held(BTreeMap<Arc<str>, HeldTopic>);

pub struct HeldTopic {
    name: TopicPartition,
    closed: VecDeque<HeldBatch>,
    open: Option<HeldBatch<OpenBatch>>,
    /// The search that its oldest records wait for.
    search: Option<(TopicPartition, SearchId)>,
}

pub struct HeldBatch<B = Batch> {
    batch: B,
    /// One for each record. It is `None` until a custom partitioner has been asked.
    choices: Vec<Option<Choice>>,
}

/// The oldest held batch of a topic, for a custom partitioner to look at without the lock.
pub struct Unchosen {
    pub topic: Arc<str>,
    pub age: Age,
    records: Arc<BatchBuilder>,
    choices: Vec<Option<Choice>>,
    partition_count: i32,
}

impl Held {
    #[inline]
    pub fn has(&self, topic: &str) -> bool {
        !self.0.is_empty() && self.0.contains_key(topic)
    }

    pub fn oldest(&self) -> Option<Age> {
        self.0.values().filter_map(HeldTopic::oldest).min()
    }

    pub fn names(&self) -> Vec<Arc<str>> {
        self.0.keys().cloned().collect()
    }

    /// Takes a topic's records out to be worked on. `put_back` must follow.
    pub fn take(&mut self, topic: &str) -> HeldTopic {
        self.0.remove(topic).unwrap_or_else(|| HeldTopic {
            name: TopicPartition::new(topic, NO_PARTITION),
            closed: VecDeque::new(),
            open: None,
            search: None,
        })
    }

    /// A topic that holds nothing is forgotten. This gives its search, which must then be left.
    pub fn put_back(&mut self, topic: HeldTopic) -> Option<(TopicPartition, SearchId)> {
        if topic.oldest().is_none() {
            return topic.search;
        }
        self.0.insert(topic.name.topic.clone(), topic);
        None
    }
}

impl HeldTopic {
    pub fn name(&self) -> &Arc<str> {
        &self.name.topic
    }

    pub fn oldest(&self) -> Option<Age> {
        let open = || self.open.as_ref().map(|open| open.batch.age());
        self.closed.front().map(|front| front.batch.age()).or_else(open)
    }

    pub fn search(&self) -> Option<&(TopicPartition, SearchId)> {
        self.search.as_ref()
    }

    pub fn set_search(&mut self, search: Option<(TopicPartition, SearchId)>) {
        self.search = search;
    }

    /// `new_age` is asked only if a batch has to be opened. `size` is the record's `max_len`.
    pub fn append(
        &mut self,
        (record, size): (&NewRecord<'_>, usize),
        (choice, is_pinned): (Option<Choice>, bool),
        Room { batch_bytes, spare, .. }: Room,
        new_age: impl FnOnce() -> Age,
    ) -> Appended {
        let has_filled_batch =
            self.open.as_ref().is_some_and(|open| !open.batch.has_room(size, batch_bytes));
        if has_filled_batch {
            self.close_open();
        }
        let mut charged = CHOICE_BYTES;
        let HeldBatch { batch, choices } = self.open.get_or_insert_with(|| {
            charged += BATCH_OVERHEAD_BYTES;
            HeldBatch { batch: OpenBatch::new(&self.name, new_age()), choices: Vec::new() }
        });
        charged += batch.reserve(size, spare, batch_bytes);
        choices.push(choice);
        let index = batch.push(record, is_pinned);
        Appended { completion: batch.completion().clone(), index, charged, has_filled_batch }
    }

    fn close_open(&mut self) {
        let close =
            |HeldBatch { batch, choices }| HeldBatch { batch: OpenBatch::close(batch), choices };
        self.closed.extend(self.open.take().map(close));
    }

    /// The oldest batch, which takes no more records from now on.
    pub fn front(&mut self) -> Option<&mut HeldBatch> {
        if self.closed.is_empty() {
            self.close_open();
        }
        self.closed.front_mut()
    }

    pub fn pop_front(&mut self) -> Option<HeldBatch> {
        self.front()?;
        self.closed.pop_front()
    }
}

impl HeldBatch {
    pub fn age(&self) -> Age {
        self.batch.age()
    }

    /// `None` if every record has its choice.
    pub fn unchosen(&self, partition_count: usize) -> Option<Unchosen> {
        self.choices.iter().any(Option::is_none).then(|| Unchosen {
            topic: self.batch.completion().partition().topic.clone(),
            age: self.age(),
            records: self.batch.records().clone(),
            choices: self.choices.clone(),
            partition_count: partition_count as i32,
        })
    }

    pub fn set_choices(&mut self, choices: Vec<Option<Choice>>) {
        self.choices = choices;
    }

    /// The lowest of its records' partitions that is beyond the topic's last.
    pub fn first_missing_partition(&self, partition_count: usize) -> Option<i32> {
        let named = self.choices.iter().filter_map(|choice| match choice {
            Some(Choice::Exactly(number)) => Some(*number),
            _ => None,
        });
        named.filter(|number| *number >= partition_count as i32).min()
    }

    /// The batch, its choices, and what those have taken of the budget.
    pub fn into_parts(self) -> (Batch, Vec<Option<Choice>>, usize) {
        let charge = self.choices.len() * CHOICE_BYTES;
        (self.batch, self.choices, charge)
    }
}

impl Unchosen {
    /// Runs the application's partitioner, so the lock must not be held.
    pub fn choose(&self, partitioner: &Partitioner) -> Vec<Option<Choice>> {
        let mut choices = Vec::with_capacity(self.choices.len());
        self.records.for_each_record(|record| {
            let ask = || {
                let mut sent = ProducerRecord::to(&self.topic).timestamp(record.timestamp);
                (sent.key, sent.value, sent.headers) =
                    (record.key, record.value, record.headers.to_vec());
                let choose = || partitioner.choose(&sent, || Some(self.partition_count));
                catch_unwind(AssertUnwindSafe(choose)).unwrap_or(Some(Choice::Exactly(PANICKED)))
            };
            choices.push(self.choices[choices.len()].or_else(ask));
        });
        choices
    }
}
