//! A snapshot of brokers, topics and leaders, which newer answers are merged into.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gracchus_protocol::messages::Endpoint;
use gracchus_protocol::messages::fetch::LeaderHint;
use gracchus_protocol::messages::metadata::{MetadataResponse, PartitionMetadata, TopicMetadata};
use gracchus_protocol::{ApiKey, ErrorCode, TopicId};

use super::policy;
use crate::net::Address;
use crate::{Error, ErrorKind, Result, TopicPartition};

pub(crate) type Topics = BTreeSet<Arc<str>>;

#[derive(Debug, Clone, Default)]
pub(crate) struct Metadata {
    /// Which refresh this came from.
    pub round: u64,
    /// Why the latest refresh failed, if it did. The rest is then as old as the last success.
    pub failure: Option<Error>,
    controller: Option<i32>,
    brokers: BTreeMap<i32, Address>,
    racks: BTreeMap<i32, Arc<str>>,
    pub(super) topics: BTreeMap<Arc<str>, Topic>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Topic {
    pub(super) error: Option<ErrorCode>,
    pub id: Option<TopicId>,
    /// The id before the topic was created again. A broker that still reports it is behind.
    retired_id: Option<TopicId>,
    /// Whether the next answer is to be believed even if it seems older.
    pub(super) disputed: bool,
    pub internal: bool,
    pub partitions: BTreeMap<i32, PartitionMetadata>,
}

/// Where a partition's requests go, and what they must say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Route {
    pub topic_id: Option<TopicId>,
    pub leader: i32,
    pub leader_epoch: Option<i32>,
}

impl Metadata {
    /// What is known once `response` is in. Brokers learn of changes at different times, so an
    /// answer may be older than what we have.
    pub(crate) fn merge(&self, response: MetadataResponse) -> Self {
        let merge_topic = |answer: TopicMetadata| {
            let known = self.topics.get(&answer.name).cloned().unwrap_or_default();
            (answer.name.clone(), known.merge(answer))
        };
        Self {
            round: self.round,
            failure: None,
            controller: response.controller,
            brokers: addresses(&response.brokers).collect(),
            racks: racks(&response.brokers).collect(),
            topics: response.topics.into_iter().map(merge_topic).collect(),
        }
    }

    /// Takes a broker's word for a new leader, if it is newer than ours and can be reached.
    pub(super) fn apply_hints(&mut self, hints: &[(TopicPartition, LeaderHint)], at: &[Endpoint]) {
        self.brokers.extend(addresses(at));
        self.racks.extend(racks(at));
        for (partition, hint) in hints {
            if let Some(topic) = self.topics.get_mut(&partition.topic)
                && let Some(known) = topic.partitions.get_mut(&partition.partition)
                && known.leader_epoch < Some(hint.epoch)
                && self.brokers.contains_key(&hint.leader)
            {
                known.leader = Some(hint.leader);
                known.leader_epoch = Some(hint.epoch);
            }
        }
    }

    pub(crate) fn brokers(&self) -> impl Iterator<Item = (i32, &Address)> {
        self.brokers.iter().map(|(id, address)| (*id, address))
    }

    pub(crate) fn is_running(&self, broker: i32) -> bool {
        self.brokers.contains_key(&broker)
    }

    /// A broker that is down is not listed, so it has none.
    pub(crate) fn rack(&self, broker: i32) -> Option<&Arc<str>> {
        self.racks.get(&broker)
    }

    pub(crate) fn has_racks(&self) -> bool {
        !self.racks.is_empty()
    }

    pub(crate) fn controller(&self) -> Result<i32> {
        let absent = || Error::new(ErrorKind::Unreachable, "the cluster has no controller");
        self.controller.ok_or_else(absent)
    }

    pub(crate) fn address(&self, broker: i32) -> Result<&Address> {
        self.brokers.get(&broker).ok_or_else(|| {
            Error::new(ErrorKind::Unreachable, format!("no broker {broker} is running"))
        })
    }

