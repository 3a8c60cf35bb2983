//! Joining a group, staying in it, and leaving it.
//!
//! The member's task may still be acting on an answer after the application has unsubscribed. So
//! whatever it reports counts only while the member [takes part].
//!
//! [takes part]: crate::consumer::core::membership::Membership::takes_part

use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::ErrorCode;

use super::{Stage, State};
use crate::consumer::core::commits::CommitId;
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::group_member::GroupMember;
use crate::consumer::core::inbox::Subject;
use crate::consumer::core::membership::{Interruption, Lifecycle, Subscription};
use crate::{Error, Result};

/// The lifecycle.
impl State {
    pub fn subscribe(&mut self, subscription: Subscription) -> Result<()> {
        self.subscriptions.set_subscription_type(subscription.kind())?;
        self.membership.subscribe(subscription);
        self.withhold_unsubscribed();
        self.inbox.forget_subscription();
        self.bounds.forget_group();
        self.note_discovery();
        self.wake_for_lifecycle();
        Ok(())
    }

    pub fn subscription(&self) -> Option<Subscription> {
        self.membership.subscription().cloned()
    }

    pub fn group_member(&self) -> Option<GroupMember> {
        self.membership.member().cloned()
    }

    pub fn enforce_rebalance(&mut self, reason: String) {
        self.membership.want_rebalance(reason);
        self.effects.wake([Waiter::Member]);
    }

    /// Whether the application has asked for a rebalance since the last join began.
    pub fn wants_rebalance(&self) -> bool {
        self.membership.takes_part() && self.membership.wants_rebalance()
    }

    /// For a join that is about to be made, which then is the rebalance that was asked for.
    pub fn take_rebalance_reason(&mut self) -> Option<String> {
        self.membership.takes_part().then(|| self.membership.take_rebalance_reason())?
    }

    /// Gives the subscription to join with, once there is one.
    pub fn begin_membership(&mut self) -> Option<Subscription> {
        (self.stage == Stage::Open).then(|| self.membership.begin())?
    }

    /// The group would only refuse the member again, so it stays out until the next `subscribe`.
    pub fn expel(&mut self, reason: Error) {
        if self.membership.takes_part() {
            tracing::info!(%reason, "out of the group");
            self.lose_all("the consumer is out of the group");
            self.membership.expel(reason, self.commits.last_id());
            self.wake_for_lifecycle();
        }
    }

    /// Whether the commits that must come before the member leaves have ended.
    pub fn may_leave(&self) -> bool {
        self.membership.leaving_after().is_none_or(|id| self.commits.have_ended(id))
    }

    pub fn end_membership(&mut self) {
        self.report_leaving();
        self.membership.end();
        self.wake_for_lifecycle();
    }

    pub fn is_outside_group(&self) -> bool {
        self.membership.lifecycle() == Lifecycle::Outside
    }

    pub(super) fn wake_for_lifecycle(&mut self) {
        self.effects.wake([Waiter::Member, Waiter::Committer]);
        self.wake_for_partitions();
    }
}

/// What the protocols report.
impl State {
    pub fn set_joining(&mut self, is_joining: bool) {
        self.membership.set_joining(is_joining);
    }

    pub fn set_group_member(&mut self, member: GroupMember) {
        if self.membership.takes_part() {
            self.membership.set_member(member);
        }
    }

    /// The member, if it reads on during a join, and so must send heartbeats beside that.
    pub fn member_while_joining(&self) -> Option<GroupMember> {
        let is_joining = self.membership.lifecycle() == Lifecycle::Joining;
        self.group_member().filter(|_| is_joining && self.membership.owned().len() > 0)
    }

    pub fn take_heartbeat_request(&mut self) -> bool {
        self.membership.take_heartbeat_request()
    }

    /// The coordinator knew the member when it read a request that was sent at `sent`.
    pub fn renew_lease(&mut self, sent: Instant) {
        if self.membership.takes_part() {
            self.membership.set_lease(sent + self.config.membership.session_timeout());
            if self.membership.health().has_failed() {
                self.membership.health_mut().clear();
                self.effects.wake([Waiter::Positions]);
            }
        }
    }

