//! Handles on the topics that tests create.

use std::time::Duration;

use gracchus::TopicPartition;

use super::oracle::now_millis;

/// Records in each partition of a backlog: more than one fetch brings.
pub const DEPTH: i64 = 12_000;
/// The size of a numbered record's value.
pub const RECORD_BYTES: usize = 100;

#[derive(Clone, Debug)]
pub struct Topic {
    pub name: String,
    pub partition_count: i32,
}

impl Topic {
    pub fn partition(&self, index: i32) -> TopicPartition {
        TopicPartition::new(self.name.as_str(), index)
    }

    pub fn partitions(&self) -> Vec<TopicPartition> {
        (0..self.partition_count).map(|index| self.partition(index)).collect()
    }
}

/// A topic whose records are evenly spaced in time, and end some hours ago.
#[derive(Debug)]
pub struct Timeline {
    pub topic: Topic,
    created: i64,
}

impl Timeline {
    pub const DEPTH: i64 = 2_000;
    /// Long, so that an age picks the same record however slowly a test runs.
    const STEP_MILLIS: i64 = 3_600_000;

    pub(super) fn new(topic: Topic) -> Self {
        Self { topic, created: now_millis() }
    }

    pub fn time_of(&self, offset: i64) -> i64 {
        self.created - (Self::DEPTH + 1 - offset) * Self::STEP_MILLIS
    }

    /// How far to look back for `offset` to be the first record found.
    pub fn age_of(&self, offset: i64) -> Duration {
        let millis = self.created - self.time_of(offset) + Self::STEP_MILLIS / 2;
        Duration::from_millis(millis as u64)
    }
}
