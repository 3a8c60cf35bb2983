//! An assignor's result.

use std::collections::BTreeMap;

use super::Group;
use crate::TopicPartition;

/// The partitions that each member is to read.
///
/// ```
/// let mut assignment = gracchus::assignor::Assignment::new();
/// assignment.give("a", [("orders", 0), ("orders", 1)]);
/// assert_eq!(assignment.partitions("a").len(), 2);
/// ```
#[derive(Debug, Clone, Default)]
pub struct Assignment {
    by_member: BTreeMap<String, Vec<TopicPartition>>,
}

impl Assignment {
    /// Nothing for anyone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds to what the member with this id gets.
    pub fn give(
        &mut self,
        member_id: &str,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) {
        let given = self.by_member.entry(member_id.to_owned()).or_default();
        given.extend(partitions.into_iter().map(Into::into));
    }

    /// What the member with this id gets, in the order given.
    pub fn partitions(&self, member_id: &str) -> &[TopicPartition] {
        self.by_member.get(member_id).map_or(&[], Vec::as_slice)
    }

    /// Each member id that was given something, in order, with its partitions.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[TopicPartition])> {
        let given = self.by_member.iter().filter(|(_, partitions)| !partitions.is_empty());
        given.map(|(id, partitions)| (id.as_str(), partitions.as_slice()))
    }

    /// Takes one list for each of the group's members, in their order.
    pub(super) fn from_lists(group: &Group, lists: Vec<Vec<TopicPartition>>) -> Self {
        let ids = group.members().iter().map(|member| member.id().to_owned());
        Self { by_member: ids.zip(lists).collect() }
    }
}
