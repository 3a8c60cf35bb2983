//! A group under KIP-848 as tests and administrators see it.

use std::collections::BTreeSet;

use super::{Assignor, ConsumerGroup, Member};
use crate::groups::GroupMember;
use crate::groups::description::{ConsumerDescription, ConsumerMember};
use crate::state::topics::{TopicKey, Topics};

impl ConsumerGroup {
    pub fn describe(&self, topics: &Topics) -> Vec<GroupMember> {
        let members = self.members.iter().map(|(id, member)| {
            let named = member.owned().filter_map(|&(topic, index)| {
                Some((topics.name(&TopicKey::Id(topic)).ok()?.to_owned(), index))
            });
            GroupMember {
                id: id.clone(),
                instance_id: member.instance_id.clone(),
                client_id: member.client_id.clone(),
                generation: member.epoch,
                is_leader: false,
                assignment: named.collect::<BTreeSet<_>>().into_iter().collect(),
            }
        });
        members.collect()
    }

    pub fn description(&self, topics: &Topics) -> ConsumerDescription {
        let members = self.describe(topics).into_iter().zip(self.members.values());
        let members = members.map(|(member, stored)| ConsumerMember {
            member,
            topics: stored.subscription.names.iter().cloned().collect(),
            pattern: stored.subscription.pattern.as_ref().map(|it| it.source().to_owned()),
            assigned: stored.assigned.clone(),
            target: stored.target.clone(),
        });
        ConsumerDescription {
            state: self.state(),
            epoch: self.epoch,
            target_epoch: self.target_epoch,
            assignor: match self.assignor() {
                Assignor::Uniform => "uniform",
                Assignor::Range => "range",
            },
            members: members.collect(),
        }
    }

    fn state(&self) -> &'static str {
        let is_settled = |it: &Member| it.epoch == self.target_epoch && it.assigned == it.target;
        if self.is_empty() {
            "Empty"
        } else if self.target_epoch < self.epoch {
            "Assigning"
        } else if self.members.values().all(is_settled) {
            "Stable"
        } else {
            "Reconciling"
        }
    }
}
