//! What a coordinator says of a share group and its members.

use gracchus_protocol::messages::admin::{ShareGroup, ShareMember};

use crate::TopicPartition;
use crate::admin::BrokerInfo;
use crate::admin::groups::info::{assigned, sorted};

/// A share group, as its coordinator described it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShareGroupInfo {
    state: String,
    assignor: String,
    members: Vec<ShareMemberInfo>,
    epoch: i32,
    target_assignment_epoch: i32,
    pub(in crate::admin::groups) coordinator: Option<BrokerInfo>,
}

impl ShareGroupInfo {
    pub(super) fn new(group: ShareGroup) -> Self {
        let mut members = Vec::from_iter(group.members.into_iter().map(ShareMemberInfo::new));
        members.sort_by(|a, b| a.id.cmp(&b.id));
        Self {
            state: group.state,
            assignor: group.assignor,
            members,
            epoch: group.group_epoch,
            target_assignment_epoch: group.assignment_epoch,
            coordinator: None,
        }
    }

    /// Its state in Kafka's words, such as `Stable` or `Empty`.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// The name of the broker's assignor, if it tells.
    pub fn assignor(&self) -> Option<&str> {
        Some(&*self.assignor).filter(|name| !name.is_empty())
    }

    /// Its members, by id.
    pub fn members(&self) -> &[ShareMemberInfo] {
        &self.members
    }

    /// The broker that described it, unless the cluster does not list that broker.
    pub fn coordinator(&self) -> Option<&BrokerInfo> {
        self.coordinator.as_ref()
    }

    /// A number that rises whenever the group needs a new assignment.
    pub fn epoch(&self) -> i32 {
        self.epoch
    }

    /// The [epoch](Self::epoch) for which the latest assignment was computed.
    pub fn target_assignment_epoch(&self) -> i32 {
        self.target_assignment_epoch
    }
}

/// A member of a share group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShareMemberInfo {
    id: String,
    client_id: String,
    host: String,
    rack: Option<String>,
    epoch: i32,
    subscription: Vec<String>,
    assignment: Vec<TopicPartition>,
}

impl ShareMemberInfo {
    fn new(member: ShareMember) -> Self {
        Self {
            id: member.member_id,
            client_id: member.client_id,
            host: member.host,
            rack: member.rack.filter(|rack| !rack.is_empty()),
            epoch: member.member_epoch,
            subscription: sorted(member.subscribed_topic_names),
            assignment: assigned(member.assignment),
        }
    }

    /// Its member id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The client id with which it joined.
    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    /// Where the coordinator saw it connect from.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Its rack, if it gave one.
    pub fn rack(&self) -> Option<&str> {
        self.rack.as_deref()
    }

    /// The group's [epoch](ShareGroupInfo::epoch) that this member has reached.
    pub fn epoch(&self) -> i32 {
        self.epoch
    }

    /// The topics that it subscribes to, in order.
    pub fn subscription(&self) -> &[String] {
        &self.subscription
    }

    /// The partitions that it reads, in order. Other members may read them too.
    pub fn assignment(&self) -> &[TopicPartition] {
        &self.assignment
    }
}
