//! Topics, and the cluster that holds them.

use std::collections::BTreeMap;
use std::sync::Arc;

use gracchus_protocol::messages::admin::{
    CreatableConfig, CreatableTopic, CreatePartitionsRequest, CreateTopicsRequest,
    DeleteTopicsRequest, GrowingTopic,
};
use gracchus_protocol::{ApiKey, Secret};

use super::{Admin, Results, targets};
use crate::cluster::{Answers, Destination, Target, Topics};
use crate::net::Address;
use crate::types::check_topic_name;
use crate::{Error, ErrorKind, Result, TopicInfo};

/// A topic to create. What is not set is left to the broker, which takes Kafka 2.4.
#[derive(Debug, Clone)]
#[must_use]
pub struct NewTopic {
    name: String,
    partitions: Option<i32>,
    replication: Option<i16>,
    configs: BTreeMap<String, String>,
}

impl NewTopic {
    /// A topic with the broker's defaults.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), partitions: None, replication: None, configs: BTreeMap::new() }
    }

    /// How many partitions it has.
    pub fn partitions(self, count: i32) -> Self {
        Self { partitions: Some(count), ..self }
    }

    /// How many brokers hold each partition.
    pub fn replication(self, factor: i16) -> Self {
        Self { replication: Some(factor), ..self }
    }

    /// Adds a setting, such as `retention.ms`.
    pub fn config(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.configs.insert(key.into(), value.into());
        self
    }

    fn on_wire(self) -> CreatableTopic {
        let config = |(name, value)| CreatableConfig { name, value: Secret(value) };
        CreatableTopic {
            name: self.name,
            num_partitions: self.partitions,
            replication_factor: self.replication,
            assignments: Vec::new(),
            configs: self.configs.into_iter().map(config).collect(),
        }
    }
}

/// A cluster, as one of its brokers described it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClusterInfo {
    id: Option<String>,
    controller: Option<i32>,
    brokers: Vec<BrokerInfo>,
}

impl ClusterInfo {
    /// The cluster's id, if it has one.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The broker that takes changes to topics. Under KRaft it is any one, which forwards them.
    pub fn controller(&self) -> Option<i32> {
        self.controller
    }

    /// The running brokers, by id.
    pub fn brokers(&self) -> &[BrokerInfo] {
        &self.brokers
    }
}

/// A running broker.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrokerInfo {
    id: i32,
    address: Address,
}

impl BrokerInfo {
    /// Its node id.
    pub fn id(&self) -> i32 {
        self.id
    }

    /// The host that it advertises.
    pub fn host(&self) -> &str {
        &self.address.host
    }

    /// The port that it advertises.
    pub fn port(&self) -> u16 {
        self.address.port
    }
}

impl Admin {
    /// Describes the cluster. Cancelling it changes nothing.
    pub async fn describe_cluster(&self) -> Result<ClusterInfo> {
        let describe = || self.router().describe(Some(Topics::new()));
        let metadata = self.cluster.retry("describing the cluster").run(describe).await?;
        let brokers = metadata.brokers().map(|(id, at)| BrokerInfo { id, address: at.clone() });
        let (id, controller) = (metadata.cluster_id.clone(), metadata.controller().ok());
        Ok(ClusterInfo { id, controller, brokers: brokers.collect() })
    }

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
        Results(self.router().call("describing topics").each(topics, describe).await)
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
            results.extend(self.router().change("creating topics").each(chosen, create).await);
        }
        Results(results)
    }

    async fn create(
        &self,
        to: Destination<'_>,
        topics: Vec<CreatableTopic>,
    ) -> Answers<String, ()> {
        let uses_defaults = topics.iter().any(CreatableTopic::uses_defaults);
        let request =
            CreateTopicsRequest { topics, timeout: self.broker_timeout(), validate_only: false };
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
        Results(self.router().change("deleting topics").each(topics, delete).await)
    }

    async fn delete(&self, to: Destination<'_>, topic_names: Vec<String>) -> Answers<String, ()> {
        let request = DeleteTopicsRequest { topic_names, timeout: self.broker_timeout() };
        let answers = to.send(&request).await?.responses.into_iter();
        Ok(answers
            .map(|it| (it.name, to.outcome(ApiKey::DeleteTopics, it.error, it.message)))
            .collect())
    }

    /// Grows each topic to a total number of partitions, which changes where keys land. If it is
    /// cancelled, any of them may have grown.
    pub async fn grow_topics_to(
        &self,
        totals: impl IntoIterator<Item = (impl AsRef<str>, i32)>,
    ) -> Results<String> {
        let totals = totals.into_iter().map(|(name, total)| (name.as_ref().to_owned(), total));
        let totals = &BTreeMap::from_iter(totals);
        let (topics, grow) =
            (targets(totals.keys(), controller_for), |to, names| self.grow(to, names, totals));
        Results(self.router().change("adding partitions").each(topics, grow).await)
    }

    async fn grow(
        &self,
        to: Destination<'_>,
        names: Vec<String>,
        totals: &BTreeMap<String, i32>,
    ) -> Answers<String, ()> {
        let topic = |name| GrowingTopic { count: totals[&name], name, assignments: None };
        let (topics, timeout) = (names.into_iter().map(topic).collect(), self.broker_timeout());
        let request = CreatePartitionsRequest { topics, timeout, validate_only: false };
        let answers = to.send(&request).await?.results.into_iter();
        Ok(answers
            .map(|it| (it.name, to.outcome(ApiKey::CreatePartitions, it.error, it.message)))
            .collect())
    }
}

fn controller_for(topic: &str) -> Result<Target> {
    check_topic_name(topic).map(|()| Target::Controller)
}
