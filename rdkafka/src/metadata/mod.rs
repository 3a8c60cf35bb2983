//! Brokers, topics and partitions, as [`fetch_metadata`](crate::client::Client::fetch_metadata)
//! gives them.

mod fetch;

use std::fmt;

pub(crate) use fetch::{broker_name, check_leader, is_connected, look_up, settled};
use gracchus::admin::{BrokerInfo, ClusterMetadata, PartitionMetadata, TopicMetadata};

use crate::client::Core;
use crate::types::RDKafkaRespErr;

/// What stands for a broker that is absent or unknown.
const NO_BROKER: i32 = -1;

/// One broker's view of the cluster.
///
/// ```no_run
/// # use gracchus_rdkafka as rdkafka;
/// # fn example(client: &rdkafka::client::Client) -> rdkafka::error::KafkaResult<()> {
/// for topic in client.fetch_metadata(None, std::time::Duration::from_secs(5))?.topics() {
///     println!("{} has {} partitions", topic.name(), topic.partitions().len());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Metadata {
    orig_broker_name: String,
    orig_broker_id: i32,
    brokers: Vec<MetadataBroker>,
    topics: Vec<MetadataTopic>,
}

impl Metadata {
    fn of(core: &Core, answer: &ClusterMetadata) -> Self {
        Self {
            orig_broker_name: broker_name(core, &answer.source_address(), answer.source_broker()),
            orig_broker_id: answer.source_broker().unwrap_or(NO_BROKER),
            brokers: answer.cluster().brokers().iter().map(MetadataBroker::of).collect(),
            topics: answer.topics().iter().map(MetadataTopic::of).collect(),
        }
    }

    /// The id of the broker that answered, or -1 if it was reached at an address that none advertises.
    pub fn orig_broker_id(&self) -> i32 {
        self.orig_broker_id
    }

    /// The name of that broker, such as `localhost:9092/1`.
    pub fn orig_broker_name(&self) -> &str {
        &self.orig_broker_name
    }

    /// The running brokers.
    pub fn brokers(&self) -> &[MetadataBroker] {
        &self.brokers
    }

    /// The topics that were asked about.
    pub fn topics(&self) -> &[MetadataTopic] {
        &self.topics
    }
}

/// A running broker.
#[derive(Debug)]
pub struct MetadataBroker {
    id: i32,
    host: String,
    port: i32,
}

impl MetadataBroker {
    fn of(broker: &BrokerInfo) -> Self {
        Self { id: broker.id(), host: broker.host().to_owned(), port: broker.port().into() }
    }

    /// Its node id.
    pub fn id(&self) -> i32 {
        self.id
    }

    /// The host that it advertises.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The port that it advertises.
    pub fn port(&self) -> i32 {
        self.port
    }
}

/// A topic, which may be one that does not exist.
pub struct MetadataTopic {
    name: String,
    error: Option<RDKafkaRespErr>,
    partitions: Vec<MetadataPartition>,
}

impl MetadataTopic {
    fn of(topic: &TopicMetadata) -> Self {
        let partitions = topic.partitions().iter().cloned().map(MetadataPartition).collect();
        Self { name: topic.name().to_owned(), error: topic.error_code().map(named), partitions }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its partitions, in order.
    pub fn partitions(&self) -> &[MetadataPartition] {
        &self.partitions
    }

    /// What the broker says is wrong with the topic as a whole.
    pub fn error(&self) -> Option<RDKafkaRespErr> {
        self.error
    }
}

impl fmt::Debug for MetadataTopic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("MetadataTopic");
        with_error(fields.field("name", &self.name), self.error)
            .field("partitions", &self.partitions)
            .finish()
    }
}

/// A partition, and the brokers that hold it.
pub struct MetadataPartition(PartitionMetadata);

impl MetadataPartition {
    /// Its number.
    pub fn id(&self) -> i32 {
        self.0.partition()
    }

    /// The id of its leader, or -1 if there is none.
    pub fn leader(&self) -> i32 {
        self.0.leader().unwrap_or(NO_BROKER)
    }

    /// What the broker says is wrong with it.
    pub fn error(&self) -> Option<RDKafkaRespErr> {
        self.0.error_code().map(named)
    }

    /// The ids of the brokers that hold it.
    pub fn replicas(&self) -> &[i32] {
        self.0.replicas()
    }

    /// The ids of the replicas that keep up with the leader.
    pub fn isr(&self) -> &[i32] {
        self.0.in_sync_replicas()
    }
}

impl fmt::Debug for MetadataPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("MetadataPartition");
        with_error(fields.field("id", &self.id()), self.error())
            .field("leader", &self.leader())
            .field("replicas", &self.replicas())
            .field("isr", &self.isr())
            .finish()
    }
}

fn with_error<'s, 'a, 'b>(
    fields: &'s mut fmt::DebugStruct<'a, 'b>,
    error: Option<RDKafkaRespErr>,
) -> &'s mut fmt::DebugStruct<'a, 'b> {
    error.iter().fold(fields, |fields, error| fields.field("error", error))
}

fn named(code: i16) -> RDKafkaRespErr {
    let number = crate::error::RDKafkaErrorCode::from_broker(code) as i32;
    number.try_into().unwrap_or(RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN)
}
