//! The coordinator of KIP-848, in which the broker assigns.

mod assignor;
mod description;
mod member;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;
use uuid::Uuid;

pub(crate) use assignor::Assignor;
use assignor::Subscriber;
use member::Member;
pub(crate) use member::Pattern;

use super::{Claim, most_common};
use crate::codes;
use crate::state::topics::Topics;

pub(crate) const JOIN_EPOCH: i32 = 0;
pub(crate) const LEAVE_EPOCH: i32 = -1;
/// A static member leaves with this epoch to have its partitions kept for its return.
pub(crate) const AWAY_EPOCH: i32 = -2;
const COMMIT_WITH_EPOCH_SINCE: i16 = 9;

/// Topic ids and partition indexes.
pub(crate) type Partitions = BTreeSet<(Uuid, i32)>;

/// A field that is `None` has not changed since the member's last heartbeat.
#[derive(Debug)]
pub(crate) struct Heartbeat<'a> {
    pub claim: Claim<'a>,
    pub client_id: &'a str,
    pub rebalance_timeout: Option<Duration>,
    pub topics: Option<BTreeSet<String>>,
    pub pattern: Option<Option<Pattern>>,
    pub assignor: Option<Assignor>,
    pub owned: Option<Partitions>,
}

impl Heartbeat<'_> {
    /// A member says everything when it joins, and when it may have missed an answer.
    fn is_full(&self) -> bool {
        self.rebalance_timeout.is_some()
            && (self.topics.is_some() || self.pattern.is_some())
            && self.owned.is_some()
    }
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub member_id: String,
    pub epoch: i32,
    pub assignment: Option<Partitions>,
}

#[derive(Debug, Default)]
pub(crate) struct ConsumerGroup {
    /// Rises with every change that calls for a new target.
    epoch: i32,
    /// The epoch for which the members' targets were computed.
    target_epoch: i32,
    members: BTreeMap<String, Member>,
    ids_issued: u64,
}

impl ConsumerGroup {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn was_ever_joined(&self) -> bool {
        self.epoch > 0
    }

    pub fn heartbeat(
        &mut self,
        beat: &Heartbeat<'_>,
        topics: &Topics,
        session_timeout: Duration,
        now: Instant,
    ) -> Result<Answer, i16> {
        let id = match beat.claim.generation {
            JOIN_EPOCH => self.admit(beat, session_timeout, now)?,
            _ if !self.was_ever_joined() => return Err(codes::GROUP_ID_NOT_FOUND),
            LEAVE_EPOCH | AWAY_EPOCH => return self.leave(beat.claim),
            _ => {
                self.identify(beat.claim)?.check_epoch(beat)?;
                beat.claim.member_id.to_owned()
            }
        };
        let resubscribed = self.member(&id)?.update(beat, now);
        if self.resolve_subscriptions(topics) || resubscribed {
            self.epoch += 1;
        }
        if self.target_epoch < self.epoch {
            self.compute_targets();
        }

        let mut free = self.member(&id)?.target.clone();
        for (_, other) in self.members.iter().filter(|(other, _)| **other != id) {
            other.owned().for_each(|partition| _ = free.remove(partition));
        }
        let target_epoch = self.target_epoch;
        let member = self.member(&id)?;
        let before = member.assigned.clone();
        member.reconcile(target_epoch, free, beat.owned.as_ref(), now);
        let is_news = beat.is_full() || member.assigned != before;
        let assignment = is_news.then(|| member.assigned.clone());
        Ok(Answer { member_id: id, epoch: member.epoch, assignment })
    }

    /// Returns the member's id, which version 0 leaves to the broker.
    fn admit(
        &mut self,
        beat: &Heartbeat<'_>,
        session_timeout: Duration,
        now: Instant,
    ) -> Result<String, i16> {
        let mut id = beat.claim.member_id.to_owned();
        if id.is_empty() {
            self.ids_issued += 1;
            id = format!("member-{:08}", self.ids_issued);
        }
        if let Some(holder) = beat.claim.instance_id.and_then(|it| self.holder_of(it)) {
            let holder = holder.to_owned();
            if self.member(&holder)?.epoch != AWAY_EPOCH {
                return Err(codes::UNRELEASED_INSTANCE_ID);
            }
            let mut member = self.members.remove(&holder).ok_or(codes::UNKNOWN_MEMBER_ID)?;
            member.epoch = JOIN_EPOCH;
            self.members.insert(id.clone(), member);
        } else if !self.members.contains_key(&id) {
            self.members.insert(id.clone(), Member::new(beat, session_timeout, now));
            self.epoch += 1;
        }
        Ok(id)
    }

