//! Reads from a consumer and says what came.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use gracchus::{Batch, Consumer, Error, Event, OffsetReset, OwnedRecord, TopicPartition};

use super::{Topic, patiently};
use crate::waiting::PATIENCE;

/// The offsets delivered, as runs in order of arrival, so that a gap or a repeat stands out.
#[derive(Debug, Default, PartialEq)]
pub struct Delivered(BTreeMap<TopicPartition, Vec<Range<i64>>>);

impl Delivered {
    pub fn of(runs: impl IntoIterator<Item = (TopicPartition, Range<i64>)>) -> Self {
        let mut delivered = Self::default();
        runs.into_iter().for_each(|(partition, run)| delivered.add_run(&partition, run));
        delivered
    }

    pub fn in_each_partition(topic: &Topic, offsets: Range<i64>) -> Self {
        Self::of(topic.partitions().into_iter().map(|partition| (partition, offsets.clone())))
    }

    pub fn add(&mut self, batch: &Batch) {
        let partition = TopicPartition::new(batch.topic(), batch.partition());
        for record in batch {
            self.add_run(&partition, record.offset()..record.offset() + 1);
        }
    }

    pub fn count(&self) -> i64 {
        self.0.values().flatten().map(|run| run.end - run.start).sum()
    }

    fn add_run(&mut self, partition: &TopicPartition, run: Range<i64>) {
        if run.is_empty() {
            return;
        }
        let runs = self.0.entry(partition.clone()).or_default();
        match runs.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ => runs.push(run),
        }
    }
}

/// A failure shows positions and high watermarks, which tell a stuck reader from a stuck writer.
pub async fn next_batch(consumer: &mut Consumer, limit: usize) -> Batch {
    let Ok(batch) = tokio::time::timeout(PATIENCE, consumer.next_batch_up_to(limit)).await else {
        panic!("waited {PATIENCE:?} for records: {:#?}", consumer.state());
    };
    batch.unwrap().unwrap()
}

/// Takes exactly `count` records.
pub async fn read(consumer: &mut Consumer, count: usize) -> Vec<OwnedRecord> {
    let mut records = Vec::new();
    while records.len() < count {
        let batch = next_batch(consumer, count - records.len()).await;
        records.extend(batch.iter().map(|record| record.to_shared()));
    }
    records
}

/// Asserts that the next records are these, with the partitions in any order.
pub async fn assert_reads(
    consumer: &mut Consumer,
    runs: impl IntoIterator<Item = (TopicPartition, Range<i64>)>,
) {
    assert_delivers(consumer, Delivered::of(runs)).await;
}

pub async fn assert_reads_all(consumer: &mut Consumer, topic: &Topic, offsets: Range<i64>) {
    assert_delivers(consumer, Delivered::in_each_partition(topic, offsets)).await;
}

async fn assert_delivers(consumer: &mut Consumer, expected: Delivered) {
    let mut delivered = Delivered::default();
    while delivered.count() < expected.count() {
        let missing = (expected.count() - delivered.count()) as usize;
        let what = format!("{expected:?}, after {delivered:?}");
        delivered
            .add(&patiently(&what, consumer.next_batch_up_to(missing)).await.unwrap().unwrap());
    }
    assert_eq!(delivered, expected);
}

/// Polls for a moment. Slowness can only make this miss a fault, never invent one.
pub async fn assert_no_records(consumer: &mut Consumer) {
    let outcome = tokio::time::timeout(Duration::from_millis(200), consumer.next_batch()).await;
    assert!(outcome.is_err(), "expected nothing, got {outcome:?}");
}

/// Polls until the position is `offset`, with no record on the way.
pub async fn assert_skips_to(consumer: &mut Consumer, partition: &TopicPartition, offset: i64) {
    patiently(&format!("the position to reach {offset}"), async {
        while consumer.position(partition).await.unwrap() != offset {
            assert_no_records(consumer).await;
        }
    })
    .await;
}

/// Polls until `pick` accepts an outcome. Records and errors that it refuses fail the test.
pub async fn poll_until<T>(
    consumer: &mut Consumer,
    what: &str,
    pick: impl Fn(&Result<Event, Error>) -> Option<T>,
) -> T {
    patiently(what, async {
        loop {
            let outcome = consumer.poll().await;
            if let Some(picked) = pick(&outcome) {
                return picked;
            }
            let is_wrong = matches!(outcome, Ok(Event::Records(_)) | Err(_));
            assert!(!is_wrong, "expected {what}, got {outcome:?}");
        }
    })
    .await
}

pub async fn next_error(consumer: &mut Consumer) -> Error {
    poll_until(consumer, "an error", |outcome| outcome.as_ref().err().cloned()).await
}

pub async fn next_reset(consumer: &mut Consumer) -> OffsetReset {
    poll_until(consumer, "a reset", |outcome| match outcome {
        Ok(Event::Reset(reset)) => Some(reset.clone()),
        _ => None,
    })
    .await
}

/// Polls until `count` records and an error have come, in any order. Returns the last error.
pub async fn read_despite_error(consumer: &mut Consumer, count: i64) -> (Delivered, Error) {
    let mut delivered = Delivered::default();
    let mut error = None;
    patiently("records and an error", async {
        while delivered.count() < count || error.is_none() {
            match consumer.next_batch().await {
                Ok(batch) => delivered.add(&batch.unwrap()),
                Err(reported) => error = Some(reported),
            }
        }
    })
    .await;
    (delivered, error.unwrap())
}

pub async fn positions(consumer: &Consumer) -> Vec<i64> {
    let mut positions = Vec::new();
    for partition in consumer.assignment() {
        positions.push(patiently("a position", consumer.position(partition)).await.unwrap());
    }
    positions
}

#[track_caller]
pub fn assert_mentions(error: &Error, text: impl ToString) {
    let text = text.to_string();
    assert!(error.to_string().contains(&text), "no mention of {text:?} in: {error}");
}
