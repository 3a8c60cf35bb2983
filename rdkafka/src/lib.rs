#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

pub mod admin;
pub mod client;
pub mod config;
pub mod consumer;
pub mod error;
pub mod groups;
pub mod helpers;
mod logging;
pub mod message;
pub mod metadata;
pub mod mocking;
pub mod producer;
mod runtime;
pub mod statistics;
pub mod topic_partition_list;
pub mod types;
pub mod util;

/// The native client, for moving a program to it one piece at a time.
pub use gracchus;

pub use crate::client::ClientContext;
pub use crate::config::ClientConfig;
pub use crate::message::{Message, Timestamp};
pub use crate::statistics::Statistics;
pub use crate::topic_partition_list::{Offset, TopicPartitionList};
pub use crate::util::IntoOpaque;
