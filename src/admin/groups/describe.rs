//! Describing and deleting groups.

use std::collections::BTreeMap;

use gracchus_protocol::messages::admin::{
    ConsumerGroupDescribeRequest, DeleteGroupsRequest, DescribeGroupsRequest,
};
use gracchus_protocol::{ApiKey, ErrorCode};

use super::{GroupInfo, coordinator_of};
use crate::admin::{Admin, BrokerInfo, Results, targets};
use crate::cluster::{Answers, Destination};
use crate::net::Address;
use crate::{Error, ErrorKind};

impl Admin {
    /// Describes groups of either protocol. A share group or a streams group counts as unknown.
    /// Cancelling it changes nothing.
    pub async fn describe_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, GroupInfo> {
        let groups = targets(groups, coordinator_of);
        let describe = |to, groups| self.describe_groups_at(to, groups);
        let described = self.call("describing groups").each(groups, describe).await;
        let results = described.into_iter().map(|(id, group)| {
            let unknown = Error::new(ErrorKind::UnknownGroup, format!("there is no group {id:?}"));
            (id, group.and_then(|group| group.ok_or(unknown.with_code(ErrorCode::GroupIdNotFound))))
        });
        Results(results.collect())
    }

    /// Deletes groups of any type that have no members, with their offsets. If it is cancelled,
    /// any of them may have been deleted.
    ///
    /// After a lost answer it asks again, and a group that is gone by then counts as deleted.
    pub async fn delete_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String> {
        let groups = targets(groups, coordinator_of);
        Results(self.change("deleting groups").each(groups, delete).await)
    }

    async fn describe_groups_at(
        &self,
        to: Destination<'_>,
        groups: Vec<String>,
    ) -> Answers<String, Option<GroupInfo>> {
        let mut answers = describe(&to, groups).await?;
        let mut coordinator = self.listed_broker(&to);
        // The client has not asked about the cluster yet, or the broker has joined since.
        if coordinator.is_none() && self.router().describe(Some(Default::default())).await.is_ok() {
            coordinator = self.listed_broker(&to);
        }
        for group in answers.values_mut().flatten().flatten() {
            group.coordinator.clone_from(&coordinator);
        }
        Ok(answers)
    }

    fn listed_broker(&self, to: &Destination<'_>) -> Option<BrokerInfo> {
        let Address { host, port } = to.address()?;
        let is_there = |broker: &&BrokerInfo| (broker.host(), broker.port()) == (host, *port);
        self.last_known_cluster()?.brokers().iter().find(is_there).cloned()
    }
}

/// Each request denies the groups of the other protocol, and every broker knows the classic one.
async fn describe(to: &Destination<'_>, groups: Vec<String>) -> Answers<String, Option<GroupInfo>> {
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
    let answers = to.send(&DeleteGroupsRequest { groups }).await?.results.into_iter().map(|it| {
        let code = it.error.filter(|code| !(to.is_repeat() && *code == ErrorCode::GroupIdNotFound));
        (it.group_id, to.outcome(ApiKey::DeleteGroups, code, None))
    });
    Ok(answers.collect())
}
