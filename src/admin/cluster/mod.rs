//! Brokers, replicas and the metadata quorum.

mod brokers;
mod elections;
mod features;
mod log_dirs;
mod quorum;
mod reassignments;

use std::sync::Arc;

pub use brokers::{
    BrokerInfo, ClusterInfo, ClusterMetadata, PartitionMetadata, TopicMetadata, TopicSelection,
};
pub use elections::{ElectionOutcome, ElectionType};
pub use features::{FeatureUpdate, Features};
use gracchus_protocol::Topic;
pub use log_dirs::{LogDir, PartitionReplica, ReplicaLog, ReplicaLogDirs};
pub use quorum::{QuorumInfo, QuorumListener, QuorumMember};
pub use reassignments::{Reassignment, ReplicationFactorChange};

use crate::cluster::Target;
use crate::{Error, Result, TopicPartition};

/// Sends each partition to the controller, unless no cluster could have it.
fn for_controller(
    partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
) -> Vec<(TopicPartition, Result<Target>)> {
    let aim = |at: TopicPartition| {
        let target = TopicPartition::checked(&at).map(|_| Target::Controller);
        (at, target)
    };
    partitions.into_iter().map(|at| aim(at.into())).collect()
}

/// Gives `topic` the name and the partition numbers of each topic among some sorted partitions.
fn by_topic<'a, T>(
    partitions: impl IntoIterator<Item = &'a TopicPartition>,
    topic: impl Fn(Arc<str>, Vec<i32>) -> T,
) -> Vec<T> {
    let topics = Topic::group(partitions.into_iter().map(|at| (&at.topic, at.partition)));
    topics.into_iter().map(|it| topic(it.name, it.partitions)).collect()
}

fn check_broker_id(id: i32) -> Result<()> {
    if id < 0 { Err(Error::usage(format!("{id} is not the id of a broker"))) } else { Ok(()) }
}
