//! Topics and partitions, as users see them.

use std::sync::Arc;

use super::Cluster;
use super::metadata::Topic;
use crate::{Result, TopicPartition};

/// A topic, as the cluster described it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopicInfo {
    name: Arc<str>,
    id: Option<u128>,
    internal: bool,
    partitions: Vec<PartitionInfo>,
}

impl TopicInfo {
    pub(crate) fn new(name: &Arc<str>, topic: &Topic) -> Self {
        let partitions = topic.partitions.values().map(|partition| PartitionInfo {
            partition: TopicPartition::shared(name.clone(), partition.partition),
            leader: partition.leader,
            replicas: partition.replica_nodes.clone(),
            in_sync_replicas: partition.isr_nodes.clone(),
            offline_replicas: partition.offline_replicas.clone(),
        });
        let id = topic.id.map(|id| id.get());
        Self { name: name.clone(), id, internal: topic.internal, partitions: partitions.collect() }
    }

    /// The topic's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The topic's id, which tells it from an earlier topic of the same name. Brokers before
    /// Kafka 2.8 have none.
    pub fn id(&self) -> Option<u128> {
        self.id
    }

    /// Whether Kafka keeps the topic for itself, as it does `__consumer_offsets`.
    pub fn is_internal(&self) -> bool {
        self.internal
    }

    /// The topic's partitions, in order.
    pub fn partitions(&self) -> &[PartitionInfo] {
        &self.partitions
    }
}

/// A partition, as the cluster described it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartitionInfo {
    partition: TopicPartition,
    leader: Option<i32>,
    replicas: Vec<i32>,
    in_sync_replicas: Vec<i32>,
    offline_replicas: Vec<i32>,
}

impl PartitionInfo {
    /// Which partition this is.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// The id of the leading broker, unless there is none just now.
    pub fn leader(&self) -> Option<i32> {
        self.leader
    }

    /// The ids of the brokers that hold the partition.
    pub fn replicas(&self) -> &[i32] {
        &self.replicas
    }

    /// The ids of the replicas that keep up with the leader.
    pub fn in_sync_replicas(&self) -> &[i32] {
        &self.in_sync_replicas
    }

    /// The ids of the replicas whose broker or disk is down.
    pub fn offline_replicas(&self) -> &[i32] {
        &self.offline_replicas
    }
}

impl From<&PartitionInfo> for TopicPartition {
    fn from(info: &PartitionInfo) -> Self {
        info.partition.clone()
    }
}

impl Cluster {
    pub(crate) async fn list_topics(&self) -> Result<Vec<TopicInfo>> {
        let metadata = self.retry("listing topics").run(|| self.router.describe(None)).await?;
        let topics = metadata.topics.iter().filter(|(_, topic)| topic.error.is_none());
        Ok(topics.map(|(name, topic)| TopicInfo::new(name, topic)).collect())
    }

    pub(crate) async fn partitions_for(&self, name: Arc<str>) -> Result<Vec<PartitionInfo>> {
        let attempt = || async {
            let metadata = self.router.describe(Some([name.clone()].into())).await?;
            Ok(TopicInfo::new(&name, metadata.topic(&name)?).partitions)
        };
        self.retry("describing a topic").run(attempt).await
    }
}