    pub(crate) fn topic(&self, name: &str) -> Result<&Topic> {
        let topic = self.topics.get(name);
        match topic.map_or(Err(ErrorCode::UnknownTopicOrPartition), Topic::checked) {
            Ok(topic) => Ok(topic),
            Err(code @ ErrorCode::UnknownTopicOrPartition) => {
                Err(Error::new(ErrorKind::UnknownTopic, format!("topic {name:?} does not exist"))
                    .with_code(code)
                    .with_advice("check the name, or create it"))
            }
            Err(code) => {
                let error = policy::refusal(ApiKey::Metadata, code);
                let kind = error.kind();
                Err(error.escalate(kind, format!("topic {name:?} is not available")))
            }
        }
    }

    /// A topic with a passing error counts, with the partitions that it was last seen to have.
    pub(crate) fn existing_topics(&self) -> impl Iterator<Item = (&Arc<str>, &Topic)> {
        let exists =
            |topic: &Topic| matches!(topic.error, None | Some(ErrorCode::LeaderNotAvailable));
        self.topics.iter().filter(move |(_, topic)| exists(topic))
    }

    pub(crate) fn route(&self, partition: &TopicPartition) -> Result<Route> {
        let route = || {
            let topic = self.topic(&partition.topic)?;
            let known = topic.partitions.get(&partition.partition);
            let known =
                known.ok_or_else(|| no_such_partition(partition, topic.partitions.len()))?;
            let leader = known.leader.filter(|leader| self.brokers.contains_key(leader));
            let leader = leader.ok_or_else(|| {
                Error::new(ErrorKind::Unreachable, "the partition has no leader")
                    .with_code(ErrorCode::LeaderNotAvailable)
            })?;
            Ok(Route { topic_id: topic.id, leader, leader_epoch: known.leader_epoch })
        };
        route().map_err(|error: Error| error.with_partition(partition))
    }

    /// The brokers that hold each of a topic's partitions, by number.
    pub(crate) fn replicas(&self, topic: &str) -> impl Iterator<Item = &[i32]> + use<'_> {
        self.topics.get(topic).into_iter().flat_map(|topic| {
            let known = |number| topic.partitions.get(&(number as i32));
            (0..topic.partitions.len())
                .map(move |number| known(number).map_or(&[][..], |it| &it.replica_nodes))
        })
    }

    /// Whether `broker` holds a replica of the partition, and is up.
    pub(crate) fn is_live_replica(&self, partition: &TopicPartition, broker: i32) -> bool {
        let topic = self.topics.get(&partition.topic);
        let known = topic.and_then(|topic| topic.partitions.get(&partition.partition));
        self.brokers.contains_key(&broker)
            && known.is_some_and(|known| {
                known.replica_nodes.contains(&broker) && !known.offline_replicas.contains(&broker)
            })
    }
}

pub(crate) fn no_such_partition(partition: &TopicPartition, count: usize) -> Error {
    let (name, last) = (partition.topic(), count.saturating_sub(1));
    let message = format!("no such partition: topic {name:?} has 0 to {last}");
    Error::new(ErrorKind::UnknownPartition, message).with_partition(partition)
}

pub(super) fn addresses(endpoints: &[Endpoint]) -> impl Iterator<Item = (i32, Address)> {
    endpoints.iter().filter_map(|endpoint| Some((endpoint.id, Address::of(endpoint)?)))
}

fn racks(endpoints: &[Endpoint]) -> impl Iterator<Item = (i32, Arc<str>)> {
    endpoints.iter().filter_map(|endpoint| Some((endpoint.id, endpoint.rack.as_deref()?.into())))
}

impl Topic {
    fn checked(&self) -> Result<&Self, ErrorCode> {
        match self.error {
            Some(code) => Err(code),
            None if self.partitions.is_empty() => Err(ErrorCode::LeaderNotAvailable),
            None => Ok(self),
        }
    }

