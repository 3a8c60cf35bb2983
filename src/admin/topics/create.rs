//! Creating topics.

use std::collections::BTreeMap;

use gracchus_protocol::messages::admin::{
    CreatableConfig, CreatableTopic, CreateTopicsRequest, ReplicaAssignment,
};
use gracchus_protocol::{ApiKey, Secret};

use super::controller_for;
use crate::admin::{Admin, Results, targets};
use crate::cluster::{Answers, Destination};
use crate::{Error, ErrorKind};

/// A topic to create. What is not set is left to the broker, which takes Kafka 2.4.
#[derive(Debug, Clone)]
#[must_use]
pub struct NewTopic {
    name: String,
    partitions: Option<i32>,
    replication: Option<i16>,
    replicas: Vec<Vec<i32>>,
    configs: BTreeMap<String, String>,
}

impl NewTopic {
    /// A topic with the broker's defaults.
    pub fn new(name: impl Into<String>) -> Self {
        let (replicas, configs) = Default::default();
        Self { name: name.into(), partitions: None, replication: None, replicas, configs }
    }

    /// How many partitions it has.
    pub fn partitions(self, count: i32) -> Self {
        Self { partitions: Some(count), ..self }
    }

    /// How many brokers hold each partition.
    pub fn replication(self, factor: i16) -> Self {
        Self { replication: Some(factor), ..self }
    }

    /// The ids of the brokers that hold each partition, with its preferred leader first. This says
    /// how many partitions and replicas there are, so Kafka refuses it together with either count.
    pub fn replicas(self, brokers: impl IntoIterator<Item = impl Into<Vec<i32>>>) -> Self {
        Self { replicas: brokers.into_iter().map(Into::into).collect(), ..self }
    }

    /// Adds a setting, such as `retention.ms`.
    pub fn config(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.configs.insert(key.into(), value.into());
        self
    }

    fn on_wire(self) -> CreatableTopic {
        let config = |(name, value)| CreatableConfig { name, value: Secret(value) };
        let assignment = |(partition, broker_ids)| ReplicaAssignment { partition, broker_ids };
        CreatableTopic {
            name: self.name,
            num_partitions: self.partitions,
            replication_factor: self.replication,
            assignments: (0..).zip(self.replicas).map(assignment).collect(),
            configs: self.configs.into_iter().map(config).collect(),
        }
    }
}

impl Admin {
    /// Creates topics. Brokers learn of them a moment later. If it is cancelled, any of them may
    /// have been created.
    ///
    /// After a lost answer, a topic that exists may be ours or another's. The error is then
    /// [`TopicExists`](ErrorKind::TopicExists) with [`may_be_written`](Error::may_be_written).
    pub async fn create_topics(
        &self,
        topics: impl IntoIterator<Item = NewTopic>,
    ) -> Results<String> {
        let topics =
            BTreeMap::from_iter(topics.into_iter().map(|it| (it.name.clone(), it.on_wire())));
        let target = |name: &str| {
            let CreatableTopic { num_partitions, replication_factor, .. } = topics[name];
            if num_partitions.is_some_and(|n| n < 1) || replication_factor.is_some_and(|n| n < 1) {
                return Err(Error::usage("partitions and replication must be above zero"));
            }
            controller_for(name)
        };
        let mut results = BTreeMap::new();
        // An old broker can take only those that leave nothing to it, so these go by themselves.
        for uses_defaults in [false, true] {
            let chosen = topics.values().filter(|topic| topic.uses_defaults() == uses_defaults);
            let chosen = targets(Vec::from_iter(chosen.map(|topic| &topic.name)), target);
            let create = |to, names: Vec<String>| {
                self.create(to, names.iter().map(|name| topics[name].clone()).collect())
            };
            results.extend(self.checkable_change("creating topics").each(chosen, create).await);
        }
        Results(results)
    }

    async fn create(
        &self,
        to: Destination<'_>,
        topics: Vec<CreatableTopic>,
    ) -> Answers<String, ()> {
        let uses_defaults = topics.iter().any(CreatableTopic::uses_defaults);
        let request = CreateTopicsRequest {
            topics,
            timeout: self.options.operation_timeout,
            validate_only: self.options.validates_only,
        };
        let response = to.send(&request).await.map_err(|error| match error.kind() {
            ErrorKind::Unsupported if uses_defaults => {
                error.with_advice("before Kafka 2.4, give both partitions and replication")
            }
            _ => error,
        })?;
        let answers = response.topics.into_iter();
        Ok(answers
            .map(|it| (it.name, to.outcome(ApiKey::CreateTopics, it.error, it.message)))
            .collect())
    }
}
