//! Groups and their members.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use gracchus_protocol::member::Assignment;
use gracchus_protocol::messages::admin::{
    ClassicGroup, ConsumerGroup, ConsumerGroupDescribeRequest, DeleteGroupsRequest,
    DescribeGroupsRequest, ListGroupsRequest,
};
use gracchus_protocol::messages::classic_group::CONSUMER_PROTOCOL;
use gracchus_protocol::{ApiKey, ErrorCode, Topic};

use crate::admin::{Admin, Results, targets};
use crate::cluster::{Answers, CoordinatorKey, Destination, Target};
use crate::{Error, ErrorKind, GroupProtocol, Result, TopicPartition};

/// A group, as its coordinator described it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GroupInfo {
    protocol: GroupProtocol,
    protocol_type: String,
    state: String,
    assignor: String,
    members: Vec<MemberInfo>,
}

impl GroupInfo {
    fn classic(group: ClassicGroup) -> Self {
        let members = group.members.into_iter().map(|member| {
            // Another client wrote these bytes, and they are empty during a rebalance.
            let assignment = Assignment::decode(&member.assignment).ok();
            let assignment = assignment.filter(|_| group.protocol_type == CONSUMER_PROTOCOL);
            MemberInfo {
                id: member.member_id,
                instance_id: member.instance_id,
                client_id: member.client_id,
                host: member.host,
                assignment: sorted(assignment.map(|it| it.partitions).unwrap_or_default()),
                raw_metadata: member.metadata,
                raw_assignment: member.assignment,
            }
        });
        let members = members.collect();
        let info = Self::new(GroupProtocol::Classic, group.state, group.protocol_data, members);
        Self { protocol_type: group.protocol_type, ..info }
    }

    fn consumer(group: ConsumerGroup) -> Self {
        let members = group.members.into_iter().map(|member| {
            let topics = member.assignment.topic_partitions.into_iter();
            MemberInfo {
                id: member.member_id,
                instance_id: member.instance_id,
                client_id: member.client_id,
                host: member.host,
                assignment: sorted(topics.map(|it| Topic::named(it.name, it.partitions)).collect()),
                raw_metadata: Bytes::new(),
                raw_assignment: Bytes::new(),
            }
        });
        Self::new(GroupProtocol::Consumer, group.state, group.assignor, members.collect())
    }

    fn new(
        protocol: GroupProtocol,
        state: String,
        assignor: String,
        mut members: Vec<MemberInfo>,
    ) -> Self {
        members.sort_by(|a, b| a.id.cmp(&b.id));
        Self { protocol, protocol_type: CONSUMER_PROTOCOL.to_owned(), state, assignor, members }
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
}

/// A member of a group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MemberInfo {
    id: String,
    instance_id: Option<String>,
    client_id: String,
    host: String,
    assignment: Vec<TopicPartition>,
    raw_metadata: Bytes,
    raw_assignment: Bytes,
}

impl MemberInfo {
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

impl Admin {
    /// The ids of all groups, in order. It fails, rather than leave some out, if a running broker
    /// does not answer. Cancelling it changes nothing.
    pub async fn list_groups(&self) -> Result<Vec<String>> {
        let request = ListGroupsRequest::default();
        let answers = self.ask_every_broker("listing groups", &request, |it| it.error).await?;
        let groups = answers.into_iter().flat_map(|answer| answer.groups);
        Ok(BTreeSet::from_iter(groups.map(|group| group.group_id)).into_iter().collect())
    }

    /// Describes groups of either protocol. Cancelling it changes nothing.
    pub async fn describe_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, GroupInfo> {
        let groups = targets(groups, coordinator_of);
        let described = self.call("describing groups").each(groups, describe).await;
        let results = described.into_iter().map(|(id, group)| {
            let unknown = Error::new(ErrorKind::UnknownGroup, format!("there is no group {id:?}"));
            (id, group.and_then(|group| group.ok_or(unknown.with_code(ErrorCode::GroupIdNotFound))))
        });
        Results(results.collect())
    }

    /// Deletes groups that have no members, with their offsets. If it is cancelled, any of them
    /// may have been deleted.
    pub async fn delete_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String> {
        let groups = targets(groups, coordinator_of);
        Results(self.change("deleting groups").each(groups, delete).await)
    }
}

pub(super) fn coordinator_of(group: &str) -> Result<Target> {
    if group.is_empty() {
        return Err(Error::usage("a group id cannot be empty"));
    }
    Ok(Target::Coordinator(CoordinatorKey::group(group)))
}

/// Each request denies the groups of the other protocol, and every broker knows the classic one.
async fn describe(to: Destination<'_>, groups: Vec<String>) -> Answers<String, Option<GroupInfo>> {
    const NOT_FOUND: Option<ErrorCode> = Some(ErrorCode::GroupIdNotFound);
    let (mut answers, mut group_ids) = (BTreeMap::new(), Vec::new());
    for group in to.send(&DescribeGroupsRequest { groups, ..Default::default() }).await?.groups {
        let id = group.group_id.clone();
        if group.error == NOT_FOUND || (group.error.is_none() && group.state == "Dead") {
            group_ids.push(id);
        } else {
            let outcome = to.outcome(ApiKey::DescribeGroups, group.error, group.message.clone());
            answers.insert(id, outcome.map(|()| Some(GroupInfo::classic(group))));
        }
    }
    if group_ids.is_empty() {
        return Ok(answers);
    }
    let request = ConsumerGroupDescribeRequest { group_ids, ..Default::default() };
    let groups = match to.send(&request).await {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            answers.extend(request.group_ids.into_iter().map(|id| (id, Ok(None))));
            return Ok(answers);
        }
        response => response?.groups,
    };
    for group in groups {
        let (id, message) = (group.group_id.clone(), group.message.clone());
        let outcome = match group.error {
            NOT_FOUND | Some(ErrorCode::UnsupportedVersion) => Ok(None),
            code => (to.outcome(ApiKey::ConsumerGroupDescribe, code, message))
                .map(|()| Some(GroupInfo::consumer(group))),
        };
        answers.insert(id, outcome);
    }
    Ok(answers)
}

async fn delete(to: Destination<'_>, groups: Vec<String>) -> Answers<String, ()> {
    let answers = to.send(&DeleteGroupsRequest { groups }).await?.results.into_iter();
    Ok(answers.map(|it| (it.group_id, to.outcome(ApiKey::DeleteGroups, it.error, None))).collect())
}

fn sorted(topics: Vec<Topic<i32>>) -> Vec<TopicPartition> {
    let partitions = Topic::flatten(topics).map(|(topic, n)| TopicPartition::shared(topic, n));
    BTreeSet::from_iter(partitions).into_iter().collect()
}
