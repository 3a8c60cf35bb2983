//! The sequence numbers by which one partition recognises a producer's retries and gaps.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::batch::{Batch, Header, Producer};
use crate::codes;

const REMEMBERED_BATCHES: usize = 5;

#[derive(Debug)]
struct Written {
    producer: Producer,
    next_sequence: i32,
    base_offset: i64,
    timestamp: i64,
    /// Whether a marker has followed this batch or an earlier one of its producer.
    has_marker: bool,
    /// The brokers that have restarted since a later batch was written.
    forgotten_by: BTreeSet<i32>,
}

/// What a partition knows of a producer's last write.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LastWrite {
    pub producer_id: i64,
    pub epoch: i16,
    pub sequence: i32,
    pub timestamp: i64,
    /// Coordinators keep the epoch 0, which a partition learns from the first marker.
    pub coordinator_epoch: i32,
}

/// The latest batches, by producer id.
#[derive(Debug, Default)]
pub(crate) struct Producers(BTreeMap<i64, VecDeque<Written>>);

impl Producers {
    /// Returns the offset at which the batch was written before, if `broker` remembers that.
    pub fn check(&self, header: &Header, broker: i32) -> Result<Option<i64>, i16> {
        let producer = header.producer;
        let mut recent = self.0.get(&producer.id).into_iter().flatten();
        let Some(last) = recent.clone().last() else { return Ok(None) };
        if producer.epoch < last.producer.epoch {
            return Err(codes::INVALID_PRODUCER_EPOCH);
        }
        let next_sequence = next_sequence(header);
        let original =
            recent.find(|it| it.producer == producer && it.next_sequence == next_sequence);
        let expected = if producer.epoch == last.producer.epoch { last.next_sequence } else { 0 };
        match original.filter(|original| !original.forgotten_by.contains(&broker)) {
            Some(original) => Ok(Some(original.base_offset)),
            None if producer.first_sequence == expected => Ok(None),
            None => Err(codes::OUT_OF_ORDER_SEQUENCE_NUMBER),
        }
    }

    pub fn knows(&self, producer_id: i64) -> bool {
        self.0.get(&producer_id).is_some_and(|recent| !recent.is_empty())
    }

    pub fn ids(&self) -> impl Iterator<Item = i64> {
        self.0.keys().copied()
    }

    pub fn last_write(&self, producer_id: i64) -> Option<LastWrite> {
        let last = self.0.get(&producer_id)?.back()?;
        Some(LastWrite {
            producer_id,
            epoch: last.producer.epoch,
            sequence: last.next_sequence.wrapping_sub(1) & i32::MAX,
            timestamp: last.timestamp,
            coordinator_epoch: if last.has_marker { 0 } else { -1 },
        })
    }

    pub fn observe(&mut self, batch: &Batch) {
        let producer = batch.header.producer;
        if producer.id < 0 {
            return;
        }
        let timestamp = batch.header.max_timestamp;
        if batch.header.is_control() {
            if let Some(last) = self.0.get_mut(&producer.id).and_then(VecDeque::back_mut) {
                (last.timestamp, last.has_marker) = (timestamp, true);
            }
            return;
        }
        let recent = self.0.entry(producer.id).or_default();
        let has_marker = recent.back().is_some_and(|last| last.has_marker);
        if recent.len() == REMEMBERED_BATCHES {
            recent.pop_front();
        }
        recent.push_back(Written {
            producer,
            next_sequence: next_sequence(&batch.header),
            base_offset: batch.base_offset,
            timestamp,
            has_marker,
            forgotten_by: BTreeSet::new(),
        });
    }

    /// A broker that starts again reads a snapshot, which has only each producer's last batch.
    pub fn load_snapshot(&mut self, broker: i32) {
        for earlier in self.0.values_mut().flat_map(|recent| recent.iter_mut().rev().skip(1)) {
            earlier.forgotten_by.insert(broker);
        }
    }

    pub fn truncate(&mut self, end: i64) {
        for recent in self.0.values_mut() {
            recent.retain(|written| written.base_offset < end);
            // A broker that truncates reads the log again.
            recent.iter_mut().for_each(|written| written.forgotten_by.clear());
        }
    }
}

/// Sequences wrap from `i32::MAX` to 0.
fn next_sequence(header: &Header) -> i32 {
    header.producer.first_sequence.wrapping_add(header.last_offset_delta).wrapping_add(1) & i32::MAX
}
