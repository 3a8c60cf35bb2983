//! What a JoinGroup does to a group.

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{Applicant, ClassicGroup, Generation, Held, Joined, Member, Phase};
use crate::codes;

const ID_REQUIRED_SINCE: i16 = 4;
const SKIP_ASSIGNMENT_SINCE: i16 = 9;

impl ClassicGroup {
    pub fn join(
        &mut self,
        id: &str,
        applicant: Applicant,
        version: i16,
        now: Instant,
    ) -> Result<Held<Joined>, i16> {
        if !self.shares_a_protocol_with(&applicant) {
            return Err(codes::INCONSISTENT_GROUP_PROTOCOL);
        }
        if id.is_empty() {
            self.join_without_id(applicant, version, now)
        } else if applicant.instance_id.is_none() && self.pending.remove(id).is_some() {
            self.add(id, applicant, now)
        } else {
            self.rejoin(id, applicant, now)
        }
    }

    fn shares_a_protocol_with(&self, applicant: &Applicant) -> bool {
        !applicant.protocol_type.is_empty()
            && (self.is_empty() || applicant.protocol_type == self.protocol_type)
            && applicant.protocols.iter().any(|(name, _)| self.all_support(name))
    }

    fn join_without_id(
        &mut self,
        applicant: Applicant,
        version: i16,
        now: Instant,
    ) -> Result<Held<Joined>, i16> {
        self.ids_issued += 1;
        let prefix = applicant.instance_id.as_ref().unwrap_or(&applicant.client_id);
        let id = format!("{prefix}-{:08}", self.ids_issued);
        match applicant.instance_id.as_deref().map(|it| self.holder_of(it).map(str::to_owned)) {
            Some(Some(holder)) => self.replace(&holder, &id, applicant, version, now),
            None if version >= ID_REQUIRED_SINCE => {
                self.pending.insert(id.clone(), now + applicant.session_timeout);
                Ok(at_once(Joined::IdRequired(id)))
            }
            _ => self.add(&id, applicant, now),
        }
    }

    fn add(&mut self, id: &str, applicant: Applicant, now: Instant) -> Result<Held<Joined>, i16> {
        if self.is_empty() {
            self.leader = id.to_owned();
            self.protocol_type = applicant.protocol_type.clone();
        }
        self.members.insert(id.to_owned(), Member::new(applicant, now));
        self.await_next_generation(id, now)
    }

    fn rejoin(
        &mut self,
        id: &str,
        applicant: Applicant,
        now: Instant,
    ) -> Result<Held<Joined>, i16> {
        // A leader rejoins a stable group because it saw the topics change.
        let may_stay = self.phase == Phase::CompletingRebalance
            || (self.phase == Phase::Stable && id != self.leader);
        let member = self.identify(id, applicant.instance_id.as_deref())?;
        if may_stay && member.applicant.protocols == applicant.protocols {
            return Ok(at_once(Joined::Member(self.generation_for(id))));
        }
        let instance_id = member.applicant.instance_id.take();
        member.applicant = Applicant { instance_id, ..applicant };
        self.await_next_generation(id, now)
    }

    /// A static member takes over from its earlier self, if possible without a rebalance.
    fn replace(
        &mut self,
        old_id: &str,
        id: &str,
        applicant: Applicant,
        version: i16,
        now: Instant,
    ) -> Result<Held<Joined>, i16> {
        let mut member = self.members.remove(old_id).ok_or(codes::UNKNOWN_MEMBER_ID)?;
        member.refuse_held(codes::FENCED_INSTANCE_ID, now);
        self.members.insert(id.to_owned(), Member { applicant, last_heard: now, ..member });
        let leads = self.leader == old_id;
        if leads {
            self.leader = id.to_owned();
        }
        if self.phase != Phase::Stable || self.vote() != self.protocol {
            return self.await_next_generation(id, now);
        }
        let generation = self.generation_for(id);
        Ok(at_once(Joined::Member(if leads && version < SKIP_ASSIGNMENT_SINCE {
            // An older client is kept from assigning by not being told that it leads.
            Generation { leader: old_id.to_owned(), members: Vec::new(), ..generation }
        } else {
            Generation { skip_assignment: leads, ..generation }
        })))
    }

    fn await_next_generation(&mut self, id: &str, now: Instant) -> Result<Held<Joined>, i16> {
        let (reply, held) = oneshot::channel();
        let member = self.member(id)?;
        member.answer_join(Err(codes::REBALANCE_IN_PROGRESS), now);
        member.held_join = Some(reply);
        self.rebalance(now);
        Ok(held)
    }
}

fn at_once(joined: Joined) -> Held<Joined> {
    let (reply, held) = oneshot::channel();
    let _ = reply.send(Ok(joined));
    held
}
