//! The coordinator of the classic protocol, in which a member assigns.

mod description;
mod join;
mod member;
mod rebalance;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::oneshot;
use tokio::time::Instant;

use member::Member;

use super::Claim;
use crate::codes;

type Reply<T> = oneshot::Sender<Result<T, i16>>;
/// An answer that may have to wait for other members.
pub(crate) type Held<T> = oneshot::Receiver<Result<T, i16>>;

/// What a member says of itself when it joins.
#[derive(Debug, Clone)]
pub(crate) struct Applicant {
    pub instance_id: Option<String>,
    pub client_id: String,
    pub session_timeout: Duration,
    pub rebalance_timeout: Duration,
    pub protocol_type: String,
    /// Names with their metadata, the preferred one first.
    pub protocols: Vec<(String, Bytes)>,
}

#[derive(Debug)]
pub(crate) enum Joined {
    /// The member must ask again under this id.
    IdRequired(String),
    Member(Generation),
}

/// A generation as one member is told of it.
#[derive(Debug)]
pub(crate) struct Generation {
    pub number: i32,
    pub member_id: String,
    pub leader: String,
    pub protocol_type: String,
    pub protocol: String,
    /// Member id, instance id and metadata; for the leader only.
    pub members: Vec<(String, Option<String>, Bytes)>,
    pub skip_assignment: bool,
}

#[derive(Debug, Default)]
pub(crate) struct SyncOffer<'a> {
    pub protocol_type: Option<&'a str>,
    pub protocol: Option<&'a str>,
    pub assignments: BTreeMap<&'a str, Bytes>,
}

#[derive(Debug, Clone)]
pub(crate) struct Synced {
    pub protocol_type: String,
    pub protocol: String,
    pub assignment: Bytes,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Empty,
    PreparingRebalance,
    CompletingRebalance,
    Stable,
}

#[derive(Debug, Default)]
pub(crate) struct ClassicGroup {
    phase: Phase,
    generation: i32,
    protocol_type: String,
    protocol: String,
    leader: String,
    members: BTreeMap<String, Member>,
    /// Ids that were handed out and have not joined yet, with when they lapse.
    pending: BTreeMap<String, Instant>,
    /// For all to join while a rebalance is being prepared, and afterwards for all to sync.
    deadline: Option<Instant>,
    ids_issued: u64,
}

impl ClassicGroup {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn sync(
        &mut self,
        claim: Claim<'_>,
        offer: &SyncOffer<'_>,
        now: Instant,
    ) -> Result<Held<Synced>, i16> {
        self.check_generation(claim)?;
        if offer.protocol_type.is_some_and(|it| it != self.protocol_type)
            || offer.protocol.is_some_and(|it| it != self.protocol)
        {
            return Err(codes::INCONSISTENT_GROUP_PROTOCOL);
        }
        if self.phase == Phase::PreparingRebalance {
            return Err(codes::REBALANCE_IN_PROGRESS);
        }
        let (reply, held) = oneshot::channel();
        let member = self.member(claim.member_id)?;
        member.answer_sync(Err(codes::REBALANCE_IN_PROGRESS), now);
        member.held_sync = Some(reply);
        member.owes_sync = false;

        if self.phase == Phase::CompletingRebalance && claim.member_id == self.leader {
            self.phase = Phase::Stable;
            for (id, member) in &mut self.members {
                member.assignment = offer.assignments.get(id.as_str()).cloned().unwrap_or_default();
            }
        }
        if self.phase == Phase::Stable {
            for member in self.members.values_mut().filter(|it| it.held_sync.is_some()) {
                let synced = Synced {
                    protocol_type: self.protocol_type.clone(),
                    protocol: self.protocol.clone(),
                    assignment: member.assignment.clone(),
                };
                member.answer_sync(Ok(synced), now);
            }
        }
        Ok(held)
    }

    pub fn heartbeat(&mut self, claim: Claim<'_>, now: Instant) -> Result<(), i16> {
        self.check_generation(claim)?.last_heard = now;
        match self.phase {
            Phase::PreparingRebalance => Err(codes::REBALANCE_IN_PROGRESS),
            _ => Ok(()),
        }
    }

    /// An administrator names a static member by its instance id alone.
    pub fn leave(&mut self, id: &str, instance_id: Option<&str>, now: Instant) -> Result<(), i16> {
        if self.pending.remove(id).is_some() {
            self.complete_join_if_all_are_in(now);
            return Ok(());
        }
        let holder = instance_id.filter(|_| id.is_empty()).and_then(|it| self.holder_of(it));
        let id = holder.unwrap_or(id).to_owned();
        self.identify(&id, instance_id)?;
        self.remove(&id, now);
        Ok(())
    }

    pub fn check_commit(&mut self, claim: Claim<'_>, now: Instant) -> Result<(), i16> {
        if claim.generation < 0 && self.is_empty() {
            return Ok(());
        }
        let phase = self.phase;
        let member = self.check_generation(claim)?;
        if phase == Phase::CompletingRebalance {
            return Err(codes::REBALANCE_IN_PROGRESS);
        }
        member.last_heard = now;
        Ok(())
    }

    fn member(&mut self, id: &str) -> Result<&mut Member, i16> {
        self.members.get_mut(id).ok_or(codes::UNKNOWN_MEMBER_ID)
    }

    fn holder_of(&self, instance_id: &str) -> Option<&str> {
        let holds = |member: &Member| member.applicant.instance_id.as_deref() == Some(instance_id);
        self.members.iter().find(|(_, member)| holds(member)).map(|(id, _)| id.as_str())
    }

    fn identify(&mut self, id: &str, instance_id: Option<&str>) -> Result<&mut Member, i16> {
        if let Some(instance_id) = instance_id
            && self.holder_of(instance_id).ok_or(codes::UNKNOWN_MEMBER_ID)? != id
        {
            return Err(codes::FENCED_INSTANCE_ID);
        }
        self.member(id)
    }

    fn check_generation(&mut self, claim: Claim<'_>) -> Result<&mut Member, i16> {
        let is_current = claim.generation == self.generation;
        let member = self.identify(claim.member_id, claim.instance_id)?;
        if is_current { Ok(member) } else { Err(codes::ILLEGAL_GENERATION) }
    }
}
