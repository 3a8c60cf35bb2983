//! Topics and partitions, as users see them.

use std::sync::Arc;
use std::time::Duration;

use gracchus_protocol::messages::metadata::{MetadataRequest, MetadataResponse};

use super::metadata::Topic;
use super::{Cluster, Metadata, PROPAGATION_GRACE, Retry};
use crate::{Error, ErrorKind, Result, TopicPartition};

/// A broker says that a topic is unknown even while it is creating it.
const CREATION_GRACE: Duration = Duration::from_secs(3);

/// A topic, as the cluster described it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopicInfo {
    name: Arc<str>,
    internal: bool,
    partitions: Vec<PartitionInfo>,
}

impl TopicInfo {
    pub(crate) fn new(name: &Arc<str>, topic: &Topic) -> Self {
        let partitions = topic.partitions.values().map(|partition| PartitionInfo {
            partition: TopicPartition::shared(name.clone(), partition.partition),
            leader: partition.leader,
            replicas: partition.replicas.clone(),
            in_sync_replicas: partition.in_sync_replicas.clone(),
        });
        Self { name: name.clone(), internal: topic.internal, partitions: partitions.collect() }
    }

    /// The topic's name.
    pub fn name(&self) -> &str {
        &self.name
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
}

impl From<&PartitionInfo> for TopicPartition {
    fn from(info: &PartitionInfo) -> Self {
        info.partition.clone()
    }
}

impl Cluster {
    /// Asks afresh about `topics`, or all if `None`, and leaves the shared snapshot alone.
    pub(crate) async fn describe(&self, topics: Option<Vec<Arc<str>>>) -> Result<Metadata> {
        Ok(Metadata::default().merge(self.directory.describe(topics).await?))
    }

    /// Makes one attempt, and gives the answer as it came.
    pub(crate) async fn ask_metadata(&self, request: &MetadataRequest) -> Result<MetadataResponse> {
        self.directory.ask_metadata(request).await
    }

    pub(crate) async fn list_topics(&self) -> Result<Vec<TopicInfo>> {
        let metadata = self.retry("listing topics").run(|| self.describe(None)).await?;
        let topics = metadata.topics.iter().filter(|(_, topic)| topic.error.is_none());
        Ok(topics.map(|(name, topic)| TopicInfo::new(name, topic)).collect())
    }

    /// The leader of each partition of a topic that must have the `wanted` one.
    pub(crate) async fn partitions_including(
        &self,
        wanted: &TopicPartition,
        create_topics: bool,
        limit: Duration,
    ) -> Result<Vec<Option<i32>>> {
        let request = MetadataRequest { topics: Some(vec![wanted.topic.clone()]), create_topics };
        let grace = if create_topics { CREATION_GRACE } else { PROPAGATION_GRACE };
        let attempt = || async {
            let metadata = Metadata::default().merge(self.directory.ask_metadata(&request).await?);
            let count = metadata.topic(&wanted.topic)?.partitions.len() as i32;
            if wanted.partition >= count {
                metadata.route(wanted)?;
            }
            let leader =
                |number| metadata.route(&TopicPartition::shared(wanted.topic.clone(), number));
            let leaders = (0..count).map(|number| leader(number).ok().map(|route| route.leader));
            let malformed =
                Error::new(ErrorKind::Protocol, "the topic's partition numbers have gaps");
            if wanted.partition < count { Ok(leaders.collect()) } else { Err(malformed) }
        };
        Retry::new("looking up a topic", limit, &self.backoff).with_grace(grace).run(attempt).await
    }

    pub(crate) async fn partitions_for(&self, name: Arc<str>) -> Result<Vec<PartitionInfo>> {
        let attempt = || async {
            let metadata = self.describe(Some(vec![name.clone()])).await?;
            Ok(TopicInfo::new(&name, metadata.topic(&name)?).partitions)
        };
        self.retry("describing a topic").run(attempt).await
    }
}
