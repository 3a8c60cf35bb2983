//! The subscription, and the steps of a rebalance on their way to the application.
//!
//! The member hands partitions over when it is next polled. So the driver polls it only while the
//! group is *settled*: no step waits, no callback runs, and the last step has been answered by a
//! change of the assignment.

use std::collections::{BTreeSet, VecDeque};

use gracchus::TopicPartition;

use super::handing_out::Handout;
use super::queue::MAIN;
use super::{Stage, State};
use crate::consumer::RebalanceProtocol;
use crate::consumer::subscription::Subscription;
use crate::error::RDKafkaErrorCode as Code;

pub struct Step {
    kind: StepKind,
    pub partitions: Vec<TopicPartition>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum StepKind {
    Assign,
    Revoke,
    Lose,
}

impl Step {
    pub fn is_assignment(&self) -> bool {
        self.kind == StepKind::Assign
    }
}

pub enum MemberOrder {
    Subscribe(Subscription),
    Leave,
}

#[derive(Default)]
pub struct Group {
    subscription: Option<Subscription>,
    /// What the member was last told to subscribe to.
    applied: Option<Subscription>,
    leave: Option<Leave>,
    /// What the group has given, once it has given anything, even an empty list.
    owned: Option<BTreeSet<TopicPartition>>,
    steps: VecDeque<Step>,
    step_count: u64,
    is_in_callback: bool,
    unanswered: Option<StepKind>,
    /// The member has not been polled to the end since the last step, and may know of a loss.
    may_have_news: bool,
    /// Partitions were lost, and the application has heard of no assignment since.
    has_lost: bool,
    has_joined: bool,
    /// The application has stopped polling. The member stays out until it polls again.
    is_overdue: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Leave {
    OnceSettled,
    AtOnce,
}

impl Group {
    /// A callback that has changed the assignment may go on to poll for its records.
    #[inline]
    pub fn holds_records(&self) -> bool {
        self.may_have_news
            && !(self.is_in_callback && self.unanswered.is_none() && self.steps.is_empty())
    }

    #[inline]
    pub fn has_step_due(&self) -> bool {
        !self.steps.is_empty() && !self.is_in_callback && self.unanswered.is_none()
    }
}

/// The application's side.
impl State {
    pub fn subscription(&self) -> Option<Subscription> {
        self.group.subscription.clone()
    }

    pub fn subscribe(&mut self, subscription: Subscription) -> Result<(), Code> {
        if self.has_failed {
            return Err(Code::Fatal);
        }
        if self.stage == Stage::Open {
            // An eager member starts afresh even for the same topics, as in rdkafka. The native
            // member cannot go from names to patterns, or back, in any other way.
            let keeps_partitions = |old: &Subscription| {
                self.rules.is_cooperative && old.has_patterns() == subscription.has_patterns()
            };
            if !self.group.subscription.as_ref().is_none_or(keeps_partitions) {
                self.unsubscribe();
            }
            self.group.subscription = Some(subscription);
            self.group.has_joined |= self.rules.broker_assigns;
            self.wake_driver();
        }
        Ok(())
    }

    pub fn unsubscribe(&mut self) {
        self.group.subscription = None;
        self.group.leave.get_or_insert(Leave::OnceSettled);
        self.give_up_all(StepKind::Revoke);
    }

    pub fn rebalance_protocol(&self) -> RebalanceProtocol {
        match (self.group.has_joined, self.rules.is_cooperative) {
            (false, _) => RebalanceProtocol::None,
            (true, false) => RebalanceProtocol::Eager,
            (true, true) => RebalanceProtocol::Cooperative,
        }
    }

    pub fn is_assignment_lost(&self) -> bool {
        let kinds = self.group.steps.iter().map(|step| step.kind);
        kinds.chain(self.group.unanswered).any(|kind| kind == StepKind::Lose)
    }

    pub(super) fn is_outside_after_loss(&self) -> bool {
        self.group.has_lost || self.is_assignment_lost()
    }

    #[inline]
    pub fn note_poll(&mut self) {
        self.polls += 1;
        if self.group.is_overdue {
            self.group.is_overdue = false;
            self.wake_driver();
        }
    }

    pub(super) fn begin_step(&mut self) -> Option<Handout> {
        let step = self.group.steps.pop_front()?;
        (self.group.is_in_callback, self.group.unanswered) = (true, Some(step.kind));
        if step.kind != StepKind::Revoke {
            self.group.has_lost = step.kind == StepKind::Lose;
        }
        Some(Handout::Rebalance(Box::new(step)))
    }

    pub(super) fn note_assignment_changed(&mut self) {
        self.group.unanswered = None;
        // The partitions that were just assigned may be going again already.
        let going = self.group.steps.iter().filter(|step| !step.is_assignment());
        self.stop_all(&Vec::from_iter(going.flat_map(|step| step.partitions.clone())));
        self.note_step_ended();
    }

    pub fn end_callback(&mut self) {
        self.group.is_in_callback = false;
        if self.stage != Stage::Open {
            self.stop_awaiting_answer();
        }
        self.note_step_ended();
    }

