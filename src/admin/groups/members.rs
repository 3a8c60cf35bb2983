//! Removing members from a group.

use std::collections::{BTreeMap, BTreeSet};

use gracchus_protocol::messages::classic_group::{LeaveGroupRequest, LeavingMember};
use gracchus_protocol::{ApiKey, ErrorCode, Qualified};

use super::find::Family;
use super::{MemberInfo, coordinator_of};
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination};
use crate::{Error, ErrorKind, Result};

const FIRST_VERSION_WITH_MANY_MEMBERS: i16 = 3;
/// The coordinator logs it.
const REASON: &str = "an administrator removed the member";

impl Admin {
    /// Removes members from a group of either protocol, so that their partitions go to others
    /// before their sessions end. Each is named by its instance id or its member id. One that is
    /// still running joins again. It takes Kafka 2.4. If it is cancelled, any of them may have
    /// been removed.
    ///
    /// It looks up the members first, and removes them by member id. So asking again after a lost
    /// answer cannot remove a new process that has taken over an instance id, and a member that is
    /// gone by then counts as removed.
    pub async fn remove_group_members(
        &self,
        group: impl AsRef<str>,
        members: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Results<String>> {
        let names = BTreeSet::from_iter(members.into_iter().map(|it| it.as_ref().to_owned()));
        let group = group.as_ref();
        let members = self.members_of(group).await?;
        let by_id = members.iter().map(|it| (it.id(), it.id()));
        let by_instance = members.iter().filter_map(|it| Some((it.instance_id()?, it.id())));
        let ids: BTreeMap<&str, &str> = by_id.chain(by_instance).collect();

        let leaving = names.iter().filter_map(|name| Some(ids.get(name.as_str())?.to_string()));
        let removed = self.remove_by_member_id(group, leaving.collect()).await;
        let outcome = |name: String| match ids.get(name.as_str()) {
            Some(id) => (name, removed[*id].clone()),
            None => {
                let message = format!("group {group:?} has no member {name:?}");
                let unknown = Error::new(ErrorKind::Broker, message);
                (name, Err(unknown.with_code(ErrorCode::UnknownMemberId)))
            }
        };
        Ok(Results(names.into_iter().map(outcome).collect()))
    }

    /// [Removes](Self::remove_group_members) the members that a group has now, and gives a result
    /// for each member id.
    pub async fn remove_all_group_members(
        &self,
        group: impl AsRef<str>,
    ) -> Result<Results<String>> {
        let group = group.as_ref();
        let ids = self.members_of(group).await?.iter().map(|it| it.id().to_owned()).collect();
        Ok(self.remove_by_member_id(group, ids).await)
    }

    async fn members_of(&self, group: &str) -> Result<Vec<MemberInfo>> {
        let found = self.find_group(group, Family::Consumers).await?;
        let advice = "Kafka cannot remove its members, so stop them or let their sessions end";
        Ok(found.consumer_group(group, advice)?.members().to_vec())
    }

    async fn remove_by_member_id(&self, group: &str, ids: Vec<String>) -> Results<String> {
        let targets = Vec::from_iter(ids.into_iter().map(|id| (id, coordinator_of(group))));
        let remove = |to, ids| remove(to, group, ids);
        Results(self.change("removing members").each(targets, remove).await)
    }
}

async fn remove(to: Destination<'_>, group: &str, ids: Vec<String>) -> Answers<String, ()> {
    let member = |id: &String| LeavingMember {
        member_id: id.clone(),
        instance_id: None,
        reason: Some(REASON.to_owned()),
    };
    let members = ids.iter().map(member).collect();
    let request = LeaveGroupRequest { group: group.into(), members, ..Default::default() };
    let request = Qualified::within(request, FIRST_VERSION_WITH_MANY_MEMBERS..=i16::MAX);
    let response = to.send(&request).await?;
    // Each was a member a moment ago. Whether it left or an unanswered attempt removed it, it is gone.
    let outcome = |code: Option<ErrorCode>| {
        let code = code.filter(|code| *code != ErrorCode::UnknownMemberId);
        to.outcome(ApiKey::LeaveGroup, code, None)
    };
    if response.error.is_some() {
        return Ok(ids.into_iter().map(|id| (id, outcome(response.error))).collect());
    }
    Ok(response.members.into_iter().map(|it| (it.member_id, outcome(it.error))).collect())
}
