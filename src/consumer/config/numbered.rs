//! Offsets that name partitions but no topic, as Flink's settings do.

use std::collections::{BTreeMap, BTreeSet};

use super::{Config, Start};
use crate::{Error, Result, Stop, TopicPartition};

/// They become the start or the stop once the builder knows the topic.
#[derive(Debug, Clone)]
pub struct NumberedOffsets {
    /// The setting that gave them, for messages.
    pub origin: String,
    pub offsets: BTreeMap<i32, i64>,
}

impl NumberedOffsets {
    fn in_topic(self, topic: &str) -> BTreeMap<TopicPartition, i64> {
        self.offsets.into_iter().map(|(number, at)| ((topic, number).into(), at)).collect()
    }
}

impl Config {
    /// Does nothing unless there is exactly one topic.
    pub fn place_numbered_offsets(&mut self, topics: &BTreeSet<&str>) {
        let Some(topic) = topics.first().filter(|_| topics.len() == 1) else { return };
        if let Some(starts) = self.numbered_starts.take() {
            self.start = Start::Offsets(starts.in_topic(topic));
        }
        if let Some(stops) = self.numbered_stops.take() {
            self.stop = Some(Stop::Offsets(stops.in_topic(topic)));
        }
    }

    /// A consumer that still has such offsets can look things up, but must not read.
    pub fn check_offsets_are_placed(&self) -> Result<()> {
        match self.numbered_starts.as_ref().or(self.numbered_stops.as_ref()) {
            None => Ok(()),
            Some(NumberedOffsets { origin, .. }) => {
                Err(Error::config(format!("{origin} names no topic, so it suits a read of one"))
                    .with_advice("give that topic to the builder's assign or assign_topics"))
            }
        }
    }
}
