//! The topic-then-partitions shape that most messages share.

use std::fmt;
use std::num::NonZeroU128;
use std::sync::Arc;

/// The id that tells a topic from an earlier one of the same name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicId(NonZeroU128);

impl TopicId {
    /// Zero is the wire's way to say "no id".
    pub fn new(id: u128) -> Option<Self> {
        NonZeroU128::new(id).map(Self)
    }

    pub fn get(self) -> u128 {
        self.0.get()
    }
}

impl fmt::Debug for TopicId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// One topic of a request or response. Where the wire carries only the id, `name` is empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Topic<P> {
    pub name: Arc<str>,
    pub id: Option<TopicId>,
    pub partitions: Vec<P>,
}

impl<P> Topic<P> {
    pub fn named(name: Arc<str>, partitions: Vec<P>) -> Self {
        Self { name, id: None, partitions }
    }

    /// Groups neighbours of the same topic, keeping their order: brokers serve a fetch in order.
    pub fn group<'a>(items: impl IntoIterator<Item = (&'a Arc<str>, P)>) -> Vec<Self> {
        Self::group_with_ids(items.into_iter().map(|(name, partition)| (name, None, partition)))
    }

    /// Like [`Topic::group`], for messages that may name topics by id.
    pub fn group_with_ids<'a>(
        items: impl IntoIterator<Item = (&'a Arc<str>, Option<TopicId>, P)>,
    ) -> Vec<Self> {
        let mut topics: Vec<Self> = Vec::new();
        for (name, id, partition) in items {
            match topics.last_mut() {
                Some(last) if last.name == *name && last.id == id => {
                    last.partitions.push(partition)
                }
                _ => topics.push(Self { name: name.clone(), id, partitions: vec![partition] }),
            }
        }
        topics
    }

    /// Whether a request for `topics` may name them by id.
    pub fn all_have_ids(topics: &[Self]) -> bool {
        topics.iter().all(|topic| topic.id.is_some())
    }

    /// The reverse of [`Topic::group`].
    pub fn flatten(topics: Vec<Self>) -> impl Iterator<Item = (Arc<str>, P)> {
        topics.into_iter().flat_map(|Self { name, partitions, .. }| {
            partitions.into_iter().map(move |partition| (name.clone(), partition))
        })
    }
}
