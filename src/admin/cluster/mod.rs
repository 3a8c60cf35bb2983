//! Brokers, replicas and the metadata quorum.

mod brokers;

pub use brokers::{
    BrokerInfo, ClusterInfo, ClusterMetadata, PartitionMetadata, TopicMetadata, TopicSelection,
};
