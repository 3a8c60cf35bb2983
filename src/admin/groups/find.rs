//! Finding out what a group is. Kafka's requests treat a group of another type as missing.

use std::collections::BTreeMap;

use gracchus_protocol::ErrorCode;

use super::describe::describe_consumers;
use super::share::describe_share;
use super::{GroupInfo, ShareGroupInfo, coordinator_of};
use crate::admin::{Admin, BrokerInfo, targets};
use crate::cluster::policy::explain_share_groups;
use crate::cluster::{Answers, Destination};
use crate::net::Address;
use crate::{Error, ErrorKind, Result};

/// The types of group that have their calls in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    /// Classic groups, and those of KIP-848.
    Consumers,
    Share,
}

pub(super) enum Found {
    Consumers(GroupInfo),
    Share(ShareGroupInfo),
    Nothing,
}

impl Found {
    /// `advice` says what to do with a share group.
    pub(super) fn consumer_group(self, id: &str, advice: &str) -> Result<GroupInfo> {
        match self {
            Self::Consumers(group) => Ok(group),
            Self::Share(_) => Err(unknown(format!("{id:?} is a share group")).with_advice(advice)),
            Self::Nothing => Err(unknown(format!("there is no group {id:?}"))),
        }
    }

    /// `advice` says what to do with a consumer group.
    pub(super) fn share_group(self, id: &str, advice: &str) -> Result<ShareGroupInfo> {
        match self {
            Self::Share(group) => Ok(group),
            Self::Consumers(_) => {
                Err(unknown(format!("group {id:?} is not a share group")).with_advice(advice))
            }
            Self::Nothing => Err(unknown(format!("there is no share group {id:?}"))),
        }
    }
}

fn unknown(message: String) -> Error {
    Error::new(ErrorKind::UnknownGroup, message).with_code(ErrorCode::GroupIdNotFound)
}

pub(super) fn has_members(group: &str, member: &str) -> Error {
    let message = format!("group {group:?} has live members, such as {member}");
    Error::new(ErrorKind::GroupInUse, message).with_advice("stop them before changing its offsets")
}

impl Admin {
    pub(super) async fn find_group(&self, group: &str, expected: Family) -> Result<Found> {
        self.find_groups([group], expected).await.remove(group).expect("each name has a result")
    }

    pub(super) async fn find_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
        expected: Family,
    ) -> BTreeMap<String, Result<Found>> {
        let groups = targets(groups, coordinator_of);
        let find = |to, groups| self.find_groups_at(to, groups, expected);
        let found = self.call("describing groups").each(groups, find).await;
        match expected {
            Family::Consumers => found,
            Family::Share => {
                found.into_iter().map(|(id, it)| (id, it.map_err(explain_share_groups))).collect()
            }
        }
    }

    async fn find_groups_at(
        &self,
        to: Destination<'_>,
        groups: Vec<String>,
        expected: Family,
    ) -> Answers<String, Found> {
        let mut answers = describe(&to, groups, expected).await?;
        let missing = answers.iter().filter(|(_, found)| matches!(found, Ok(Found::Nothing)));
        let missing = Vec::from_iter(missing.map(|(id, _)| id.clone()));
        if !missing.is_empty() {
            // This only makes for a better error, so it may fail.
            let other = if expected == Family::Share { Family::Consumers } else { Family::Share };
            let others = describe(&to, missing, other).await.unwrap_or_default();
            answers.extend(others.into_iter().filter(|(_, found)| found.is_ok()));
        }

        let mut coordinator = self.listed_broker(&to);
        // The client has not asked about the cluster yet, or the broker has joined since.
        if coordinator.is_none() && self.router().describe(Some(Default::default())).await.is_ok() {
            coordinator = self.listed_broker(&to);
        }
        for found in answers.values_mut().flatten() {
            match found {
                Found::Consumers(group) => group.coordinator.clone_from(&coordinator),
                Found::Share(group) => group.coordinator.clone_from(&coordinator),
                Found::Nothing => {}
            }
        }
        Ok(answers)
    }

    fn listed_broker(&self, to: &Destination<'_>) -> Option<BrokerInfo> {
        let Address { host, port } = to.address()?;
        let is_there = |broker: &&BrokerInfo| (broker.host(), broker.port()) == (host, *port);
        self.last_known_cluster()?.brokers().iter().find(is_there).cloned()
    }
}

async fn describe(
    to: &Destination<'_>,
    groups: Vec<String>,
    family: Family,
) -> Answers<String, Found> {
    match family {
        Family::Consumers => describe_consumers(to, groups).await,
        Family::Share => describe_share(to, groups).await,
    }
}
