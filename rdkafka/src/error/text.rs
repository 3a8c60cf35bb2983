//! How a [`KafkaError`] prints: the name of its variant in words, and then its cause.

use std::fmt::{self, Debug, Display, Formatter};

use super::KafkaError;

impl Display for KafkaError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let setting;
        let (name, cause): (&str, &dyn Display) = match self {
            Self::Canceled => return f.write_str("Canceled: the client is gone"),
            Self::NoMessageReceived => return f.write_str("No message came before the timeout"),
            Self::PartitionEOF(partition) => return write!(f, "Partition EOF: {partition}"),
            Self::Nul(error) => ("Nul", error),
            Self::AdminOp(code) => ("Admin op", code),
            Self::AdminOpCreation(text) => ("Admin op creation", text),
            Self::ClientConfig(_, reason, key, value) => {
                setting = format!("{reason} {key} {value}");
                ("Client config", &setting)
            }
            Self::ClientCreation(text) => ("Client creation", text),
            Self::ConsumerCommit(code) => ("Consumer commit", code),
            Self::ConsumerQueueClose(code) => ("Consumer queue close", code),
            Self::Flush(code) => ("Flush", code),
            Self::Global(code) => ("Global", code),
            Self::GroupListFetch(code) => ("Group list fetch", code),
            Self::MessageConsumption(code) => ("Message consumption", code),
            Self::MessageConsumptionFatal(code) => ("Message consumption fatal", code),
            Self::MessageProduction(code) => ("Message production", code),
            Self::MetadataFetch(code) => ("Metadata fetch", code),
            Self::MockCluster(code) => ("Mock cluster", code),
            Self::OffsetFetch(code) => ("Offset fetch", code),
            Self::PauseResume(text) => ("Pause or resume", text),
            Self::Rebalance(code) => ("Rebalance", code),
            Self::Seek(text) => ("Seek", text),
            Self::SetPartitionOffset(code) => ("Set partition offset", code),
            Self::StoreOffset(code) => ("Store offset", code),
            Self::Subscription(text) => ("Subscription", text),
            Self::Transaction(error) => ("Transaction", error),
        };
        write!(f, "{name} error: {cause}")
    }
}

impl Debug for KafkaError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "KafkaError ({self})")
    }
}
