//! The records that a broker writes for those that were rejected or ran out of deliveries (KIP-1191).

use std::collections::BTreeMap;

use super::{PartitionId, ShareState};
use crate::state::State;
use crate::state::features::SHARE_VERSION;
use crate::state::topics::TopicKey;
use crate::{Record, batch};

const SINCE_LEVEL: i16 = 2;
const TOPIC_PREFIX: &str = "dlq.";
const TOPIC_SWITCH: &str = "errors.deadletterqueue.group.enable";

impl State {
    /// As in Kafka, a letter is lost if its topic is missing or does not take letters.
    pub(super) fn write_dead_letters(&mut self, group: &str, id: PartitionId, offsets: &[i64]) {
        if offsets.is_empty() || self.features.level(SHARE_VERSION) < SINCE_LEVEL {
            return;
        }
        let configs = self.share_configs(group);
        let name = &configs.dead_letter_topic;
        let Ok(topic) = self.topics.get(name) else { return };
        let is_enabled = topic.configs.get(TOPIC_SWITCH).is_some_and(|it| it == "true");
        if is_enabled && name.starts_with(TOPIC_PREFIX) {
            let index = id.1 % topic.partitions.len() as i32;
            let letters = self.letters(group, id, offsets, configs.copies_dead_letters);
            let batch = batch::of_records(letters.unwrap_or_default(), None);
            self.topics.expect_mut(name, index).append(batch);
        }
    }

    fn letters(
        &self,
        group: &str,
        id: PartitionId,
        offsets: &[i64],
        copies: bool,
    ) -> Option<Vec<Record>> {
        let log = &self.topics.partition_by_id(id).ok()?.log;
        let sources = log.batches(*offsets.first()?..offsets.last()? + 1).iter().filter(|_| copies);
        let mut originals = BTreeMap::from_iter(sources.filter_map(|it| it.records()).flatten());
        let letters = offsets.iter().map(|offset| {
            let delivery = self.shares.get(group, id)?.deliveries.get(offset)?;
            let message = match delivery.state {
                ShareState::Rejected => "Offset rejected by client.",
                _ => "Offset delivery count exceeded the threshold.",
            };
            let Record { key, value, .. } = originals.remove(offset).unwrap_or(Record::tombstone());
            let letter = Record { key, value, ..Record::tombstone() }
                .header("__dlq.errors.topic", self.topics.label(&TopicKey::Id(id.0)))
                .header("__dlq.errors.partition", id.1.to_string())
                .header("__dlq.errors.offset", offset.to_string())
                .header("__dlq.errors.group", group)
                .header("__dlq.errors.delivery.count", delivery.count.to_string());
            Some(letter.header("__dlq.errors.message", message))
        });
        letters.collect()
    }
}
