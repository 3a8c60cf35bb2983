//! An assignor's input.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Member;
use crate::TopicPartition;

/// The members of a group, and the topics to share out among them.
///
/// ```
/// use gracchus::assignor::{Group, Member};
///
/// let group = Group::new([("orders", 6)], [Member::new("a", ["orders", "absent"])]);
/// assert_eq!(group.partition_count("orders"), Some(6));
/// assert_eq!(group.partition_count("absent"), None);
/// ```
#[derive(Debug, Clone)]
pub struct Group {
    /// Sorted by name.
    topics: Vec<(Arc<str>, i32)>,
    members: Vec<Member>,
}

/// A topic that has both partitions and subscribers.
pub(super) struct WantedTopic<'a> {
    pub name: &'a Arc<str>,
    pub count: usize,
    /// Ascending indices into [`Group::members`].
    pub subscribers: Vec<usize>,
}

impl WantedTopic<'_> {
    pub fn partition(&self, number: usize) -> TopicPartition {
        TopicPartition::shared(self.name.clone(), number as i32)
    }
}

impl Group {
    /// A group for testing an assignor. If a topic or member id is repeated, the last one counts.
    pub fn new(
        partition_counts: impl IntoIterator<Item = (impl AsRef<str>, i32)>,
        members: impl IntoIterator<Item = Member>,
    ) -> Self {
        let topics =
            partition_counts.into_iter().map(|(name, count)| (name.as_ref().into(), count.max(0)));
        let by_id = BTreeMap::from_iter(members.into_iter().map(|m| (m.id.clone(), m)));
        let mut members = Vec::from_iter(by_id.into_values());
        members.sort_by(java_order);
        Self { topics: Vec::from_iter(BTreeMap::from_iter(topics)), members }
    }

    /// Static members by instance id, then the others by id. A restart changes a static member's
    /// id, but not its place.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The topics that exist, in order, each with its number of partitions.
    pub fn partition_counts(&self) -> impl Iterator<Item = (&str, i32)> {
        self.topics.iter().map(|(name, count)| (&**name, *count))
    }

    /// How many partitions `topic` has, if it exists.
    pub fn partition_count(&self, topic: &str) -> Option<i32> {
        let index = self.topics.binary_search_by(|(name, _)| (**name).cmp(topic)).ok()?;
        Some(self.topics[index].1)
    }

    /// In order of name.
    pub(super) fn wanted_topics(&self) -> Vec<WantedTopic<'_>> {
        let topics = self.topics.iter();
        let mut topics = Vec::from_iter(topics.map(|(name, count)| WantedTopic {
            name,
            count: *count as usize,
            subscribers: Vec::new(),
        }));
        // Most members subscribe alike, so each run of them is matched with the topics just once.
        let mut first = 0;
        for alike in self.members.chunk_by(|a, b| a.topics == b.topics) {
            let mut asked = alike[0].topics.iter().peekable();
            for topic in &mut topics {
                while asked.next_if(|&name| name < topic.name).is_some() {}
                if asked.next_if_eq(&topic.name).is_some() {
                    topic.subscribers.extend(first..first + alike.len());
                }
            }
            first += alike.len();
        }
        topics.retain(|topic| topic.count > 0 && !topic.subscribers.is_empty());
        topics
    }
}

/// Java compares strings by UTF-16 unit, and the result must not depend on which client leads.
fn java_order(a: &Member, b: &Member) -> Ordering {
    fn name(member: &Member) -> impl Iterator<Item = u16> {
        member.instance_id().unwrap_or(member.id()).encode_utf16()
    }
    let static_first = a.instance_id.is_none().cmp(&b.instance_id.is_none());
    static_first.then_with(|| name(a).cmp(name(b)))
}
