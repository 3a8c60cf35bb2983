//! Values for the tests of the cores, which need no runtime and no broker.

use std::time::{Duration, Instant};

use gracchus_protocol::TopicId;
use gracchus_protocol::messages::Endpoint;
use gracchus_protocol::messages::metadata::{MetadataResponse, PartitionMetadata, TopicMetadata};

use crate::cluster::{Metadata, RetrySchedule};
use crate::{Error, ErrorKind, TopicPartition};

/// The broker that leads every partition, in epoch 0.
pub const BROKER: i32 = 1;

/// An `Instant` can come only from the clock. Tests add to it, and never read the clock again.
pub fn start() -> Instant {
    Instant::now()
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn partition(number: i32) -> TopicPartition {
    ("t", number).into()
}

pub fn topic_id(id: u128) -> TopicId {
    TopicId::new(id).unwrap()
}

pub fn retries() -> RetrySchedule {
    RetrySchedule::new(Duration::from_millis(50), seconds(1), fastrand::Rng::with_seed(1))
}

pub fn unreachable() -> Error {
    Error::new(ErrorKind::Unreachable, "down")
}

/// Takes each topic's name, id and number of partitions.
pub fn metadata(topics: &[(&str, u128, i32)]) -> Metadata {
    let partition = |partition| PartitionMetadata {
        error: None,
        partition,
        leader: Some(BROKER),
        leader_epoch: Some(0),
        replica_nodes: vec![BROKER],
        isr_nodes: vec![BROKER],
        offline_replicas: vec![],
    };
    let topic = |&(name, id, count): &(&str, u128, i32)| TopicMetadata {
        name: name.into(),
        id: TopicId::new(id),
        partitions: (0..count).map(partition).collect(),
        ..Default::default()
    };
    Metadata::default().merge(MetadataResponse {
        brokers: vec![Endpoint { id: BROKER, host: "broker".into(), port: 9092, rack: None }],
        topics: topics.iter().map(topic).collect(),
        ..Default::default()
    })
}
