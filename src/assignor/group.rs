//! An assignor's input.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Member;
use super::member::sorted_set;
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
    /// For each of `topics`, the racks of its partitions by number. A list may end early.
    racks: Vec<Vec<Racks>>,
    members: Vec<Member>,
}

/// The racks that hold a replica of one partition. Sorted, without repeats.
pub(crate) type Racks = Vec<Arc<str>>;

/// A topic that has both partitions and subscribers.
pub(super) struct WantedTopic<'a> {
    pub name: &'a Arc<str>,
    pub count: usize,
    /// Ascending indices into [`Group::members`].
    pub subscribers: Vec<usize>,
    racks: &'a [Racks],
}

impl<'a> WantedTopic<'a> {
    pub fn racks(&self, number: usize) -> &'a [Arc<str>] {
        self.racks.get(number).map_or(&[], Vec::as_slice)
    }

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
        let topics = Vec::from_iter(BTreeMap::from_iter(topics));
        Self { racks: vec![Vec::new(); topics.len()], topics, members }
    }

    /// Sets one partition's [`replica_racks`](Self::replica_racks), if the partition exists.
    pub fn with_replica_racks(
        mut self,
        partition: impl Into<TopicPartition>,
        racks: impl IntoIterator<Item: AsRef<str>>,
    ) -> Self {
        let partition = partition.into();
        if let Some(topic) = self.index_of(partition.topic())
            && (0..self.topics[topic].1).contains(&partition.partition())
        {
            let (known, number) = (&mut self.racks[topic], partition.partition() as usize);
            known.resize(known.len().max(number + 1), Racks::new());
            known[number] =
                sorted_set(racks.into_iter().map(|rack| Arc::<str>::from(rack.as_ref())));
        }
        self
    }

    /// `racks_of` gives the racks of a topic's partitions, by number.
    pub(super) fn with_racks(self, racks_of: impl Fn(&str) -> Vec<Racks>) -> Self {
        Self { racks: self.topics.iter().map(|(name, _)| racks_of(name)).collect(), ..self }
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
        Some(self.topics[self.index_of(topic)?].1)
    }

    /// The racks that hold a replica of the partition, in order. A member in one of them can read
    /// it without leaving its [rack](Member::rack). The rack of a broker that is down is not known.
    ///
    /// ```
    /// use gracchus::assignor::{Group, Member};
    ///
    /// let group = Group::new([("orders", 2)], [Member::new("a", ["orders"]).with_rack("west")]);
    /// let group = group.with_replica_racks(("orders", 1), ["west", "east", "west"]);
    /// assert!(group.replica_racks("orders", 1).eq(["east", "west"]));
    /// assert_eq!(group.replica_racks("orders", 0).count(), 0);
    /// ```
    pub fn replica_racks(
        &self,
        topic: &str,
        partition: i32,
    ) -> impl Iterator<Item = &str> + use<'_> {
        let place = self.index_of(topic).zip(usize::try_from(partition).ok());
        let racks = place.and_then(|(topic, number)| self.racks[topic].get(number));
        racks.into_iter().flatten().map(|rack| &**rack)
    }

    fn index_of(&self, topic: &str) -> Option<usize> {
        self.topics.binary_search_by(|(name, _)| (**name).cmp(topic)).ok()
    }

    /// The rack of the member at this index. An empty name is none.
    pub(super) fn rack_of(&self, member: usize) -> Option<&str> {
        self.members[member].rack().filter(|rack| !rack.is_empty())
    }

    /// Whether racks are known on both sides, without which they make no difference.
    pub(super) fn has_racks(&self) -> bool {
        (0..self.members.len()).any(|member| self.rack_of(member).is_some())
            && self.racks.iter().flatten().any(|racks| !racks.is_empty())
    }

    /// In order of name.
    pub(super) fn wanted_topics(&self) -> Vec<WantedTopic<'_>> {
        let topics = self.topics.iter().zip(&self.racks);
        let mut topics = Vec::from_iter(topics.map(|((name, count), racks)| WantedTopic {
            name,
            count: *count as usize,
            subscribers: Vec::new(),
            racks,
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
