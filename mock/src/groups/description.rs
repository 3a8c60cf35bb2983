//! Groups as an administrator sees them.

use bytes::Bytes;
use tokio::time::Instant;

use super::consumer::Partitions;
use super::{Group, GroupMember};
use crate::state::State;

#[derive(Debug)]
pub(crate) enum Description {
    Classic(ClassicDescription),
    Consumer(ConsumerDescription),
    Share(ShareDescription),
}

#[derive(Debug)]
pub(crate) struct ClassicDescription {
    pub state: &'static str,
    /// Empty for a group that has offsets and has never had a member.
    pub protocol_type: String,
    pub protocol: String,
    pub members: Vec<ClassicMember>,
}

#[derive(Debug)]
pub(crate) struct ClassicMember {
    pub member: GroupMember,
    pub metadata: Bytes,
    pub assignment: Bytes,
}

#[derive(Debug)]
pub(crate) struct ConsumerDescription {
    pub state: &'static str,
    pub epoch: i32,
    pub target_epoch: i32,
    pub assignor: &'static str,
    pub members: Vec<ConsumerMember>,
}

#[derive(Debug)]
pub(crate) struct ConsumerMember {
    pub member: GroupMember,
    pub topics: Vec<String>,
    pub pattern: Option<String>,
    pub assigned: Partitions,
    pub target: Partitions,
}

#[derive(Debug)]
pub(crate) struct ShareDescription {
    pub state: &'static str,
    pub epoch: i32,
    pub target_epoch: i32,
    pub members: Vec<ShareMember>,
}

#[derive(Debug)]
pub(crate) struct ShareMember {
    pub member: GroupMember,
    pub rack: Option<String>,
    pub topics: Vec<String>,
}

impl Description {
    pub fn members(&self) -> Vec<&GroupMember> {
        match self {
            Self::Classic(group) => group.members.iter().map(|it| &it.member).collect(),
            Self::Share(group) => group.members.iter().map(|it| &it.member).collect(),
            Self::Consumer(group) => group.members.iter().map(|it| &it.member).collect(),
        }
    }
}

impl State {
    pub fn describe_group(&mut self, id: &str, now: Instant) -> Option<Description> {
        Some(match self.groups.get(id, now) {
            Some(Group { share: Some(group), .. }) => {
                Description::Share(group.description(&self.topics))
            }
            Some(group) if group.classic.is_empty() && group.consumer.was_ever_joined() => {
                Description::Consumer(group.consumer.description(&self.topics))
            }
            Some(group) => Description::Classic(group.classic.description()),
            None if self.offsets.has_group(id) => {
                Description::Classic(super::ClassicGroup::default().description())
            }
            None => return None,
        })
    }
}
