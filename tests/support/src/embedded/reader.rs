//! A consumer that fails the test on any gap, repeat or wrong record.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::time::Duration;

use gracchus::{Batch, Consumer, Error, Event, ResetCause, Result};
use tokio::time::timeout;

use super::{TOPIC, World, value};

pub struct Reader {
    pub consumer: Consumer,
    /// Every event so far but records.
    pub events: Vec<Event>,
    /// A reset excuses a jump, so one that the test has not looked at fails it.
    resets: Vec<(ResetCause, i64, i64)>,
    next: BTreeMap<i32, i64>,
}

impl Reader {
    pub fn new(consumer: Consumer) -> Self {
        Self { consumer, events: Vec::new(), resets: Vec::new(), next: BTreeMap::new() }
    }

    /// The offset that must come next.
    pub fn next(&self, partition: i32) -> i64 {
        self.next.get(&partition).copied().unwrap_or(0)
    }

    pub fn expect(&mut self, partition: i32, offset: i64) {
        self.next.insert(partition, offset);
    }

    pub fn seek(&mut self, partition: i32, offset: i64) {
        self.consumer.seek((TOPIC, partition), offset).unwrap();
        self.expect(partition, offset);
    }

    /// Polls once.
    pub async fn step(&mut self) -> Result<()> {
        match self.consumer.poll().await? {
            Event::Records(batch) => self.check(&batch),
            Event::Reset(reset) => {
                self.expect(reset.topic_partition().partition(), reset.new_offset());
                self.resets.push((reset.cause(), reset.old_offset(), reset.new_offset()));
            }
            event => self.events.push(event),
        }
        Ok(())
    }

    /// Takes exactly `count` records.
    pub async fn take(&mut self, mut count: usize) {
        while count > 0 {
            let batch = self.consumer.next_batch_up_to(count).await.unwrap().unwrap();
            self.check(&batch);
            count -= batch.len();
        }
    }

    /// Takes one batch, which stays unfinished until the next poll or commit.
    pub async fn hold_batch(&mut self) -> Batch {
        let batch = self.consumer.next_batch().await.unwrap().unwrap();
        self.check(&batch);
        batch
    }

    pub async fn read_to(&mut self, partition: i32, offset: i64) {
        while self.next(partition) < offset {
            self.step().await.unwrap();
        }
        assert_eq!(self.resets, []);
    }

    /// Reads every assigned partition to its end.
    pub async fn catch_up(&mut self, world: &World) {
        for assigned in self.consumer.assignment() {
            let partition = assigned.partition();
            self.read_to(partition, world.end_offset(TOPIC, partition)).await;
        }
    }

    /// Polls for that long, and gives the errors.
    pub async fn errors_during(&mut self, time: Duration) -> Vec<Error> {
        let mut errors = Vec::new();
        let polling = async {
            loop {
                errors.extend(self.step().await.err());
            }
        };
        let _ = timeout(time, polling).await;
        errors
    }

    /// Polls for that long, with no error.
    pub async fn run_for(&mut self, time: Duration) {
        let errors = self.errors_during(time).await;
        assert!(errors.is_empty(), "{errors:?}");
    }

    pub async fn next_error(&mut self) -> Error {
        loop {
            if let Err(error) = self.step().await {
                return error;
            }
        }
    }

    /// Polls until a position is reset, and gives why, from where and to where.
    pub async fn next_reset(&mut self) -> (ResetCause, i64, i64) {
        while self.resets.is_empty() {
            self.step().await.unwrap();
        }
        self.resets.remove(0)
    }

    pub fn take_resets(&mut self) -> Vec<(ResetCause, i64, i64)> {
        std::mem::take(&mut self.resets)
    }

    pub async fn close(self) -> Result<()> {
        self.consumer.close().await
    }

    fn check(&mut self, batch: &Batch) {
        let partition = batch.partition();
        let next = self.next.entry(partition).or_default();
        for record in batch {
            assert_eq!(record.offset(), *next, "a gap or a repeat in partition {partition}");
            assert_eq!(record.value(), Some(&*value(partition, *next)));
            *next += 1;
        }
    }
}

impl Deref for Reader {
    type Target = Consumer;

    fn deref(&self) -> &Consumer {
        &self.consumer
    }
}

/// What a checkpoint taken now holds for each partition.
pub fn checkpointed(consumer: &Consumer) -> Vec<Option<i64>> {
    consumer.checkpoint().offsets().map(|(_, offset)| offset).collect()
}
