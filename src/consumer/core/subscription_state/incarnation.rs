//! Telling a topic from an earlier one that had its name.

use gracchus_protocol::TopicId;

/// Which topic the offsets belong to. One that is deleted and created again keeps its name, but it
/// gets a new id and its offsets start again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Incarnation {
    /// Whichever topic the next metadata shows under this name. `previous` is the one last read.
    Unknown { previous: Option<TopicId> },
    /// The topic that a checkpoint names. No metadata has confirmed it yet.
    Restored(TopicId),
    /// The topic that the metadata shows. Before Kafka 2.8 it has no id.
    Current(Option<TopicId>),
    /// A topic that is gone. Without a reset strategy, the partition stays in it until a seek.
    Replaced(TopicId),
}

impl Incarnation {
    /// The id of the topic that the offsets belong to, if it is known.
    pub fn id(self) -> Option<TopicId> {
        match self {
            Self::Unknown { .. } => None,
            known => known.last_id(),
        }
    }

    /// Like `id`, but a topic that a seek has left still counts until the metadata shows another.
    pub fn last_id(self) -> Option<TopicId> {
        match self {
            Self::Unknown { previous: id } | Self::Current(id) => id,
            Self::Restored(id) | Self::Replaced(id) => Some(id),
        }
    }
}
