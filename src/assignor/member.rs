//! One member, as the leader sees it.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;

use crate::TopicPartition;

/// What one member said when it joined. Other clients may say anything, so expect partitions that
/// do not exist, or that two members claim.
///
/// ```
/// use gracchus::assignor::Member;
///
/// let member = Member::new("a", ["orders"]).with_owned([("orders", 2)]).with_generation(7);
/// assert!(member.subscribes_to("orders"));
/// ```
#[derive(Debug, Clone)]
pub struct Member {
    pub(super) id: String,
    pub(super) instance_id: Option<String>,
    pub(super) rack: Option<String>,
    /// Sorted, without repeats.
    pub(super) topics: Vec<Arc<str>>,
    /// Sorted, without repeats.
    pub(super) owned: Vec<TopicPartition>,
    pub(super) generation: Option<i32>,
    pub(super) user_data: Option<Bytes>,
}

impl Member {
    /// A newcomer that subscribes to `topics`, for testing an assignor.
    pub fn new(id: impl Into<String>, topics: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self {
            id: id.into(),
            instance_id: None,
            rack: None,
            topics: sorted_set(topics.into_iter().map(|topic| Arc::<str>::from(topic.as_ref()))),
            owned: Vec::new(),
            generation: None,
            user_data: None,
        }
    }

    /// Sets [`instance_id`](Self::instance_id).
    pub fn with_instance_id(self, instance_id: impl Into<String>) -> Self {
        Self { instance_id: Some(instance_id.into()), ..self }
    }

    /// Sets [`rack`](Self::rack).
    pub fn with_rack(self, rack: impl Into<String>) -> Self {
        Self { rack: Some(rack.into()), ..self }
    }

    /// Sets [`owned`](Self::owned).
    pub fn with_owned(self, partitions: impl IntoIterator<Item: Into<TopicPartition>>) -> Self {
        Self { owned: sorted_set(partitions), ..self }
    }

    /// Sets [`generation`](Self::generation).
    pub fn with_generation(self, generation: i32) -> Self {
        Self { generation: Some(generation), ..self }
    }

    /// Sets [`user_data`](Self::user_data).
    pub fn with_user_data(self, user_data: impl Into<Bytes>) -> Self {
        Self { user_data: Some(user_data.into()), ..self }
    }

    /// The id that the coordinator gave it.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// A static member's id, which outlasts restarts.
    pub fn instance_id(&self) -> Option<&str> {
        self.instance_id.as_deref()
    }

    /// Where it runs.
    pub fn rack(&self) -> Option<&str> {
        self.rack.as_deref()
    }

    /// The topics it subscribes to, in order. They need not exist.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.topics.iter().map(|topic| &**topic)
    }

    /// Whether `topic` is among its [`topics`](Self::topics).
    pub fn subscribes_to(&self, topic: &str) -> bool {
        self.topics.binary_search_by(|name| (**name).cmp(topic)).is_ok()
    }

    /// The partitions it is still reading, in order. Only cooperative members keep any.
    pub fn owned(&self) -> &[TopicPartition] {
        &self.owned
    }

    /// The generation of its last assignment. Of two claims, the higher generation's is the newer.
    pub fn generation(&self) -> Option<i32> {
        self.generation
    }

    /// What its [`Assignor::user_data`](super::Assignor::user_data) gave.
    pub fn user_data(&self) -> Option<&[u8]> {
        self.user_data.as_deref()
    }
}

pub(super) fn sorted_set<T: Ord>(items: impl IntoIterator<Item: Into<T>>) -> Vec<T> {
    Vec::from_iter(items.into_iter().map(Into::into).collect::<BTreeSet<T>>())
}