    fn merge(mut self, answer: TopicMetadata) -> Self {
        if answer.error.is_some() {
            return Self { error: answer.error, ..self };
        }
        if std::mem::take(&mut self.disputed) {
            self.retired_id = None;
            self.partitions.clear();
        }
        if answer.id.is_some() && answer.id == self.retired_id {
            return self;
        }
        // Epochs start again with a new topic, so without ids a lower one proves nothing.
        if answer.id.is_none() || answer.id != self.id {
            self.partitions.clear();
            self.retired_id = self.id.filter(|_| answer.id.is_some());
        }
        for mut partition in answer.partitions.into_iter().filter(|p| p.partition >= 0) {
            let known_epoch =
                self.partitions.get(&partition.partition).and_then(|p| p.leader_epoch);
            if partition.leader.is_none() {
                // Or the next answer would be believed, however stale.
                partition.leader_epoch = partition.leader_epoch.or(known_epoch);
            }
            if partition.leader_epoch.is_none() || partition.leader_epoch >= known_epoch {
                self.partitions.insert(partition.partition, partition);
            }
        }
        Self { error: None, id: answer.id, internal: answer.internal, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(id: u128, leader: i32, epoch: i32) -> MetadataResponse {
        let partition = PartitionMetadata {
            error: None,
            partition: 0,
            leader: Some(leader),
            leader_epoch: Some(epoch),
            replica_nodes: vec![1, 2],
            isr_nodes: vec![1, 2],
            offline_replicas: vec![],
        };
        let (name, id, partitions) = ("t".into(), TopicId::new(id), vec![partition]);
        MetadataResponse {
            brokers: [1, 2].map(endpoint).into(),
            topics: vec![TopicMetadata { name, id, partitions, ..Default::default() }],
            ..Default::default()
        }
    }

    fn endpoint(id: i32) -> Endpoint {
        Endpoint { id, host: "broker".into(), port: id, rack: None }
    }

    fn leader(metadata: &Metadata) -> i32 {
        metadata.route(&("t", 0).into()).unwrap().leader
    }

    #[test]
    fn an_older_epoch_is_ignored() {
        let metadata = Metadata::default().merge(answer(7, 2, 5)).merge(answer(7, 1, 4));
        assert_eq!(leader(&metadata), 2);
    }

    #[test]
    fn a_recreated_topic_starts_its_epochs_again_and_the_old_one_never_returns() {
        let metadata = Metadata::default().merge(answer(7, 2, 5)).merge(answer(8, 1, 0));
        assert_eq!(leader(&metadata), 1);
        assert_eq!(leader(&metadata.merge(answer(7, 2, 5))), 1);
    }

    #[test]
    fn without_topic_ids_a_lower_epoch_is_believed() {
        let metadata = Metadata::default().merge(answer(0, 2, 5)).merge(answer(0, 1, 0));
        assert_eq!(leader(&metadata), 1);
    }

    #[test]
    fn an_answer_without_a_leader_keeps_the_epoch() {
        let mut leaderless = answer(7, 2, 5);
        let partition = &mut leaderless.topics[0].partitions[0];
        (partition.leader, partition.leader_epoch) = (None, None);
        let metadata = Metadata::default().merge(answer(7, 2, 5)).merge(leaderless);
        let after_a_stale_answer = metadata.merge(answer(7, 1, 4));
        assert!(after_a_stale_answer.route(&("t", 0).into()).is_err());
        assert_eq!(leader(&metadata.merge(answer(7, 1, 6))), 1);
    }

    #[test]
    fn a_negative_partition_is_left_out() {
        let mut response = answer(7, 1, 5);
        let partitions = &mut response.topics[0].partitions;
        partitions.push(PartitionMetadata { partition: -1, ..partitions[0].clone() });
        let metadata = Metadata::default().merge(response);
        assert_eq!(Vec::from_iter(metadata.topic("t").unwrap().partitions.keys()), [&0]);
    }

    #[test]
    fn a_hint_needs_a_newer_epoch_and_a_known_broker() {
        let mut metadata = Metadata::default().merge(answer(7, 1, 5));
        let hint = |leader, epoch| [(("t", 0).into(), LeaderHint { leader, epoch })];
        metadata.apply_hints(&hint(2, 5), &[]);
        metadata.apply_hints(&hint(3, 6), &[]);
        assert_eq!(leader(&metadata), 1);
        metadata.apply_hints(&hint(3, 6), &[endpoint(3)]);
        assert_eq!(leader(&metadata), 3);
    }
}
