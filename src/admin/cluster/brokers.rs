//! The cluster, its brokers, and what one of them says of it.

use std::sync::Arc;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::Endpoint;
use gracchus_protocol::messages::metadata::{
    self as wire, DescribeClusterRequest, MetadataRequest, MetadataResponse, RegisteredBroker,
};

use crate::Result;
use crate::admin::Admin;
use crate::cluster::Target;
use crate::net::Address;

/// A cluster, as one of its brokers described it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClusterInfo {
    id: Option<String>,
    controller: Option<i32>,
    brokers: Vec<BrokerInfo>,
}

impl ClusterInfo {
    fn new(answer: &MetadataResponse) -> Self {
        let running = |broker| BrokerInfo::new(broker, false);
        let mut brokers = Vec::from_iter(answer.brokers.iter().filter_map(running));
        brokers.sort_by_key(BrokerInfo::id);
        Self { id: answer.cluster_id.clone(), controller: answer.controller, brokers }
    }

    /// The cluster's id, if it has one.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The broker that takes changes to topics. Under KRaft it is any one, which forwards them to
    /// the [quorum's leader](super::QuorumInfo::leader).
    pub fn controller(&self) -> Option<i32> {
        self.controller
    }

    /// The running brokers, and the fenced ones if they were asked for, by id.
    pub fn brokers(&self) -> &[BrokerInfo] {
        &self.brokers
    }
}

/// A broker.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrokerInfo {
    id: i32,
    address: Address,
    rack: Option<String>,
    is_fenced: bool,
}

impl BrokerInfo {
    fn new(broker: &Endpoint, is_fenced: bool) -> Option<Self> {
        let rack = broker.rack.clone();
        Some(Self { id: broker.id, address: Address::of(broker)?, rack, is_fenced })
    }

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

    /// Its `broker.rack`, if it has one.
    pub fn rack(&self) -> Option<&str> {
        self.rack.as_deref()
    }

    /// Whether it is registered but may not serve, because it has stopped or is still starting.
    pub fn is_fenced(&self) -> bool {
        self.is_fenced
    }
}

/// The topics that [`Admin::metadata`] asks about.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum TopicSelection {
    /// All that the client may see.
    All,
    /// These, whether or not they exist.
    Named(Vec<String>),
    /// These, and a broker with `auto.create.topics.enable` creates those that do not exist. It
    /// usually still reports an error for them the first time.
    NamedOrCreated(Vec<String>),
}

/// One broker's view of the cluster and of some topics, with the error codes that it gave.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClusterMetadata {
    cluster: ClusterInfo,
    source: Address,
    topics: Vec<TopicMetadata>,
}

impl ClusterMetadata {
    /// The cluster and its brokers.
    pub fn cluster(&self) -> &ClusterInfo {
        &self.cluster
    }

    /// The `host:port` that answered.
    pub fn source_address(&self) -> String {
        self.source.to_string()
    }

    /// The id of the broker that answered, unless that was at an address which none advertises.
    pub fn source_broker(&self) -> Option<i32> {
        self.cluster.brokers.iter().find(|it| it.address == self.source).map(BrokerInfo::id)
    }

    /// The topics, in the broker's order.
    pub fn topics(&self) -> &[TopicMetadata] {
        &self.topics
    }
}

/// What a broker said of a topic.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopicMetadata {
    name: Arc<str>,
    error_code: Option<i16>,
    partitions: Vec<PartitionMetadata>,
}

impl TopicMetadata {
    fn new(topic: wire::TopicMetadata) -> Self {
        let mut partitions = Vec::from_iter(topic.partitions.into_iter().map(PartitionMetadata));
        partitions.sort_by_key(PartitionMetadata::partition);
        Self { name: topic.name, error_code: topic.error.map(|code| code.code()), partitions }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Kafka's error code for the topic as a whole, such as 3 if it does not exist.
    pub fn error_code(&self) -> Option<i16> {
        self.error_code
    }

    /// Its partitions, in order.
    pub fn partitions(&self) -> &[PartitionMetadata] {
        &self.partitions
    }
}

/// What a broker said of a partition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartitionMetadata(wire::PartitionMetadata);

impl PartitionMetadata {
    /// Its number.
    pub fn partition(&self) -> i32 {
        self.0.partition
    }

