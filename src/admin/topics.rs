//! Topics, and the cluster that holds them.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use gracchus_protocol::messages::admin::topics::{
    CreatePartitions, CreateTopic, DeleteRecords, DeleteTopic,
};
use gracchus_protocol::messages::metadata::MetadataRequest;

use super::{Admin, Results, names};
use crate::cluster::Topics;
use crate::net::Address;
use crate::runtime::lock;
use crate::types::check_topic_name;
use crate::{Error, ErrorKind, Result, TopicInfo, TopicPartition};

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

    pub(super) fn address(&self, id: i32) -> Result<&Address> {
        let broker = self.brokers.iter().find(|broker| broker.id == id);
        let absent = || Error::new(ErrorKind::Unreachable, format!("no broker {id} is running"));
        broker.map(|broker| &broker.address).ok_or_else(absent)
    }
}

/// A running broker.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrokerInfo {
    id: i32,
    pub(super) address: Address,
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
        self.cluster.retry("describing the cluster").run(|| self.survey()).await
    }

    /// Describes topics, and never creates them. Cancelling it changes nothing.
    pub async fn describe_topics(
        &self,
        topics: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, TopicInfo> {
        self.each("describing a topic", names(topics), |name, (), _| async move {
            check_topic_name(&name)?;
            let name = std::sync::Arc::<str>::from(name);
            let metadata = self.cluster.describe(Some(vec![name.clone()])).await?;
            Ok(TopicInfo::new(&name, metadata.topic(&name)?))
        })
        .await
    }

    /// Creates topics. Brokers learn of them a moment later. If it is cancelled, any of them may
    /// have been created.
    pub async fn create_topics(
        &self,
        topics: impl IntoIterator<Item = NewTopic>,
    ) -> Results<String> {
        let topics = topics.into_iter().map(|topic| (topic.name.clone(), topic)).collect();
        self.each("creating a topic", topics, |name: String, topic: NewTopic, doubt| async move {
            check_topic_name(&name)?;
            let NewTopic { partitions, replication, ref configs, .. } = topic;
            if partitions.is_some_and(|n| n < 1) || replication.is_some_and(|n| n < 1) {
                return Err(Error::usage("partitions and replication must be above zero"));
            }
            let timeout = self.broker_timeout();
            let request = CreateTopic { name: &name, partitions, replication, configs, timeout };
            self.change(&self.controller().await?, &request, &doubt).await.map_err(|error| {
                match error.kind() {
                    ErrorKind::Unsupported if partitions.is_none() || replication.is_none() => {
                        error.with_advice("before Kafka 2.4, give both partitions and replication")
                    }
                    _ => error,
                }
            })
        })
        .await
    }

    /// Deletes topics with their records. If it is cancelled, any of them may have been deleted.
    pub async fn delete_topics(
        &self,
        topics: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String> {
        self.each("deleting a topic", names(topics), |name, (), doubt| async move {
            check_topic_name(&name)?;
            let request = DeleteTopic { name: &name, timeout: self.broker_timeout() };
            self.change(&self.controller().await?, &request, &doubt).await
        })
        .await
    }

    /// Grows each topic to a total number of partitions, which changes where keys land. If it is
    /// cancelled, any of them may have grown.
    pub async fn grow_topics_to(
        &self,
        totals: impl IntoIterator<Item = (impl AsRef<str>, i32)>,
    ) -> Results<String> {
        let totals = totals.into_iter().map(|(name, n)| (name.as_ref().to_owned(), n)).collect();
        self.each("adding partitions", totals, |name: String, total, doubt| async move {
            check_topic_name(&name)?;
            let request = CreatePartitions { topic: &name, total, timeout: self.broker_timeout() };
            self.change(&self.controller().await?, &request, &doubt).await
        })
        .await
    }

    /// Deletes the records before an offset in each partition, and gives where each log then
    /// starts. If it is cancelled, any of them may have been deleted.
    pub async fn delete_records(
        &self,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>,
    ) -> Results<TopicPartition, i64> {
        let offsets: BTreeMap<_, _> =
            offsets.into_iter().map(|(at, before)| (at.into(), before)).collect();
        // For first attempts. Describing its topic for each partition would take quadratic time.
        let leaders = &Mutex::new(self.leaders_of(offsets.keys()).await);
        self.each(
            "deleting records",
            offsets,
            |at: TopicPartition, before: i64, doubt| async move {
                let at = TopicPartition::checked(at)?;
                // The protocol would take -1 for the whole log.
                if before < 0 {
                    return Err(Error::usage("an offset cannot be negative").with_partition(&at));
                }
                let known = lock(leaders).remove(&at);
                let leader = &match known {
                    Some(leader) => leader,
                    None => {
                        let metadata = self.cluster.describe(Some(vec![at.topic.clone()])).await?;
                        metadata.address(metadata.route(&at)?.leader)?.clone()
                    }
                };
                let (partition, timeout) = (at.partition, self.broker_timeout());
                let request = DeleteRecords { topic: &at.topic, partition, before, timeout };
                self.change(leader, &request, &doubt)
                    .await
                    .map_err(|error| error.with_partition(&at))
            },
        )
        .await
    }

    /// Those that one look finds.
    async fn leaders_of(
        &self,
        partitions: impl Iterator<Item = &TopicPartition> + Clone,
    ) -> BTreeMap<TopicPartition, Address> {
        let topics: Topics = partitions.clone().map(|at| at.topic.clone()).collect();
        let topics = topics.into_iter().filter(|name| check_topic_name(name).is_ok()).collect();
        let Ok(metadata) = self.cluster.describe(Some(topics)).await else {
            return BTreeMap::new();
        };
        let leader = |at: &TopicPartition| {
            Some((at.clone(), metadata.address(metadata.route(at).ok()?.leader).ok()?.clone()))
        };
        partitions.filter_map(leader).collect()
    }

    pub(super) async fn survey(&self) -> Result<ClusterInfo> {
        let request = MetadataRequest { topics: Some(Vec::new()), create_topics: false };
        let response = self.cluster.ask_metadata(&request).await?;
        let brokers = response.brokers.iter();
        let mut brokers: Vec<_> = brokers
            .filter_map(|broker| Some(BrokerInfo { id: broker.id, address: Address::of(broker)? }))
            .collect();
        brokers.sort_by_key(BrokerInfo::id);
        Ok(ClusterInfo { id: response.cluster_id, controller: response.controller, brokers })
    }

    pub(super) async fn controller(&self) -> Result<Address> {
        let cluster = self.survey().await?;
        let absent = || Error::new(ErrorKind::Unreachable, "the cluster has no controller");
        cluster.address(cluster.controller.ok_or_else(absent)?).cloned()
    }

    fn broker_timeout(&self) -> Duration {
        self.cluster.config.dialer.request_timeout
    }
}
