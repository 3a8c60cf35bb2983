//! The identity under which a member commits and sends heartbeats.

use std::sync::Arc;

use gracchus_protocol::messages::Member;

use crate::consumer::config::GroupConfig;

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
