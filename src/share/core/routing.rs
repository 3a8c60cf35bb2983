//! The subscription, the partitions that the group has assigned, and their leaders.

use std::collections::BTreeMap;

use gracchus_protocol::ErrorCode;
use gracchus_protocol::messages::consumer_group_heartbeat::PartitionIds;

use super::offsets::PartitionId;
use super::troubles::Subject;
use crate::cluster::{Metadata, Topics};
use crate::{Error, ErrorKind, TopicPartition};

pub type Partitions = BTreeMap<PartitionId, TopicPartition>;

#[derive(Default)]
pub struct Routing {
    topics: Topics,
    assigned: PartitionIds,
    /// The assigned partitions of subscribed topics, with or without a leader.
    named: Vec<TopicPartition>,
    by_leader: BTreeMap<i32, Partitions>,
}

impl Routing {
    pub fn topics(&self) -> &Topics {
        &self.topics
    }

    pub fn subscribe(&mut self, topics: Topics) {
        self.topics = topics;
        self.keep_routes(|routing, _, partition| routing.topics.contains(&partition.topic));
    }

    pub fn assign(&mut self, assigned: PartitionIds) {
        self.assigned = assigned;
        self.keep_routes(|routing, id, _| routing.assigned.contains(id));
    }

    /// What is taken away stops at once. What is added waits for the next review.
    fn keep_routes(&mut self, keep: impl Fn(&Self, &PartitionId, &TopicPartition) -> bool) {
        let mut by_leader = std::mem::take(&mut self.by_leader);
        by_leader.retain(|_, partitions| {
            partitions.retain(|id, partition| keep(self, id, partition));
            !partitions.is_empty()
        });
        self.by_leader = by_leader;
    }

    /// Routes every partition afresh. Gives what is wrong with those that it cannot route.
    pub fn apply(&mut self, metadata: &Metadata) -> BTreeMap<Subject, Error> {
        let (mut failures, mut names) = (BTreeMap::new(), BTreeMap::new());
        for name in &self.topics {
            match metadata.topic(name) {
                Ok(topic) => names.extend(topic.id.map(|id| (id, name))),
                Err(error) => drop(failures.insert(Subject::Topic(name.clone()), error)),
            }
        }
        (self.named, self.by_leader) = Default::default();
        for &id in &self.assigned {
            let Some(&name) = names.get(&id.0) else {
                failures.insert(Subject::Route(id), ahead_of_metadata());
                continue;
            };
            let partition = TopicPartition::shared(name.clone(), id.1);
            self.named.push(partition.clone());
            match metadata.route(&partition) {
                Ok(route) => {
                    drop(self.by_leader.entry(route.leader).or_default().insert(id, partition))
                }
                // The group can know of a new partition before the broker that we have asked does.
                Err(error) => drop(failures.insert(Subject::Route(id), error.retriable(true))),
            }
        }
        self.named.sort();
        failures
    }

    pub fn assignment(&self) -> &[TopicPartition] {
        &self.named
    }

    pub fn is_assigned(&self, id: &PartitionId) -> bool {
        self.assigned.contains(id)
    }

    pub fn leaders(&self) -> impl Iterator<Item = i32> {
        self.by_leader.keys().copied()
    }

    pub fn led_by(&self, broker: i32) -> impl Iterator<Item = (&PartitionId, &TopicPartition)> {
        self.by_leader.get(&broker).into_iter().flatten()
    }

    pub fn leads_any(&self, broker: i32) -> bool {
        self.by_leader.contains_key(&broker)
    }
}

fn ahead_of_metadata() -> Error {
    let message = "the group has assigned a topic that is not in the metadata";
    Error::new(ErrorKind::UnknownTopic, message)
        .with_code(ErrorCode::UnknownTopicId)
        .retriable(true)
}