    fn leave(&mut self, claim: Claim<'_>) -> Result<Answer, i16> {
        let member = self.identify(claim)?;
        if claim.generation == AWAY_EPOCH {
            member.epoch = AWAY_EPOCH;
            member.revoking.clear();
        } else {
            self.remove(claim.member_id);
        }
        let member_id = claim.member_id.to_owned();
        Ok(Answer { member_id, epoch: claim.generation, assignment: None })
    }

    /// Returns whether any subscription now comes to other topics or partitions.
    fn resolve_subscriptions(&mut self, topics: &Topics) -> bool {
        let mut changed = false;
        for member in self.members.values_mut() {
            let resolved = member.subscription.resolve(topics);
            changed |= resolved != member.topics;
            member.topics = resolved;
        }
        changed
    }

    fn assignor(&self) -> Assignor {
        let wishes = self.members.values().filter_map(|member| member.subscription.assignor);
        most_common(wishes).unwrap_or_default()
    }

    fn compute_targets(&mut self) {
        let assignor = self.assignor();
        let mut members: Vec<_> = self.members.values_mut().collect();
        // So that a static member keeps its range under a new member id.
        members.sort_by(|a, b| a.instance_id.cmp(&b.instance_id));
        let subscribers: Vec<_> = members
            .iter()
            .map(|it| Subscriber { topics: &it.topics, previous: &it.target })
            .collect();
        let targets = assignor.assign(&subscribers);
        for (member, target) in members.into_iter().zip(targets) {
            member.target = target;
        }
        self.target_epoch = self.epoch;
    }

    pub fn advance(&mut self, now: Instant) {
        let before = self.members.len();
        self.members.retain(|_, member| member.expiry() > now);
        self.epoch += (before - self.members.len()) as i32;
    }

    /// An administrator names a static member by its instance id alone.
    pub fn expel(&mut self, id: &str, instance_id: Option<&str>) -> Result<(), i16> {
        let holder = instance_id.filter(|_| id.is_empty()).and_then(|it| self.holder_of(it));
        let id = holder.unwrap_or(id).to_owned();
        self.identify(Claim { member_id: &id, instance_id, generation: LEAVE_EPOCH })?;
        self.remove(&id);
        Ok(())
    }

    pub fn remove(&mut self, id: &str) {
        if self.members.remove(id).is_some() {
            self.epoch += 1;
        }
    }

    pub fn reload(&mut self, now: Instant) {
        for member in self.members.values_mut() {
            member.last_heard = now;
            member.revoking_since = now;
        }
    }

    pub fn check_commit(&self, claim: Claim<'_>, version: i16) -> Result<(), i16> {
        if version < COMMIT_WITH_EPOCH_SINCE && self.members.contains_key(claim.member_id) {
            return Err(codes::UNSUPPORTED_VERSION);
        }
        self.check_current(claim.member_id, claim.generation)
    }

    pub fn check_current(&self, id: &str, epoch: i32) -> Result<(), i16> {
        let member = self.members.get(id).ok_or(codes::UNKNOWN_MEMBER_ID)?;
        if member.epoch == epoch { Ok(()) } else { Err(codes::STALE_MEMBER_EPOCH) }
    }

    fn member(&mut self, id: &str) -> Result<&mut Member, i16> {
        self.members.get_mut(id).ok_or(codes::UNKNOWN_MEMBER_ID)
    }

    fn holder_of(&self, instance_id: &str) -> Option<&str> {
        let holds = |member: &Member| member.instance_id.as_deref() == Some(instance_id);
        self.members.iter().find(|(_, member)| holds(member)).map(|(id, _)| id.as_str())
    }

    fn identify(&mut self, claim: Claim<'_>) -> Result<&mut Member, i16> {
        if let Some(instance_id) = claim.instance_id
            && self.holder_of(instance_id).ok_or(codes::UNKNOWN_MEMBER_ID)? != claim.member_id
        {
            return Err(codes::FENCED_INSTANCE_ID);
        }
        self.member(claim.member_id)
    }
}
