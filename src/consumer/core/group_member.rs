//! The identity under which a member commits and sends heartbeats.

use std::sync::Arc;

use gracchus_protocol::messages::Member;

use crate::ConsumedOffsets;
use crate::consumer::config::GroupConfig;
use crate::types::ReadingMember;

/// Who a consumer is in its group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GroupMember {
    member_id: Arc<str>,
    instance_id: Option<Arc<str>>,
    generation: i32,
}

impl GroupMember {
    /// The id by which Kafka's tools show the member.
    pub fn id(&self) -> &str {
        &self.member_id
    }

    /// The id of a static member.
    pub fn instance_id(&self) -> Option<&str> {
        self.instance_id.as_deref()
    }

    /// The classic group's generation, or under KIP-848 the member's epoch.
    pub fn generation(&self) -> i32 {
        self.generation
    }

    pub(in crate::consumer) fn new(member_id: &str, generation: i32, config: &GroupConfig) -> Self {
        let instance_id = config.instance_id.as_deref().map(Arc::from);
        Self { member_id: member_id.into(), instance_id, generation }
    }

    pub(in crate::consumer) fn on_the_wire(&self) -> Member<'_> {
        Member { id: &self.member_id, instance_id: self.instance_id(), generation: self.generation }
    }
}

impl ConsumedOffsets {
    /// Names the member that did the reading, as it was then. If the group has gone on without it,
    /// the offsets are refused and the transaction must be aborted, so no record counts twice.
    #[must_use]
    pub fn with_member(self, member: &GroupMember) -> Self {
        let (id, instance_id) = (member.id().into(), member.instance_id().map(String::from));
        let member = ReadingMember { id, instance_id, generation: member.generation() };
        Self { member: Some(member), ..self }
    }
}
