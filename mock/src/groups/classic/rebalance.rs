//! How a group gets from one generation to the next, and the timers that push it there.

use std::time::Duration;

use tokio::time::Instant;

use super::{ClassicGroup, Generation, Joined, Member, Phase};
use crate::codes;

/// Keeps a deadline that is renewed from falling on the same instant for ever.
const MIN_REBALANCE_TIMEOUT: Duration = Duration::from_millis(1);

impl ClassicGroup {
    pub fn next_deadline(&self) -> Option<Instant> {
        let sessions = self.members.values().filter_map(Member::expiry);
        sessions.chain(self.pending.values().copied()).chain(self.deadline).min()
    }

    pub fn advance(&mut self, now: Instant) {
        while let Some(due) = self.next_deadline().filter(|&due| due <= now) {
            self.pending.retain(|_, lapses| *lapses > due);
            if let Some((id, _)) = self.members.iter().find(|(_, it)| it.expiry() == Some(due)) {
                self.remove(&id.clone(), due);
            } else if self.deadline.take_if(|deadline| *deadline == due).is_none() {
                self.complete_join_if_all_are_in(due);
            } else if self.phase == Phase::PreparingRebalance {
                self.complete_join(due);
            } else if self.members.values().any(|member| member.owes_sync) {
                self.members.retain(|_, member| !member.owes_sync);
                self.rebalance(due);
            }
        }
    }

    pub fn remove(&mut self, id: &str, now: Instant) {
        if let Some(mut member) = self.members.remove(id) {
            member.refuse_held(codes::UNKNOWN_MEMBER_ID, now);
            self.rebalance(now);
        }
    }

    /// A new coordinator knows nothing of held requests, nor of those who were only just joining.
    pub fn reload(&mut self, now: Instant) {
        for member in self.members.values_mut() {
            member.refuse_held(codes::NOT_COORDINATOR, now);
            member.last_heard = now;
        }
        self.members.retain(|_, member| !member.is_new);
        self.pending.clear();
        self.deadline = None;
        if matches!(self.phase, Phase::PreparingRebalance | Phase::CompletingRebalance) {
            self.prepare_rebalance(now);
            self.complete_join_if_all_are_in(now);
        }
    }

    pub(super) fn rebalance(&mut self, now: Instant) {
        if self.phase != Phase::PreparingRebalance {
            self.prepare_rebalance(now);
        }
        self.complete_join_if_all_are_in(now);
    }

    fn prepare_rebalance(&mut self, now: Instant) {
        for member in self.members.values_mut() {
            member.answer_sync(Err(codes::REBALANCE_IN_PROGRESS), now);
        }
        self.phase = Phase::PreparingRebalance;
        self.renew_deadline(now);
    }

    fn renew_deadline(&mut self, now: Instant) {
        let longest = self.members.values().map(|it| it.applicant.rebalance_timeout).max();
        self.deadline = Some(now + longest.unwrap_or_default().max(MIN_REBALANCE_TIMEOUT));
    }

    pub(super) fn complete_join_if_all_are_in(&mut self, now: Instant) {
        if self.phase == Phase::PreparingRebalance
            && self.pending.is_empty()
            && self.members.values().all(|member| member.held_join.is_some())
        {
            self.complete_join(now);
        }
    }

    fn complete_join(&mut self, now: Instant) {
        let has_joined = |member: &Member| member.held_join.is_some();
        // Static members keep their place without rejoining, for as long as their sessions last.
        self.members.retain(|_, it| has_joined(it) || it.applicant.instance_id.is_some());
        if self.is_empty() {
            self.generation += 1;
            self.phase = Phase::Empty;
            self.deadline = None;
            return;
        }
        self.renew_deadline(now);
        if !self.members.get(&self.leader).is_some_and(has_joined) {
            let Some((id, _)) = self.members.iter().find(|(_, it)| has_joined(it)) else { return };
            self.leader = id.clone();
        }
        self.generation += 1;
        self.phase = Phase::CompletingRebalance;
        self.protocol = self.vote();
        let answers: Vec<_> = self.members.keys().map(|id| self.generation_for(id)).collect();
        for (member, generation) in self.members.values_mut().zip(answers) {
            member.answer_join(Ok(Joined::Member(generation)), now);
            member.last_heard = now;
            member.is_new = false;
            member.owes_sync = true;
            member.assignment.clear();
        }
    }

    pub(super) fn all_support(&self, protocol: &str) -> bool {
        self.members.values().all(|member| member.metadata(protocol).is_some())
    }

    /// Each member votes for the first of its protocols that all support.
    pub(super) fn vote(&self) -> String {
        let votes = self.members.values().filter_map(|member| {
            let mut names = member.applicant.protocols.iter().map(|(name, _)| name);
            names.find(|name| self.all_support(name))
        });
        crate::groups::most_common(votes).cloned().unwrap_or_default()
    }

    pub(super) fn generation_for(&self, id: &str) -> Generation {
        let shown = (id == self.leader).then_some(&self.members).into_iter().flatten();
        let members = shown.map(|(id, member)| {
            let metadata = member.metadata(&self.protocol).cloned().unwrap_or_default();
            (id.clone(), member.applicant.instance_id.clone(), metadata)
        });
        Generation {
            number: self.generation,
            member_id: id.to_owned(),
            leader: self.leader.clone(),
            protocol_type: self.protocol_type.clone(),
            protocol: self.protocol.clone(),
            members: members.collect(),
            skip_assignment: false,
        }
    }
}
