//! The assignment that a KIP-848 group wants a member to have, and the steps towards it.

use std::collections::BTreeMap;
use std::sync::Arc;

use gracchus_protocol::TopicId;
use gracchus_protocol::messages::consumer_group_heartbeat::PartitionIds;

use super::Partitions;
use crate::TopicPartition;
use crate::cluster::Metadata;

/// A KIP-848 group assigns a topic by its id, so another topic of that name is not the member's to read.
pub type AssignedTopics = BTreeMap<Arc<str>, TopicId>;

#[derive(Default)]
pub struct TargetAssignment {
    target: PartitionIds,
    /// Whether the target has changed since it was last reached.
    is_new: bool,
    /// The part of a target that has been taken on, which heartbeats report.
    reached: PartitionIds,
    reached_topics: AssignedTopics,
    /// The names of the target's topics. They are kept, so that a gap in the metadata revokes nothing.
    names: BTreeMap<TopicId, Arc<str>>,
}

#[derive(Debug, PartialEq)]
pub enum Reconciliation {
    Reached,
    /// These must be given up before any is taken on.
    Revoke(Partitions),
    /// The member is to own these now, and to tell the group so. It is no new rebalance if only
    /// a topic's name had been missing.
    Assign {
        partitions: Partitions,
        is_new_rebalance: bool,
    },
}

impl TargetAssignment {
    pub fn set(&mut self, target: PartitionIds) {
        if target != self.target {
            (self.target, self.is_new) = (target, true);
        }
    }

    pub fn reached(&self) -> &PartitionIds {
        &self.reached
    }

    pub fn reached_topics(&self) -> &AssignedTopics {
        &self.reached_topics
    }

    pub fn lacks_names(&self) -> bool {
        self.target.iter().any(|(id, _)| !self.names.contains_key(id))
    }

    /// The next step from `owned`. Topics whose names are not known yet wait, and the rest go ahead.
    pub fn reconcile(&mut self, metadata: Option<&Metadata>, owned: &Partitions) -> Reconciliation {
        let known = metadata.into_iter().flat_map(Metadata::existing_topics);
        self.names.extend(known.filter_map(|(name, topic)| Some((topic.id?, name.clone()))));
        let target = &self.target;
        self.names.retain(|id, _| target.range((*id, i32::MIN)..=(*id, i32::MAX)).next().is_some());

        let has_name = |(id, number): &&(TopicId, i32)| self.names.contains_key(id) && *number >= 0;
        let named: PartitionIds = target.iter().filter(has_name).copied().collect();
        if !self.is_new && named == self.reached {
            return Reconciliation::Reached;
        }
        let name =
            |(id, number): &(TopicId, i32)| TopicPartition::shared(self.names[id].clone(), *number);
        let partitions: Partitions = named.iter().map(name).collect();
        let topics: AssignedTopics = self.names.iter().map(|(id, it)| (it.clone(), *id)).collect();
        // Another member may have read a new topic of the same name meanwhile, and committed.
        let stays = |partition: &TopicPartition| {
            partitions.contains(partition)
                && topics.get(&partition.topic) == self.reached_topics.get(&partition.topic)
        };
        let going: Partitions = owned.iter().filter(|it| !stays(it)).cloned().collect();
        if !going.is_empty() {
            return Reconciliation::Revoke(going);
        }
        (self.reached, self.reached_topics) = (named, topics);
        Reconciliation::Assign { partitions, is_new_rebalance: std::mem::take(&mut self.is_new) }
    }
}
