//! Describing and deleting groups.

use std::collections::BTreeMap;

use gracchus_protocol::messages::admin::{
    ConsumerGroupDescribeRequest, DeleteGroupsRequest, DescribeGroupsRequest,
};
use gracchus_protocol::{ApiKey, ErrorCode};

use super::find::{Family, Found};
use super::{GroupInfo, coordinator_of};
use crate::ErrorKind;
use crate::admin::{Admin, Results, targets};
use crate::cluster::{Answers, Destination};

impl Admin {
    /// Describes groups of either protocol. A streams group counts as unknown, and so does a share
    /// group, which is for [`describe_share_groups`](Self::describe_share_groups). Cancelling it
    /// changes nothing.
    pub async fn describe_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, GroupInfo> {
        let found = self.find_groups(groups, Family::Consumers).await.into_iter();
        let results = found.map(|(id, found)| {
            let group = found.and_then(|it| it.consumer_group(&id, "use describe_share_groups"));
            (id, group)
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
}

/// Each request denies the groups of the other protocol, and every broker knows the classic one.
pub(super) async fn describe_consumers(
    to: &Destination<'_>,
    groups: Vec<String>,
) -> Answers<String, Found> {
    const NOT_FOUND: Option<ErrorCode> = Some(ErrorCode::GroupIdNotFound);
    let (mut answers, mut group_ids) = (BTreeMap::new(), Vec::new());
    for group in to.send(&DescribeGroupsRequest { groups, ..Default::default() }).await?.groups {
        let id = group.group_id.clone();
        if group.error == NOT_FOUND || (group.error.is_none() && group.state == "Dead") {
            group_ids.push(id);
        } else {
            let outcome = to.outcome(ApiKey::DescribeGroups, group.error, group.message.clone());
            answers.insert(id, outcome.map(|()| Found::Consumers(GroupInfo::classic(group))));
        }
    }
    if group_ids.is_empty() {
        return Ok(answers);
    }
    let request = ConsumerGroupDescribeRequest { group_ids, ..Default::default() };
    let groups = match to.send(&request).await {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            answers.extend(request.group_ids.into_iter().map(|id| (id, Ok(Found::Nothing))));
            return Ok(answers);
        }
        response => response?.groups,
    };
    for group in groups {
        let (id, message) = (group.group_id.clone(), group.message.clone());
        let outcome = match group.error {
            NOT_FOUND | Some(ErrorCode::UnsupportedVersion) => Ok(Found::Nothing),
            code => (to.outcome(ApiKey::ConsumerGroupDescribe, code, message))
                .map(|()| Found::Consumers(GroupInfo::consumer(group))),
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