    /// The same for a heartbeat beside a join. It leaves the record of failures alone, since the
    /// join may be failing.
    pub fn renew_lease_during_join(&mut self, sent: Instant) {
        let until = sent + self.config.membership.session_timeout();
        if self.membership.takes_part() && self.membership.lease() < Some(until) {
            self.membership.set_lease(until);
        }
    }

    /// A heartbeat beside a join has shown that the group no longer knows `member`.
    pub fn end_lease(&mut self, member: &GroupMember, now: Instant) {
        if self.membership.member() == Some(member) {
            self.membership.set_lease(now);
            self.effects.wake([Waiter::Watchers]);
        }
    }

    /// Gives the time of the next try.
    pub fn group_request_failed(&mut self, error: Error, now: Instant) -> Instant {
        tracing::debug!(%error, "a group request failed");
        if !self.membership.takes_part() {
            return now + self.retries.delay(None, 0);
        }
        if let Some(error) = self.membership.health_mut().fail(error, now, &mut self.retries) {
            self.inbox.raise(Subject::Group, error);
        }
        self.effects.wake([Waiter::Positions]);
        self.membership.health().waits_until(now).unwrap_or(now)
    }

    /// The group does not know the member. This gives the time at which to join again, which is
    /// later the more often it happens.
    pub fn fence(&mut self, code: ErrorCode, now: Instant) -> Instant {
        if self.membership.takes_part() {
            self.lose_all(&format!("the group answered {code}"));
            self.membership.health_mut().back_off(now, &mut self.retries);
            self.effects.wake([Waiter::Positions]);
        }
        self.membership.health().waits_until(now).unwrap_or(now)
    }

    /// For health: one of the subscribed topics is missing or forbidden, or none is.
    pub fn note_topic_fault(&mut self, fault: Option<Error>) {
        self.membership.set_topic_fault(fault);
    }

    /// An error that does not stop the member, about one of its topics or else about the group.
    pub fn raise_group_error(&mut self, topic: Option<Arc<str>>, error: Error) {
        if self.membership.takes_part() {
            self.inbox.raise(topic.map_or(Subject::Group, Subject::Topic), error);
        }
    }
}

/// Watching the lease and the application.
impl State {
    /// Gives the reason for the member to break off, or else the time at which to ask again.
    pub fn check_membership(&mut self, now: Instant) -> Result<Instant, Interruption> {
        let config = &self.config.membership;
        if self.membership.sample_polls(self.progress.polls(), config, now) {
            // A reader that waits is alive, but only another poll can show that.
            self.readers.wake_main(&mut self.effects);
        }
        let poll_limit = (self.stage == Stage::Open).then(|| config.max_poll_interval());
        let checked = self.membership.check(poll_limit, now);
        if checked == Err(Interruption::LeaseExpired) {
            self.membership.set_joining(false);
            self.lose_all("no heartbeat got through in a whole session");
        }
        checked
    }

    /// Commits what an application that has stopped polling had finished. Once that has ended, or
    /// has had its time, call [`State::lose_unpolled`].
    pub fn become_stale(&mut self, now: Instant) -> CommitId {
        if self.membership.takes_part() {
            self.membership.become_stale();
            let owned = self.owned();
            self.stop_delivering(&owned);
            self.decide_last_commit(&owned, now);
        }
        self.commits.last_id()
    }

    pub fn lose_unpolled(&mut self) {
        if self.membership.lifecycle() == Lifecycle::Stale {
            let limit = self.config.membership.max_poll_interval();
            self.lose_all(&format!("no poll in max_poll_interval ({limit:?})"));
        }
    }

    /// For a stale member: `true` once a poll has brought it back, and `false` if it is to stay out.
    pub fn revive_member(&mut self) -> Option<bool> {
        let is_back = self.membership.revive(self.progress.polls());
        (self.membership.lifecycle() != Lifecycle::Stale).then_some(is_back)
    }
}
