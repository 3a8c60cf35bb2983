//! The members of groups, under both protocols of consumers and that of share groups.
//!
//! No task watches the timers. Whoever looks at a group first plays out the deadlines that have
//! passed, each at its own time, and a held request sleeps until the next one.

pub(crate) mod classic;
pub(crate) mod consumer;
mod control;
pub(crate) mod description;
mod member;
pub(crate) mod share;

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

use classic::ClassicGroup;
use consumer::ConsumerGroup;
pub use member::GroupMember;
use share::ShareGroup;

use crate::codes;
use crate::state::topics::Topics;
use crate::state::{Refusal, State, refuse};

/// Who a request says that it comes from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
    /// The member epoch, under KIP-848.
    pub generation: i32,
}

/// What the broker dictates to members under KIP-848.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ConsumerTimers {
    pub heartbeat_interval: Duration,
    pub session_timeout: Duration,
}

impl Default for ConsumerTimers {
    fn default() -> Self {
        Self {
            heartbeat_interval: Duration::from_millis(100),
            session_timeout: Duration::from_secs(45),
        }
    }
}

/// At most one of its two sides has members.
#[derive(Debug, Default)]
pub(crate) struct Group {
    pub classic: ClassicGroup,
    pub consumer: ConsumerGroup,
    /// A share group stays one until it is deleted, and leaves the other two sides unused.
    pub share: Option<ShareGroup>,
    /// The running broker that coordinates it. Without one, its timers stand still.
    host: Option<i32>,
}

impl Group {
    fn advance(&mut self, now: Instant) {
        if self.host.is_some() {
            self.classic.advance(now);
            self.consumer.advance(now);
            self.share.iter_mut().for_each(|share| share.advance(now));
        }
    }

    /// Serves a classic member that leaves, and an administrator who removes one of either kind.
    pub fn leave(&mut self, id: &str, instance_id: Option<&str>, now: Instant) -> Result<(), i16> {
        if self.consumer.is_empty() {
            self.classic.leave(id, instance_id, now)
        } else {
            self.consumer.expel(id, instance_id)
        }
    }

    /// Only KIP-848 asks who reads offsets.
    pub fn check_offset_fetch(&self, member_id: &str, epoch: i32) -> Result<(), i16> {
        if self.consumer.was_ever_joined() && self.classic.is_empty() {
            self.consumer.check_current(member_id, epoch)
        } else {
            Ok(())
        }
    }

    pub fn check_commit(
        &mut self,
        claim: Claim<'_>,
        version: i16,
        now: Instant,
    ) -> Result<(), i16> {
        if self.share.is_some() {
            Err(codes::GROUP_ID_NOT_FOUND)
        } else if self.consumer.is_empty() {
            self.classic.check_commit(claim, now)
        } else {
            self.consumer.check_commit(claim, version)
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Groups {
    pub consumer_timers: ConsumerTimers,
    by_id: BTreeMap<String, Group>,
}

impl Groups {
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.by_id.keys()
    }

    pub fn remove(&mut self, id: &str) {
        self.by_id.remove(id);
    }

    pub fn clear(&mut self) {
        self.by_id.clear();
    }

    /// The group as it is at `now`.
    pub fn get(&mut self, id: &str, now: Instant) -> Option<&mut Group> {
        let group = self.by_id.get_mut(id)?;
        group.advance(now);
        Some(group)
    }
}

impl State {
    /// The group that a request to `broker` is about, unless nobody has ever joined it.
    pub fn group_at(
        &mut self,
        broker: i32,
        id: &str,
        now: Instant,
    ) -> Result<Option<&mut Group>, i16> {
        self.check_consumers_group(broker, id)?;
        Ok(self.groups.get(id, now))
    }

    /// Like [`group_at`](Self::group_at), but creates the group. The topics are for assigning.
    pub fn open_group_at(
        &mut self,
        broker: i32,
        id: &str,
        now: Instant,
    ) -> Result<(&mut Group, &Topics), i16> {
        self.check_consumers_group(broker, id)?;
        let new = || Group { host: Some(broker), ..Group::default() };
        let group = self.groups.by_id.entry(id.to_owned()).or_insert_with(new);
        group.advance(now);
        Ok((group, &self.topics))
    }

    /// The share group that a request to `broker` is about. The topics are for assigning.
    pub fn share_group_at(
        &mut self,
        broker: i32,
        id: &str,
        creates: bool,
        now: Instant,
    ) -> Result<(&mut ShareGroup, &Topics), Refusal> {
        self.check_group(broker, id)?;
        if !self.groups.by_id.contains_key(id) && !self.offsets.has_group(id) {
            if !creates {
                return refuse(codes::GROUP_ID_NOT_FOUND, format!("Group {id} not found."));
            }
            let share = Some(ShareGroup::default());
            let group = Group { host: Some(broker), share, ..Group::default() };
            self.groups.by_id.insert(id.to_owned(), group);
        }
        match self.groups.get(id, now) {
            Some(Group { share: Some(group), .. }) => Ok((group, &self.topics)),
            _ => refuse(codes::GROUP_ID_NOT_FOUND, format!("Group {id} is not a share group.")),
        }
    }

    fn check_consumers_group(&self, broker: i32, id: &str) -> Result<(), i16> {
        self.check_group(broker, id)?;
        let is_share_group = self.groups.by_id.get(id).is_some_and(|it| it.share.is_some());
        if is_share_group { Err(codes::GROUP_ID_NOT_FOUND) } else { Ok(()) }
    }

    fn check_group(&self, broker: i32, id: &str) -> Result<(), i16> {
        if id.is_empty() {
            Err(codes::INVALID_GROUP_ID)
        } else {
            self.check_coordinator(id, broker)
        }
    }

    /// Has each group whose coordinator changed loaded by the new one.
    pub fn rehost_groups(&mut self, now: Instant) {
        for (id, group) in &mut self.groups.by_id {
            let host = Some(self.coordinators.of(id)).filter(|&id| self.brokers.get(id).running);
            if host != group.host {
                group.advance(now);
                group.host = host;
                group.classic.reload(now);
                group.consumer.reload(now);
                group.share.iter_mut().for_each(|share| share.reload(now));
            }
        }
    }
}

pub(crate) fn millis(count: i32) -> Duration {
    Duration::from_millis(count.max(0) as u64)
}

/// A tie goes to the one that sorts first.
fn most_common<T: Ord>(votes: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    for vote in votes {
        *counts.entry(vote).or_insert(0) += 1;
    }
    counts.into_iter().rev().max_by_key(|&(_, count)| count).map(|(vote, _)| vote)
}
