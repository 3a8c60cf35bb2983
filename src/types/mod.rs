//! The plain values that every other part of the client is written in.

mod error;
mod offset;
mod partition;
mod shard;
mod stop;

pub use error::{Error, ErrorKind, Recovery, Result};
pub(crate) use offset::ReadingMember;
pub use offset::{CommittedOffset, ConsumedOffsets, TimedOffset};
pub use partition::TopicPartition;
pub(crate) use partition::check_topic_name;
pub(crate) use shard::Shard;
pub use stop::Stop;
