//! Describing, creating, growing and deleting topics.

mod create;
mod delete;
mod describe;
mod grow;

use gracchus_protocol::{ErrorCode, TopicId};

pub use create::NewTopic;
pub use describe::EligibleLeaders;
pub use grow::NewPartitions;

use crate::cluster::Target;
use crate::types::check_topic_name;
use crate::{Error, ErrorKind, Result};

fn controller_for(topic: &str) -> Result<Target> {
    check_topic_name(topic).map(|()| Target::Controller)
}

/// Each id with `target`, unless it is the zero that stands for no id.
fn id_targets(ids: impl IntoIterator<Item = u128>, target: Target) -> Vec<(u128, Result<Target>)> {
    let checked = |id| TopicId::new(id).ok_or_else(|| Error::usage("a topic id cannot be zero"));
    ids.into_iter().map(|id| (id, checked(id).map(|_| target.clone()))).collect()
}

fn unknown_id() -> Error {
    Error::new(ErrorKind::UnknownTopic, "no topic has this id").with_code(ErrorCode::UnknownTopicId)
}
