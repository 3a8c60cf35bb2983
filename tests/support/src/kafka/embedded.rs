//! Does on the embedded broker what the Java oracle does on Apache Kafka.

use std::ops::Range;

use gracchus::{CommittedOffset, TopicPartition};
use gracchus_mock::{Cluster, Record, Transaction};

use super::{NewRecord, RECORD_BYTES, Topic, compressed_batch};

/// The default `batch.size` of Java's producer.
const BATCH_BYTES: usize = 16 * 1024;
const BATCH_HEADER_BYTES: usize = 61;
/// About what a small record's lengths and deltas take.
const RECORD_OVERHEAD_BYTES: usize = 10;

#[derive(Debug)]
pub struct Embedded {
    pub cluster: Cluster,
}

impl Embedded {
    pub async fn start() -> Self {
        Self { cluster: Cluster::start(3).await.expect("could not start the embedded broker") }
    }

    pub fn delete_records(&self, partition: &TopicPartition, before: i64) {
        self.cluster.delete_records(partition.topic(), partition.partition(), before);
    }

    pub fn produce(
        &self,
        partition: &TopicPartition,
        codec: &str,
        records: &[NewRecord],
    ) -> Range<i64> {
        append_in_batches(records, |batch| self.produce_batch(partition, codec, batch))
    }

    pub fn produce_batch(
        &self,
        partition: &TopicPartition,
        codec: &str,
        records: &[NewRecord],
    ) -> Range<i64> {
        let (topic, index) = (partition.topic(), partition.partition());
        match codec {
            "none" => self.cluster.append(topic, index, records),
            _ => self.cluster.append_raw(topic, index, compressed_batch::encode(codec, records)),
        }
    }

    pub fn produce_sequence(&self, topic: &Topic, codec: &str, offsets: Range<i64>) {
        for partition in topic.partitions() {
            let record = |offset: i64| {
                let number =
                    offset * i64::from(topic.partition_count) + i64::from(partition.partition());
                NewRecord::of(format!("{number:0RECORD_BYTES$}"))
            };
            self.produce(&partition, codec, &offsets.clone().map(record).collect::<Vec<_>>());
        }
    }

    pub fn commit(&self, group: &str, partition: &TopicPartition, offset: i64) {
        self.cluster.set_committed(group, partition.topic(), partition.partition(), offset);
    }

    pub fn commits(&self, group: &str, topic: &Topic) -> Vec<Option<CommittedOffset>> {
        let commit_of = |index| {
            let commit = CommittedOffset::new(self.cluster.committed(group, &topic.name, index)?)
                .with_metadata(self.cluster.committed_metadata(group, &topic.name, index)?);
            Some(match self.cluster.committed_leader_epoch(group, &topic.name, index) {
                Some(epoch) => commit.with_leader_epoch(epoch),
                None => commit,
            })
        };
        (0..topic.partition_count).map(commit_of).collect()
    }
}

pub fn produce_in(
    transaction: &Transaction,
    partition: &TopicPartition,
    records: &[NewRecord],
) -> Range<i64> {
    let (topic, index) = (partition.topic(), partition.partition());
    append_in_batches(records, |batch| transaction.append(topic, index, batch))
}

/// Cuts batches as Java's producer does, since their size decides what one fetch brings.
fn append_in_batches(
    mut records: &[NewRecord],
    append: impl Fn(&[NewRecord]) -> Range<i64>,
) -> Range<i64> {
    let mut offsets: Option<Range<i64>> = None;
    while !records.is_empty() {
        let mut bytes = BATCH_HEADER_BYTES;
        let fitting = records.iter().take_while(|record| {
            bytes += stored_size(record);
            bytes <= BATCH_BYTES
        });
        let (batch, rest) = records.split_at(fitting.count().max(1));
        let appended = append(batch);
        offsets.get_or_insert(appended.clone()).end = appended.end;
        records = rest;
    }
    offsets.unwrap_or_default()
}

fn stored_size(record: &NewRecord) -> usize {
    let len = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, Vec::len);
    let headers: usize = record.headers.iter().map(|(name, value)| name.len() + len(value)).sum();
    RECORD_OVERHEAD_BYTES + len(&record.key) + len(&record.value) + headers
}

impl From<&NewRecord> for Record {
    fn from(new: &NewRecord) -> Self {
        let mut record = new.value.as_ref().map_or_else(Self::tombstone, Self::new);
        if let Some(key) = &new.key {
            record = record.key(key);
        }
        if let Some(millis) = new.timestamp {
            record = record.timestamp(millis);
        }
        new.headers.iter().fold(record, |record, (name, value)| match value {
            Some(value) => record.header(name, value),
            None => record.null_header(name),
        })
    }
}