    /// Kafka's error code for the partition, such as 5 if it has no leader.
    pub fn error_code(&self) -> Option<i16> {
        self.0.error.map(|code| code.code())
    }

    /// The id of the leading broker, unless there is none just now.
    pub fn leader(&self) -> Option<i32> {
        self.0.leader
    }

    /// The ids of the brokers that hold it.
    pub fn replicas(&self) -> &[i32] {
        &self.0.replica_nodes
    }

    /// The ids of the replicas that keep up with the leader.
    pub fn in_sync_replicas(&self) -> &[i32] {
        &self.0.isr_nodes
    }
}

impl Admin {
    /// Describes the cluster. Cancelling it changes nothing.
    pub async fn describe_cluster(&self) -> Result<ClusterInfo> {
        let request = MetadataRequest::of([]);
        let ask = || self.router().ask_metadata(&request);
        let (answer, _) = self.retrying("describing the cluster", ask).await?;
        Ok(ClusterInfo::new(&answer))
    }

    /// Like [`describe_cluster`](Self::describe_cluster), and also lists the brokers that are
    /// [fenced](BrokerInfo::is_fenced). It needs Kafka 4.0.
    pub async fn describe_cluster_with_fenced_brokers(&self) -> Result<ClusterInfo> {
        let request = &DescribeClusterRequest {
            include_fenced_brokers: true,
            ..DescribeClusterRequest::of_brokers()
        };
        let describe =
            self.call("describing the cluster").one(Target::AnyBroker, |to| async move {
                let answer = to.send(request).await?;
                to.outcome(ApiKey::DescribeCluster, answer.error, answer.message)?;
                let broker = |RegisteredBroker { id, host, port, rack, is_fenced }| {
                    BrokerInfo::new(&Endpoint { id, host, port, rack }, is_fenced)
                };
                let mut brokers = Vec::from_iter(answer.brokers.into_iter().filter_map(broker));
                brokers.sort_by_key(BrokerInfo::id);
                Ok(ClusterInfo {
                    id: Some(answer.cluster_id),
                    controller: answer.controller,
                    brokers,
                })
            });
        describe.await
    }

    /// The cluster as a broker last described it to this client, for whatever reason, or `None` if
    /// none has. It asks nobody.
    pub fn last_known_cluster(&self) -> Option<ClusterInfo> {
        self.router().last_known_cluster().as_ref().map(ClusterInfo::new)
    }

    /// Asks a broker about the cluster and some topics, for a tool that shows what is wrong. Unlike
    /// [`describe_topics`](Self::describe_topics), it checks no name and does not wait for a topic's
    /// error to pass. Cancelling it changes nothing, but topics may have been created.
    pub async fn metadata(&self, topics: TopicSelection) -> Result<ClusterMetadata> {
        let named = |names: Vec<String>| MetadataRequest::of(names.into_iter().map(Arc::from));
        let request = match topics {
            TopicSelection::All => MetadataRequest::default(),
            TopicSelection::Named(names) => named(names),
            TopicSelection::NamedOrCreated(names) => {
                MetadataRequest { allow_auto_topic_creation: true, ..named(names) }
            }
        };
        let ask = || self.router().ask_metadata(&request);
        let (answer, source) = self.retrying("asking for metadata", ask).await?;
        let cluster = ClusterInfo::new(&answer);
        let topics = answer.topics.into_iter().map(TopicMetadata::new).collect();
        Ok(ClusterMetadata { cluster, source, topics })
    }
}
