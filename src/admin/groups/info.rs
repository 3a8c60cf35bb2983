//! What a coordinator says of a group and its members.

use std::collections::BTreeSet;

use bytes::Bytes;
use gracchus_protocol::Topic;
use gracchus_protocol::member::{Assignment, Subscription};
use gracchus_protocol::messages::admin::{
    ClassicGroup, ClassicMember, ConsumerGroup, ConsumerMember, MemberAssignment, MemberType,
};
use gracchus_protocol::messages::classic_group::CONSUMER_PROTOCOL;

use crate::admin::BrokerInfo;
use crate::{GroupProtocol, TopicPartition};

/// A group, as its coordinator described it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GroupInfo {
    protocol: GroupProtocol,
    protocol_type: String,
    state: String,
    assignor: String,
    members: Vec<MemberInfo>,
    epoch: Option<i32>,
    target_assignment_epoch: Option<i32>,
    pub(super) coordinator: Option<BrokerInfo>,
}

impl GroupInfo {
    pub(super) fn classic(group: ClassicGroup) -> Self {
        let has_consumers = group.protocol_type == CONSUMER_PROTOCOL;
        let members = group.members.into_iter().map(|it| MemberInfo::classic(it, has_consumers));
        Self {
            protocol: GroupProtocol::Classic,
            members: by_id(members.collect()),
            protocol_type: group.protocol_type,
            state: group.state,
            assignor: group.protocol_data,
            epoch: None,
            target_assignment_epoch: None,
            coordinator: None,
        }
    }

    pub(super) fn consumer(group: ConsumerGroup) -> Self {
        Self {
            protocol: GroupProtocol::Consumer,
            members: by_id(group.members.into_iter().map(MemberInfo::consumer).collect()),
            protocol_type: CONSUMER_PROTOCOL.to_owned(),
            state: group.state,
            assignor: group.assignor,
            epoch: Some(group.group_epoch),
            target_assignment_epoch: Some(group.assignment_epoch),
            coordinator: None,
        }
    }

    /// The protocol that it uses.
    pub fn protocol(&self) -> GroupProtocol {
        self.protocol
    }

    /// What kind of members it has, such as `consumer` or `connect`. It is empty for a group that
    /// has only ever stored offsets.
    pub fn protocol_type(&self) -> &str {
        &self.protocol_type
    }

    /// Its state in Kafka's words, such as `Stable` or `Empty`.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// The name of its assignor, if one is chosen.
    pub fn assignor(&self) -> Option<&str> {
        Some(&*self.assignor).filter(|name| !name.is_empty())
    }

    /// Its members, by id.
    pub fn members(&self) -> &[MemberInfo] {
        &self.members
    }

    /// The broker that described it, unless the cluster does not list that broker.
    pub fn coordinator(&self) -> Option<&BrokerInfo> {
        self.coordinator.as_ref()
    }

    /// Under KIP-848, a number that rises whenever the group needs a new assignment.
    pub fn epoch(&self) -> Option<i32> {
        self.epoch
    }

    /// Under KIP-848, the [epoch](Self::epoch) for which the target assignments were computed.
    pub fn target_assignment_epoch(&self) -> Option<i32> {
        self.target_assignment_epoch
    }
}

/// A member of a group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MemberInfo {
    id: String,
    instance_id: Option<String>,
    client_id: String,
    host: String,
    rack: Option<String>,
    protocol: Option<GroupProtocol>,
    epoch: Option<i32>,
    subscription: Vec<String>,
    broker_pattern: Option<String>,
    assignment: Vec<TopicPartition>,
    target_assignment: Option<Vec<TopicPartition>>,
    raw_metadata: Bytes,
    raw_assignment: Bytes,
}

