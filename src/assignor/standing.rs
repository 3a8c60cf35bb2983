//! What a member knows of itself when it joins.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::TopicPartition;

/// This member as it is about to join, for [`Assignor::user_data`](super::Assignor::user_data).
///
/// ```
/// /// Tells the leader how busy this member was.
/// fn user_data(standing: &gracchus::assignor::Standing) -> Option<Vec<u8>> {
///     Some((standing.last_assigned().len() as u32).to_be_bytes().into())
/// }
/// ```
#[derive(Debug, Clone)]
pub struct Standing {
    pub(super) topics: Vec<Arc<str>>,
    owned: Vec<TopicPartition>,
    last_assigned: Vec<TopicPartition>,
    generation: Option<i32>,
    rack: Option<String>,
}

impl Standing {
    /// `last_assigned` comes with its generation. An empty `rack` is none.
    pub(crate) fn new(
        topics: &BTreeSet<Arc<str>>,
        owned: &BTreeSet<TopicPartition>,
        last_assigned: Option<&(BTreeSet<TopicPartition>, i32)>,
        rack: &str,
    ) -> Self {
        Self {
            topics: topics.iter().cloned().collect(),
            owned: owned.iter().cloned().collect(),
            last_assigned: last_assigned.iter().flat_map(|(last, _)| last).cloned().collect(),
            generation: last_assigned.map(|(_, generation)| *generation),
            rack: (!rack.is_empty()).then(|| rack.to_owned()),
        }
    }

    /// The topics it subscribes to, in order.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.topics.iter().map(|topic| &**topic)
    }

    /// The partitions it is still reading, in order. Only a cooperative member keeps any.
    pub fn owned(&self) -> &[TopicPartition] {
        &self.owned
    }

    /// What the last rebalance gave it, in order, even if it has let go since.
    pub fn last_assigned(&self) -> &[TopicPartition] {
        &self.last_assigned
    }

    /// The generation of that rebalance. A member that is new, or was fenced, has none.
    pub fn generation(&self) -> Option<i32> {
        self.generation
    }

    /// Where it runs.
    pub fn rack(&self) -> Option<&str> {
        self.rack.as_deref()
    }
}
