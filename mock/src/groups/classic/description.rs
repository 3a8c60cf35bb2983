//! A classic group as tests and administrators see it.

use bytes::Bytes;

use super::{ClassicGroup, Phase};
use crate::groups::GroupMember;
use crate::groups::description::{ClassicDescription, ClassicMember};

impl ClassicGroup {
    pub fn describe(&self) -> Vec<GroupMember> {
        let members = self.members.iter().map(|(id, member)| GroupMember {
            id: id.clone(),
            instance_id: member.applicant.instance_id.clone(),
            client_id: member.applicant.client_id.clone(),
            generation: self.generation,
            is_leader: *id == self.leader,
            assignment: member.partitions().unwrap_or_default(),
        });
        members.collect()
    }

    /// As in Kafka, only a stable group shows its protocol and what its members hold.
    pub fn description(&self) -> ClassicDescription {
        let is_stable = self.phase == Phase::Stable;
        let shown =
            |bytes: Option<&Bytes>| bytes.filter(|_| is_stable).cloned().unwrap_or_default();
        let members = self.describe().into_iter().zip(self.members.values());
        let members = members.map(|(member, stored)| ClassicMember {
            member,
            metadata: shown(stored.metadata(&self.protocol)),
            assignment: shown(Some(&stored.assignment)),
        });
        ClassicDescription {
            state: match self.phase {
                Phase::Empty => "Empty",
                Phase::PreparingRebalance => "PreparingRebalance",
                Phase::CompletingRebalance => "CompletingRebalance",
                Phase::Stable => "Stable",
            },
            protocol_type: self.protocol_type.clone(),
            protocol: if is_stable { self.protocol.clone() } else { String::new() },
            members: members.collect(),
        }
    }
}
