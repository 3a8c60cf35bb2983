//! Describing, creating, growing and deleting topics.

use std::collections::BTreeMap;
use std::sync::Arc;

use gracchus_protocol::messages::admin::{
    CreatableConfig, CreatableTopic, CreatePartitionsRequest, CreateTopicsRequest,
    DeleteTopicsRequest, GrowingTopic, ReplicaAssignment, Replicas,
};
use gracchus_protocol::{ApiKey, Secret};

use super::{Admin, Results, targets};
use crate::cluster::{Answers, Destination, Target, Topics};
use crate::types::check_topic_name;
use crate::{Error, ErrorKind, Result, TopicInfo};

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

/// More partitions for a topic.
#[derive(Debug, Clone)]
#[must_use]
pub struct NewPartitions(GrowingTopic);

impl NewPartitions {
    /// As many as bring the topic to `total`, on brokers of the controller's choice.
    pub fn new(topic: impl Into<String>, total: i32) -> Self {
        Self(GrowingTopic { name: topic.into(), count: total, assignments: None })
    }

    /// The ids of the brokers that hold each of the added partitions, with its preferred leader first.
    pub fn replicas(mut self, brokers: impl IntoIterator<Item = impl Into<Vec<i32>>>) -> Self {
        let replicas = brokers.into_iter().map(|ids| Replicas { broker_ids: ids.into() });
        self.0.assignments = Some(replicas.collect());
        self
    }
}

impl Admin {
    /// Describes topics, and never creates them. Cancelling it changes nothing.
    pub async fn describe_topics(
        &self,
        topics: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, TopicInfo> {
        let topics = targets(topics, |name| check_topic_name(name).map(|()| Target::AnyBroker));
        let describe = |_, names: Vec<String>| async move {
            let names: Topics = names.into_iter().map(Arc::from).collect();
            let metadata = self.router().describe(Some(names.clone())).await?;
            let info = |name| metadata.topic(name).map(|topic| TopicInfo::new(&name.into(), topic));
            Ok(names.iter().map(|name| (name.to_string(), info(name))).collect())
        };
        Results(self.call("describing topics").each(topics, describe).await)
    }

    /// Creates topics. Brokers learn of them a moment later. If it is cancelled, any of them may
    /// have been created.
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

    /// Deletes topics with their records. If it is cancelled, any of them may have been deleted.
    pub async fn delete_topics(
        &self,
        topics: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String> {
        let (topics, delete) =
            (targets(topics, controller_for), |to, names| self.delete(to, names));
        Results(self.change("deleting topics").each(topics, delete).await)
    }

    async fn delete(&self, to: Destination<'_>, topic_names: Vec<String>) -> Answers<String, ()> {
        let request = DeleteTopicsRequest {
            topic_names,
            topics: Vec::new(),
            timeout: self.options.operation_timeout,
        };
        let answers = to.send(&request).await?.responses.into_iter();
        Ok(answers
            .filter_map(|it| {
                Some((it.name?, to.outcome(ApiKey::DeleteTopics, it.error, it.message)))
            })
            .collect())
    }

    /// Grows each topic to a total number of partitions, which changes where keys land. If it is
    /// cancelled, any of them may have grown.
    pub async fn grow_topics_to(
        &self,
        totals: impl IntoIterator<Item = (impl AsRef<str>, i32)>,
    ) -> Results<String> {
        let growth = totals.into_iter().map(|(name, n)| NewPartitions::new(name.as_ref(), n));
        self.create_partitions(Vec::from_iter(growth)).await
    }

    /// Like [`grow_topics_to`](Self::grow_topics_to), and can also say where the partitions go.
    pub async fn create_partitions(
        &self,
        partitions: impl IntoIterator<Item = NewPartitions>,
    ) -> Results<String> {
        let growth = &BTreeMap::from_iter(partitions.into_iter().map(|it| (it.0.name.clone(), it)));
        let (topics, grow) =
            (targets(growth.keys(), controller_for), |to, names| self.grow(to, names, growth));
        Results(self.checkable_change("adding partitions").each(topics, grow).await)
    }

    async fn grow(
        &self,
        to: Destination<'_>,
        names: Vec<String>,
        growth: &BTreeMap<String, NewPartitions>,
    ) -> Answers<String, ()> {
        let topics = names.iter().map(|name| growth[name].0.clone()).collect();
        let timeout = self.options.operation_timeout;
        let request =
            CreatePartitionsRequest { topics, timeout, validate_only: self.options.validates_only };
        let answers = to.send(&request).await?.results.into_iter();
        Ok(answers
            .map(|it| (it.name, to.outcome(ApiKey::CreatePartitions, it.error, it.message)))
            .collect())
    }
}

fn controller_for(topic: &str) -> Result<Target> {
    check_topic_name(topic).map(|()| Target::Controller)
}
