//! The batches of one partition.

use std::collections::BTreeSet;
use std::ops::Range;

use super::epochs::Epochs;
use super::producers::Producers;
use super::transactions::Transactions;
use crate::StoredRecord;
use crate::batch::Batch;

#[derive(Debug, Default)]
pub(crate) struct Log {
    pub epochs: Epochs,
    pub producers: Producers,
    pub transactions: Transactions,
    /// The first may begin before `start`.
    batches: Vec<Batch>,
    start: i64,
    end: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Isolation {
    ReadUncommitted,
    ReadCommitted,
}

impl Isolation {
    pub fn from_level(level: i8) -> Self {
        if level == 1 { Self::ReadCommitted } else { Self::ReadUncommitted }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct SizeLimit {
    pub bytes: usize,
    /// Set until a response has records, so that an oversized batch cannot block its reader.
    pub at_least_one_batch: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TimedOffset {
    pub offset: i64,
    pub timestamp: i64,
    pub leader_epoch: i32,
}

impl Log {
    pub fn start(&self) -> i64 {
        self.start
    }

    /// Also the high watermark, since replicas never lag.
    pub fn end(&self) -> i64 {
        self.end
    }

    pub fn size(&self) -> usize {
        self.batches.iter().map(Batch::len).sum()
    }

    pub fn last_stable_offset(&self) -> i64 {
        self.transactions.first_unstable_offset().map_or(self.end, |first| first.max(self.start))
    }

    pub fn visible_end(&self, isolation: Isolation) -> i64 {
        match isolation {
            Isolation::ReadUncommitted => self.end,
            Isolation::ReadCommitted => self.last_stable_offset(),
        }
    }

    pub fn append(&mut self, mut batch: Batch, leader_epoch: i32) {
        batch.base_offset = self.end;
        batch.leader_epoch = leader_epoch;
        self.end = batch.next_offset();
        self.transactions.observe(&batch);
        self.producers.observe(&batch);
        self.batches.push(batch);
    }

    /// The bytes from the batch that holds `offset` on, and the offset that follows them. Kafka
    /// sends a slice of a file, so the last batch may be cut off; the first never is.
    pub fn read(
        &self,
        offsets: Range<i64>,
        isolation: Isolation,
        limit: SizeLimit,
    ) -> (Vec<u8>, i64) {
        let (offset, end) = (offsets.start, offsets.end.min(self.visible_end(isolation)));
        let (mut bytes, mut next_offset) = (Vec::new(), offset);
        let batches = &self.batches[self.index_of(offset)..];
        let first_len = batches.first().map_or(0, Batch::len);
        if offset >= end || (first_len > limit.bytes && !limit.at_least_one_batch) {
            return (bytes, next_offset);
        }
        let max_len = limit.bytes.max(first_len);
        for batch in batches {
            if bytes.len() >= max_len || batch.base_offset >= end {
                break;
            }
            batch.write_to(&mut bytes);
            next_offset = batch.next_offset();
        }
        bytes.truncate(max_len);
        (bytes, next_offset)
    }

    /// The batches that hold any of these offsets.
    pub fn batches(&self, offsets: Range<i64>) -> &[Batch] {
        let later =
            if offsets.is_empty() { &[] } else { &self.batches[self.index_of(offsets.start)..] };
        &later[..later.partition_point(|batch| batch.base_offset < offsets.end)]
    }

    /// The first record, by offset, whose timestamp is at least `timestamp`. Markers count too.
    pub fn first_at_or_after(&self, timestamp: i64) -> Option<TimedOffset> {
        let mut candidates = self.batches.iter().filter(|it| it.header.max_timestamp >= timestamp);
        candidates.find_map(|batch| {
            let leader_epoch = if batch.is_legacy() { -1 } else { batch.leader_epoch };
            batch.records()?.into_iter().find_map(|(offset, record)| {
                let found = TimedOffset { offset, timestamp: record.timestamp?, leader_epoch };
                (offset >= self.start && found.timestamp >= timestamp).then_some(found)
            })
        })
    }

    pub fn with_max_timestamp(&self) -> Option<TimedOffset> {
        self.first_at_or_after(self.batches.iter().map(|batch| batch.header.max_timestamp).max()?)
    }

    pub fn records(&self) -> Vec<StoredRecord> {
        let mut stored = Vec::new();
        for batch in self.batches.iter().filter(|batch| !batch.header.is_control()) {
            let aborted = self.transactions.is_aborted(batch);
            let records = batch.records().into_iter().flatten();
            for (offset, record) in records.filter(|(offset, _)| *offset >= self.start) {
                let headers = record.headers.into_iter();
                stored.push(StoredRecord {
                    offset,
                    leader_epoch: batch.leader_epoch,
                    timestamp: record.timestamp.unwrap_or(-1),
                    key: record.key,
                    value: record.value,
                    headers: headers
                        .map(|(key, value)| (String::from_utf8_lossy(&key).into_owned(), value))
                        .collect(),
                    aborted,
                });
            }
        }
        stored
    }

    /// A new epoch must begin afterwards, which also drops the epochs that were cut off.
    pub fn truncate(&mut self, end: i64) {
        self.end = self.end.min(end);
        let spanning = self.batches.drain(self.index_of(end)..).next();
        if end < self.start {
            self.start = end;
        } else if let Some(mut batch) = spanning.filter(|batch| batch.base_offset < end) {
            let mut records = batch.records().unwrap_or_default();
            records.retain(|(offset, _)| *offset < end);
            batch.rewrite(records, end);
            self.batches.push(batch);
        }
        self.transactions.truncate(end);
        self.producers.truncate(end);
    }

    pub fn delete_before(&mut self, offset: i64) {
        assert!(offset <= self.end, "offset {offset} is past the end of the log, {}", self.end);
        self.start = self.start.max(offset);
        self.batches.drain(..self.index_of(self.start));
        self.epochs.delete_before(self.start);
    }

    pub fn compact(&mut self) {
        let stable = self.index_of(self.last_stable_offset());
        let mut later_keys = BTreeSet::new();
        for batch in self.batches[..stable].iter_mut().rev().filter(|it| !it.header.is_control()) {
            let Some(records) = batch.records() else { continue };
            let count = records.len();
            let mut kept = Vec::new();
            if !self.transactions.is_aborted(batch) {
                kept.extend(records.into_iter().rev().filter(|(_, record)| {
                    record.key.as_ref().is_none_or(|key| later_keys.insert(key.clone()))
                }));
                kept.reverse();
            }
            if kept.len() < count {
                batch.rewrite(kept, batch.next_offset());
            }
        }
    }

    pub fn corrupt(&mut self, offset: i64) {
        let index = self.index_of(offset);
        let batch = self.batches.get_mut(index).filter(|batch| batch.base_offset <= offset);
        batch.unwrap_or_else(|| panic!("no batch holds offset {offset}")).corrupt = true;
    }

    /// The index of the first batch that reaches `offset`.
    fn index_of(&self, offset: i64) -> usize {
        self.batches.partition_point(|batch| batch.next_offset() <= offset)
    }
}