    /// A consumer that is closing cannot wait for an answer that a callback has not given.
    pub(super) fn stop_awaiting_answer(&mut self) {
        if !self.group.is_in_callback && self.group.unanswered.is_some() {
            self.remove_partitions(self.partitions.assigned_ids());
            self.note_assignment_changed();
        }
    }

    fn note_step_ended(&mut self) {
        if self.group.has_step_due() {
            self.wake_main(true);
        } else if !self.group.holds_records() {
            self.wake_all_that_wait();
        }
        self.wake_driver();
    }
}

/// The driver's side.
impl State {
    pub fn polls(&self) -> u64 {
        self.polls
    }

    pub fn is_settled(&self) -> bool {
        self.group.steps.is_empty() && !self.group.is_in_callback && self.group.unanswered.is_none()
    }

    /// Whether the member may hold partitions that it must give up if polls stop.
    pub fn is_in_group(&self) -> bool {
        self.group.applied.is_some() && self.group.has_joined && !self.group.is_overdue
    }

    /// How many steps there have been, and how many partitions the group has given.
    pub fn rebalance_figures(&self) -> (u64, usize) {
        (self.group.step_count, self.group.owned.as_ref().map_or(0, BTreeSet::len))
    }

    pub(super) fn may_poll_member(&self) -> bool {
        self.group.applied.is_some() && self.group.leave.is_none() && self.is_settled()
    }

    pub(super) fn take_member_order(&mut self) -> Option<MemberOrder> {
        let is_settled = self.is_settled();
        let group = &mut self.group;
        if group.leave.take_if(|leave| is_settled || *leave == Leave::AtOnce).is_some() {
            group.applied = None;
            group.has_lost &= group.subscription.is_some();
            return Some(MemberOrder::Leave);
        }
        if !is_settled || group.is_overdue || group.subscription == group.applied {
            return None;
        }
        group.applied.clone_from(&group.subscription);
        group.subscription.clone().map(MemberOrder::Subscribe)
    }

    pub fn note_member_quiet(&mut self) {
        if self.group.may_have_news && self.is_settled() {
            self.group.may_have_news = false;
            self.wake_all_that_wait();
        }
    }

    pub fn group_assigned(&mut self, partitions: Vec<TopicPartition>) {
        // The application has unsubscribed since the member was polled.
        if self.group.leave.is_some() {
            return;
        }
        // An eager member that had nothing still hears that it has given that up.
        if !self.rules.is_cooperative {
            self.give_up_all(StepKind::Revoke);
        }
        self.group.has_joined = true;
        self.group.owned.get_or_insert_default().extend(partitions.iter().cloned());
        self.add_step(Step { kind: StepKind::Assign, partitions });
    }

    pub fn group_revoked(&mut self, mut partitions: Vec<TopicPartition>, is_lost: bool) {
        let Some(owned) = &mut self.group.owned else { return };
        partitions.retain(|partition| owned.remove(partition));
        if !partitions.is_empty() {
            self.group.owned.take_if(|owned| owned.is_empty());
            let kind = if is_lost { StepKind::Lose } else { StepKind::Revoke };
            self.add_step(Step { kind, partitions });
        }
    }

    pub fn become_overdue(&mut self, reason: String) {
        self.report_error(Code::PollExceeded, reason);
        (self.group.is_overdue, self.group.leave) = (true, Some(Leave::AtOnce));
        let group = &mut self.group;
        let kinds = group.steps.iter_mut().map(|step| &mut step.kind).chain(&mut group.unanswered);
        kinds.filter(|kind| **kind == StepKind::Revoke).for_each(|kind| *kind = StepKind::Lose);
        self.give_up_all(StepKind::Lose);
    }

    pub(super) fn abandon_group(&mut self) {
        let Group { is_in_callback, has_joined, .. } = self.group;
        self.group =
            Group { leave: Some(Leave::AtOnce), is_in_callback, has_joined, ..Group::default() };
        self.wake_driver();
    }

    /// The application need not hear of an assignment that ends before it has seen it.
    fn give_up_all(&mut self, kind: StepKind) {
        self.wake_driver();
        let Some(mut owned) = self.group.owned.take() else { return };
        let is_unseen = self.group.steps.back().is_some_and(Step::is_assignment);
        if is_unseen && let Some(unseen) = self.group.steps.pop_back() {
            unseen.partitions.iter().for_each(|partition| _ = owned.remove(partition));
            if owned.is_empty() {
                return;
            }
        }
        if !owned.is_empty() || !self.rules.is_cooperative {
            self.add_step(Step { kind, partitions: owned.into_iter().collect() });
        }
    }

    fn add_step(&mut self, step: Step) {
        if !step.is_assignment() {
            self.stop_all(&step.partitions);
        }
        let is_news = self.is_empty(MAIN);
        self.group.steps.push_back(step);
        self.group.step_count += 1;
        self.group.may_have_news = true;
        self.wake_main(is_news);
    }

    fn stop_all(&mut self, partitions: &[TopicPartition]) {
        for name in partitions {
            if let Ok(id) = self.partitions.find_assigned(name.topic(), name.partition()) {
                self.stop_delivering(id);
            }
        }
    }
}
