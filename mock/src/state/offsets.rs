//! The offsets that groups have committed.

use std::collections::BTreeMap;

#[derive(Debug, Clone)]
pub(crate) struct Commit {
    pub offset: i64,
    pub leader_epoch: i32,
    pub metadata: String,
}

#[derive(Debug, Default)]
struct Slot {
    latest: Option<Commit>,
    history: Vec<i64>,
}

/// By group, topic and partition.
#[derive(Debug, Default)]
pub(crate) struct Offsets(BTreeMap<String, BTreeMap<String, BTreeMap<i32, Slot>>>);

impl Offsets {
    pub fn store(&mut self, group: &str, topic: &str, partition: i32, commit: Commit) {
        let topics = self.0.entry(group.to_owned()).or_default();
        let slot = topics.entry(topic.to_owned()).or_default().entry(partition).or_default();
        slot.history.push(commit.offset);
        slot.latest = Some(commit);
    }

    pub fn get(&self, group: &str, topic: &str, partition: i32) -> Option<&Commit> {
        self.slot(group, topic, partition)?.latest.as_ref()
    }

    pub fn history(&self, group: &str, topic: &str, partition: i32) -> &[i64] {
        self.slot(group, topic, partition).map_or(&[], |slot| &slot.history)
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.0.contains_key(group)
    }

    /// The partitions that have a commit, by topic.
    pub fn partitions(&self, group: &str) -> Vec<(String, Vec<i32>)> {
        let topics = self.0.get(group).into_iter().flatten();
        topics.map(|(topic, slots)| (topic.clone(), slots.keys().copied().collect())).collect()
    }

    pub fn groups(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn remove(&mut self, group: &str, topic: &str, partition: i32) {
        if let Some(slots) = self.0.get_mut(group).and_then(|topics| topics.get_mut(topic)) {
            slots.remove(&partition);
        }
    }

    pub fn remove_group(&mut self, group: &str) {
        self.0.remove(group);
    }

    pub fn remove_topic(&mut self, topic: &str) {
        for topics in self.0.values_mut() {
            topics.remove(topic);
        }
    }

    fn slot(&self, group: &str, topic: &str, partition: i32) -> Option<&Slot> {
        self.0.get(group)?.get(topic)?.get(&partition)
    }
}
