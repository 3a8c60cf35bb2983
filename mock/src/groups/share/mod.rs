//! The coordinator of share groups. Members may share a partition, so none waits for another.

mod assignor;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;
use uuid::Uuid;

use super::GroupMember;
use super::consumer::{Answer, JOIN_EPOCH, LEAVE_EPOCH, Partitions};
use super::description::{ShareDescription, ShareMember};
use crate::codes;
use crate::state::topics::{TopicKey, Topics};

/// The default of `group.share.max.size`.
const MAX_MEMBERS: usize = 200;

/// A field that is `None` has not changed since the member's last heartbeat.
#[derive(Debug)]
pub(crate) struct Heartbeat<'a> {
    pub member_id: &'a str,
    pub epoch: i32,
    pub client_id: &'a str,
    pub rack: Option<&'a str>,
    pub topics: Option<BTreeSet<String>>,
}

#[derive(Debug)]
struct Member {
    epoch: i32,
    /// A member that missed an answer still has this one.
    previous_epoch: i32,
    client_id: String,
    rack: Option<String>,
    topics: BTreeSet<String>,
    /// The partitions of its topics that are ready to be assigned, counted by topic.
    ready: BTreeMap<Uuid, i32>,
    assigned: Partitions,
    target: Partitions,
    session_timeout: Duration,
    last_heard: Instant,
}

#[derive(Debug, Default)]
pub(crate) struct ShareGroup {
    epoch: i32,
    target_epoch: i32,
    members: BTreeMap<String, Member>,
    /// For how many partitions of each topic the group has state. Kafka sets that up in the
    /// background, so a partition is never assigned by the heartbeat that first asks for it.
    pub initialized: BTreeMap<Uuid, i32>,
}

impl ShareGroup {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn heartbeat(
        &mut self,
        beat: Heartbeat<'_>,
        topics: &Topics,
        session_timeout: Duration,
        now: Instant,
    ) -> Result<Answer, i16> {
        let member_id = beat.member_id.to_owned();
        if beat.epoch == JOIN_EPOCH && !self.members.contains_key(&member_id) {
            self.admit(&beat, now)?;
        }
        let member = self.members.get_mut(&member_id).ok_or(codes::UNKNOWN_MEMBER_ID)?;
        if beat.epoch == LEAVE_EPOCH {
            self.remove(&member_id);
            return Ok(Answer { member_id, epoch: LEAVE_EPOCH, assignment: None });
        }
        if ![JOIN_EPOCH, member.epoch, member.previous_epoch].contains(&beat.epoch) {
            return Err(codes::FENCED_MEMBER_EPOCH);
        }
        (member.session_timeout, member.last_heard) = (session_timeout, now);
        member.rack = beat.rack.map(str::to_owned).or(member.rack.take());
        let is_full = beat.topics.is_some();
        let new_topics = beat.topics.filter(|topics| *topics != member.topics);
        let resubscribed = new_topics.map(|topics| member.topics = topics).is_some();
        if self.resolve_subscriptions(topics) || resubscribed {
            self.epoch += 1;
        }
        if self.target_epoch < self.epoch {
            let targets =
                assignor::assign(&Vec::from_iter(self.members.values().map(|it| &it.ready)));
            self.members.values_mut().zip(targets).for_each(|(it, target)| it.target = target);
            self.target_epoch = self.epoch;
        }

        let member = self.members.get_mut(&member_id).ok_or(codes::UNKNOWN_MEMBER_ID)?;
        if member.epoch != self.epoch {
            member.previous_epoch = std::mem::replace(&mut member.epoch, self.epoch);
        }
        let is_news = is_full || member.assigned != member.target;
        member.assigned.clone_from(&member.target);
        let assignment = is_news.then(|| member.assigned.clone());
        Ok(Answer { member_id, epoch: member.epoch, assignment })
    }

    fn admit(&mut self, beat: &Heartbeat<'_>, now: Instant) -> Result<(), i16> {
        if self.members.len() >= MAX_MEMBERS {
            return Err(codes::GROUP_MAX_SIZE_REACHED);
        }
        let member = Member {
            epoch: JOIN_EPOCH,
            previous_epoch: JOIN_EPOCH,
            client_id: beat.client_id.to_owned(),
            rack: None,
            topics: BTreeSet::new(),
            ready: BTreeMap::new(),
            assigned: Partitions::new(),
            target: Partitions::new(),
            session_timeout: Duration::ZERO,
            last_heard: now,
        };
        self.members.insert(beat.member_id.to_owned(), member);
        Ok(())
    }

    /// Returns whether any subscription now comes to other partitions.
    fn resolve_subscriptions(&mut self, topics: &Topics) -> bool {
        let (mut changed, mut subscribed) = (false, BTreeMap::new());
        for member in self.members.values_mut() {
            let found = member.topics.iter().filter_map(|name| topics.get(name).ok());
            subscribed.extend(found.clone().map(|it| (it.id, it.partitions.len() as i32)));
            let ready = found.filter_map(|it| Some((it.id, *self.initialized.get(&it.id)?)));
            let before = std::mem::replace(&mut member.ready, ready.collect());
            changed |= before != member.ready;
        }
        self.initialized.extend(subscribed);
        changed
    }

    pub fn advance(&mut self, now: Instant) {
        let before = self.members.len();
        self.members.retain(|_, member| member.last_heard + member.session_timeout > now);
        self.epoch += (before - self.members.len()) as i32;
    }

    pub fn remove(&mut self, id: &str) {
        if self.members.remove(id).is_some() {
            self.epoch += 1;
        }
    }

    pub fn reload(&mut self, now: Instant) {
        self.members.values_mut().for_each(|member| member.last_heard = now);
    }

    pub fn description(&self, topics: &Topics) -> ShareDescription {
        let members = self.members.iter().map(|(id, stored)| {
            let named = stored.assigned.iter().filter_map(|&(topic, index)| {
                Some((topics.name(&TopicKey::Id(topic)).ok()?.to_owned(), index))
            });
            let member = GroupMember {
                id: id.clone(),
                instance_id: None,
                client_id: stored.client_id.clone(),
                generation: stored.epoch,
                is_leader: false,
                assignment: named.collect::<BTreeSet<_>>().into_iter().collect(),
            };
            let topics = stored.topics.iter().cloned().collect();
            ShareMember { member, rack: stored.rack.clone(), topics }
        });
        ShareDescription {
            state: if self.is_empty() { "Empty" } else { "Stable" },
            epoch: self.epoch,
            target_epoch: self.target_epoch,
            members: members.collect(),
        }
    }
}
