//! What can go wrong.

mod detailed;
mod text;

use std::error::Error;
use std::ffi::NulError;

pub use crate::types::RDKafkaErrorCode;
use crate::types::{RDKafkaConfRes, RDKafkaRespErr};
pub use detailed::RDKafkaError;

/// The result of anything in this crate that can fail.
pub type KafkaResult<T> = Result<T, KafkaError>;

/// An outcome that may stand for success.
pub trait IsError {
    /// Whether this is a failure.
    fn is_error(&self) -> bool;
}

impl IsError for RDKafkaRespErr {
    fn is_error(&self) -> bool {
        !matches!(self, Self::RD_KAFKA_RESP_ERR_NO_ERROR)
    }
}

impl IsError for RDKafkaConfRes {
    fn is_error(&self) -> bool {
        !matches!(self, Self::RD_KAFKA_CONF_OK)
    }
}

/// A failure. The variant tells what was being done, and its contents tell the cause.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::error::KafkaError;
///
/// fn report(error: KafkaError) {
///     match error {
///         KafkaError::PartitionEOF(partition) => println!("partition {partition} is read"),
///         other => eprintln!("{other}"),
///     }
/// }
/// ```
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum KafkaError {
    /// The arguments of an administrative call are invalid, so it was not sent.
    AdminOpCreation(String),
    /// An administrative call failed as a whole.
    AdminOp(RDKafkaErrorCode),
    /// The client went away before the outcome was known.
    Canceled,
    /// A setting was refused. This holds the kind of mistake, the reason, the key and the value.
    ClientConfig(RDKafkaConfRes, String, String, String),
    /// No client can be made with these settings.
    ClientCreation(String),
    /// Offsets were not committed.
    ConsumerCommit(RDKafkaErrorCode),
    /// The consumer could not begin to close.
    ConsumerQueueClose(RDKafkaErrorCode),
    /// A flush ended while messages still awaited their outcome.
    Flush(RDKafkaErrorCode),
    /// The trouble concerns the whole client, and no call in particular.
    Global(RDKafkaErrorCode),
    /// The groups could not be listed.
    GroupListFetch(RDKafkaErrorCode),
    /// A poll met trouble, after which the consumer goes on.
    MessageConsumption(RDKafkaErrorCode),
    /// A poll met trouble, after which the consumer can do no more.
    MessageConsumptionFatal(RDKafkaErrorCode),
    /// A message was refused, or was not delivered.
    MessageProduction(RDKafkaErrorCode),
    /// Metadata, watermarks or offsets could not be looked up.
    MetadataFetch(RDKafkaErrorCode),
    /// The wait ended without a message.
    NoMessageReceived,
    /// A string holds a NUL where none is allowed.
    Nul(NulError),
    /// One element of a partition list failed.
    OffsetFetch(RDKafkaErrorCode),
    /// The consumer has reached the end of the partition with this number.
    PartitionEOF(i32),
    /// Partitions could not be paused or resumed.
    PauseResume(String),
    /// A rebalance went wrong.
    Rebalance(RDKafkaErrorCode),
    /// The position could not be moved.
    Seek(String),
    /// An offset could not be put in a partition list.
    SetPartitionOffset(RDKafkaErrorCode),
    /// An offset was not stored for the next commit.
    StoreOffset(RDKafkaErrorCode),
    /// A subscription or an assignment could not be changed or read.
    Subscription(String),
    /// A step of a transaction failed. The contents say whether to retry, abort or give up.
    Transaction(RDKafkaError),
    /// The mock cluster refused a call.
    MockCluster(RDKafkaErrorCode),
}

impl KafkaError {
    /// The code that this error holds. [`AdminOp`](Self::AdminOp) gives none, as in rdkafka, so
    /// match on that variant.
    pub fn rdkafka_error_code(&self) -> Option<RDKafkaErrorCode> {
        match self {
            Self::Transaction(error) => Some(error.code()),
            other => other.bare_code().copied(),
        }
    }

    fn bare_code(&self) -> Option<&RDKafkaErrorCode> {
        match self {
            Self::ConsumerCommit(code)
            | Self::ConsumerQueueClose(code)
            | Self::Flush(code)
            | Self::Global(code)
            | Self::GroupListFetch(code)
            | Self::MessageConsumption(code)
            | Self::MessageConsumptionFatal(code)
            | Self::MessageProduction(code)
            | Self::MetadataFetch(code)
            | Self::OffsetFetch(code)
            | Self::Rebalance(code)
            | Self::SetPartitionOffset(code)
            | Self::StoreOffset(code)
            | Self::MockCluster(code) => Some(code),
            _ => None,
        }
    }
}

impl Error for KafkaError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Transaction(error) => Some(error),
            other => Some(other.bare_code()?),
        }
    }
}

impl From<NulError> for KafkaError {
    fn from(error: NulError) -> Self {
        Self::Nul(error)
    }
}