impl MemberInfo {
    fn classic(member: ClassicMember, is_consumer: bool) -> Self {
        // Other clients wrote these bytes, and they are empty during a rebalance.
        let assignment = Assignment::decode(&member.assignment).ok().filter(|_| is_consumer);
        let subscription = Subscription::decode(&member.metadata).ok().filter(|_| is_consumer);
        let Subscription { topics, rack, .. } = subscription.unwrap_or_default();
        Self {
            id: member.member_id,
            instance_id: member.instance_id,
            client_id: member.client_id,
            host: member.host,
            rack: rack.filter(|rack| !rack.is_empty()),
            protocol: Some(GroupProtocol::Classic),
            epoch: None,
            subscription: sorted(topics.iter().map(ToString::to_string)),
            broker_pattern: None,
            assignment: partitions(assignment.unwrap_or_default().partitions),
            target_assignment: None,
            raw_metadata: member.metadata,
            raw_assignment: member.assignment,
        }
    }

    fn consumer(member: ConsumerMember) -> Self {
        Self {
            id: member.member_id,
            instance_id: member.instance_id,
            client_id: member.client_id,
            host: member.host,
            rack: member.rack.filter(|rack| !rack.is_empty()),
            protocol: match member.member_type {
                MemberType::CLASSIC => Some(GroupProtocol::Classic),
                MemberType::CONSUMER => Some(GroupProtocol::Consumer),
                _ => None,
            },
            epoch: Some(member.member_epoch),
            subscription: sorted(member.subscribed_topic_names),
            broker_pattern: member.subscribed_topic_regex.filter(|pattern| !pattern.is_empty()),
            assignment: assigned(member.assignment),
            target_assignment: Some(assigned(member.target_assignment)),
            raw_metadata: Bytes::new(),
            raw_assignment: Bytes::new(),
        }
    }

    /// Its member id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its instance id, if it is a static member.
    pub fn instance_id(&self) -> Option<&str> {
        self.instance_id.as_deref()
    }

    /// The client id with which it joined.
    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    /// Where the coordinator saw it connect from.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Its rack, if it gave one. A classic group does not tell during a rebalance.
    pub fn rack(&self) -> Option<&str> {
        self.rack.as_deref()
    }

    /// The protocol that it speaks, if the broker tells. A group that is moving to KIP-848 has
    /// members of both.
    pub fn protocol(&self) -> Option<GroupProtocol> {
        self.protocol
    }

    /// Under KIP-848, the group's [epoch](GroupInfo::epoch) that this member has reached.
    pub fn epoch(&self) -> Option<i32> {
        self.epoch
    }

    /// The topics that it subscribes to, in order. A classic group does not tell during a rebalance.
    pub fn subscription(&self) -> &[String] {
        &self.subscription
    }

    /// The pattern that the broker matches topics against for it, if it subscribes so.
    pub fn broker_pattern(&self) -> Option<&str> {
        self.broker_pattern.as_deref()
    }

    /// Under KIP-848, the partitions that it will have once the rebalance is over, in order.
    pub fn target_assignment(&self) -> Option<&[TopicPartition]> {
        self.target_assignment.as_deref()
    }

    /// Its partitions, in order.
    pub fn assignment(&self) -> &[TopicPartition] {
        &self.assignment
    }

    /// The bytes with which it joined a classic group, which for a consumer are its subscription.
    /// They are empty during a rebalance, and under KIP-848.
    pub fn raw_metadata(&self) -> &[u8] {
        &self.raw_metadata
    }

    /// The bytes that the leader of a classic group gave it. They are empty when the
    /// [metadata](Self::raw_metadata) is.
    pub fn raw_assignment(&self) -> &[u8] {
        &self.raw_assignment
    }
}

fn by_id(mut members: Vec<MemberInfo>) -> Vec<MemberInfo> {
    members.sort_by(|a, b| a.id.cmp(&b.id));
    members
}

pub(super) fn assigned(assignment: MemberAssignment) -> Vec<TopicPartition> {
    let topics = assignment.topic_partitions.into_iter();
    partitions(topics.map(|it| Topic::named(it.name, it.partitions)).collect())
}

fn partitions(topics: Vec<Topic<i32>>) -> Vec<TopicPartition> {
    sorted(Topic::flatten(topics).map(|(topic, number)| TopicPartition::shared(topic, number)))
}

pub(super) fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().collect()
}
