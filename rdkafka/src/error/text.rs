//! How a [`KafkaError`] prints. Programs and their alerts match on these labels, so they are
//! rdkafka's, with its irregularities.

use std::fmt::{self, Debug, Display, Formatter};

use super::KafkaError;

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Display,
    Debug,
}

impl KafkaError {
    fn print(&self, style: Style, f: &mut Formatter<'_>) -> fmt::Result {
        let setting;
        let (label, cause): (&str, &dyn Display) = match self {
            Self::Canceled => return f.write_str("KafkaError (Client dropped)"),
            Self::NoMessageReceived => {
                return f.write_str("No message received within the given poll interval");
            }
            Self::Nul(_) if style == Style::Debug => return f.write_str("FFI null error"),
            Self::Nul(_) => return f.write_str("FFI nul error"),
            Self::AdminOp(code) => ("Admin operation error", code),
            Self::AdminOpCreation(text) => ("Admin operation creation error", text),
            Self::ClientConfig(_, reason, key, value) => {
                setting = format!("{reason} {key} {value}");
                ("Client config error", &setting)
            }
            Self::ClientCreation(text) => ("Client creation error", text),
            Self::ConsumerCommit(code) => ("Consumer commit error", code),
            Self::ConsumerQueueClose(code) => ("Consumer queue close error", code),
            Self::Flush(code) => ("Flush error", code),
            Self::Global(code) => ("Global error", code),
            Self::GroupListFetch(code) => ("Group list fetch error", code),
            Self::MessageConsumption(code) | Self::MessageConsumptionFatal(code) => {
                ("Message consumption error", code)
            }
            Self::MessageProduction(code) => ("Message production error", code),
            Self::MetadataFetch(code) if style == Style::Debug => ("Metadata fetch error", code),
            Self::MetadataFetch(code) => ("Meta data fetch error", code),
            Self::MockCluster(code) => ("Mock cluster error", code),
            Self::OffsetFetch(code) => ("Offset fetch error", code),
            Self::PartitionEOF(partition) => ("Partition EOF", partition),
            Self::PauseResume(text) => ("Pause/resume error", text),
            Self::Rebalance(code) => ("Rebalance error", code),
            Self::Seek(text) => ("Seek error", text),
            Self::SetPartitionOffset(code) => ("Set partition offset error", code),
            Self::StoreOffset(code) => ("Store offset error", code),
            Self::Subscription(text) => ("Subscription error", text),
            Self::Transaction(error) => ("Transaction error", error),
        };
        let fatal = if matches!(self, Self::MessageConsumptionFatal(_)) { "(Fatal) " } else { "" };
        match style {
            Style::Display => write!(f, "{fatal}{label}: {cause}"),
            Style::Debug => write!(f, "{fatal}KafkaError ({label}: {cause})"),
        }
    }
}

impl Display for KafkaError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.print(Style::Display, f)
    }
}

impl Debug for KafkaError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.print(Style::Debug, f)
    }
}
