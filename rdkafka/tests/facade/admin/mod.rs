//! Administration, metadata, groups, statistics and the mock cluster.

mod calls;
mod metadata;
mod mocking;
mod real;
mod statistics;

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::{Offset, TopicPartitionList};

use crate::support::{Embedded, PATIENCE};

type Admin = AdminClient<DefaultClientContext>;

/// For a call that is meant to run out of time.
const BRIEFLY: Duration = Duration::from_millis(150);

fn admin(config: &ClientConfig) -> Admin {
    config.create().unwrap()
}

fn patiently() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(PATIENCE))
}

fn briefly() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(BRIEFLY))
}

fn topic(name: &str, partitions: i32, replicas: i32) -> NewTopic<'_> {
    NewTopic::new(name, partitions, TopicReplication::Fixed(replicas))
}

fn list(entries: &[(&str, i32, Offset)]) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for &(topic, partition, offset) in entries {
        list.add_partition_offset(topic, partition, offset).unwrap();
    }
    list
}

/// Its port stays reserved, and refuses connections.
fn stopped() -> Embedded {
    let cluster = Embedded::start(1);
    cluster.stop_broker(1);
    cluster
}
