//! Groups and their members.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use gracchus_protocol::messages::admin::Outcome;
use gracchus_protocol::messages::admin::groups::{
    DeleteGroup, DescribeClassicGroup, DescribeConsumerGroup, Group, ListGroups, Member,
};
use gracchus_protocol::{ErrorCode, Request, Topic};

use super::{Admin, Results, names};
use crate::cluster::Coordinator;
use crate::{Error, ErrorKind, GroupProtocol, Result, TopicPartition};

/// A group, as its coordinator described it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GroupInfo {
    protocol: GroupProtocol,
    state: String,
    assignor: String,
    members: Vec<MemberInfo>,
}

impl GroupInfo {
    fn new(Group { state, assignor, members }: Group, protocol: GroupProtocol) -> Self {
        let mut members: Vec<_> = members.into_iter().map(MemberInfo::new).collect();
        members.sort_by(|a, b| a.id.cmp(&b.id));
        Self { protocol, state, assignor, members }
    }

    /// The protocol that it uses.
    pub fn protocol(&self) -> GroupProtocol {
        self.protocol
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
}

impl MemberInfo {
    fn new(Member { id, instance_id, client_id, host, assignment }: Member) -> Self {
        let partitions =
            Topic::flatten(assignment).map(|(topic, n)| TopicPartition::shared(topic, n));
        let mut assignment: Vec<_> = partitions.collect();
        assignment.sort();
        Self { id, instance_id, client_id, host, assignment }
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

    /// Its partitions, in order.
    pub fn assignment(&self) -> &[TopicPartition] {
        &self.assignment
    }
}

impl Admin {
    /// The ids of all groups, in order. It fails, rather than leave some out, if a running broker
    /// does not answer. Cancelling it changes nothing.
    pub async fn list_groups(&self) -> Result<Vec<String>> {
        self.cluster
            .retry("listing groups")
            .run(|| async {
                let cluster = self.survey().await?;
                let mut asking = Vec::new();
                for broker in cluster.brokers() {
                    asking.push(self.ask(&broker.address, &ListGroups));
                }
                let ids: BTreeSet<_> = try_join_all(asking).await?.into_iter().flatten().collect();
                Ok(ids.into_iter().collect())
            })
            .await
    }

    /// Describes groups of either protocol. Cancelling it changes nothing.
    pub async fn describe_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, GroupInfo> {
        self.each("describing a group", names(groups), |id, (), _| async move {
            describe(&self.coordinator(&id)?).await?.ok_or_else(|| {
                Error::new(ErrorKind::UnknownGroup, format!("there is no group {id:?}"))
                    .with_code(ErrorCode::GroupIdNotFound)
            })
        })
        .await
    }

    /// Deletes groups that have no members, with their offsets. If it is cancelled, any of them
    /// may have been deleted.
    pub async fn delete_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String> {
        self.each("deleting a group", names(groups), |id, (), doubt| async move {
            doubt.watch(ask(&self.coordinator(&id)?, &DeleteGroup(&id))).await
        })
        .await
    }

    pub(super) fn coordinator(&self, group: &str) -> Result<Coordinator> {
        if group.is_empty() {
            return Err(Error::usage("a group id cannot be empty"));
        }
        Ok(Coordinator::new(self.cluster.clone(), group.into()))
    }
}

pub(super) async fn ask<R, T>(coordinator: &Coordinator, request: &R) -> Result<T>
where
    R: Request<Response = Outcome<T>>,
{
    coordinator.call(request).await?.map_err(|refusal| {
        coordinator.refusal(R::KEY, refusal.code).with_detail(refusal.message.as_deref())
    })
}

/// Each request denies the groups of the other protocol, and every broker knows the classic one.
pub(super) async fn describe(coordinator: &Coordinator) -> Result<Option<GroupInfo>> {
    let not_found = |error: &Error| error.error_code() == Some(ErrorCode::GroupIdNotFound);
    match ask(coordinator, &DescribeClassicGroup(&coordinator.group)).await {
        Ok(group) if group.state != "Dead" => {
            return Ok(Some(GroupInfo::new(group, GroupProtocol::Classic)));
        }
        Err(error) if !not_found(&error) => return Err(error),
        _ => {}
    }
    match ask(coordinator, &DescribeConsumerGroup(&coordinator.group)).await {
        Ok(group) => Ok(Some(GroupInfo::new(group, GroupProtocol::Consumer))),
        Err(error) if not_found(&error) || error.kind() == ErrorKind::Unsupported => Ok(None),
        Err(error) => Err(error),
    }
}
