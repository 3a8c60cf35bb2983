//! The consumer's life: its subscription, its place in the group, its leaders, and its end.

use std::time::Instant;

use gracchus_protocol::messages::consumer_group_heartbeat::PartitionIds;

use super::settling::lock_lost;
use super::{Stage, State};
use crate::cluster::{Metadata, Topics};
use crate::share::core::effects::Waiter;
use crate::share::core::troubles::Subject;
use crate::{Error, ErrorKind, Result, TopicPartition};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Membership {
    Outside,
    /// The group may have heard of the member.
    Joining,
    Joined,
}

impl State {
    pub fn subscribe(&mut self, topics: Topics) -> Result<()> {
        if self.stage > Stage::Open {
            return Err(Error::new(ErrorKind::Closed, "the share consumer has been stopped"));
        }
        self.routing.subscribe(topics);
        self.wake_tasks();
        Ok(())
    }

    pub fn assignment(&self) -> Vec<TopicPartition> {
        self.routing.assignment().to_vec()
    }

    /// The topics to be in the group for. A member that takes no records leaves it, because the
    /// group may have given some partitions to it alone.
    pub fn subscription(&self) -> Option<&Topics> {
        let takes_records =
            self.stage == Stage::Open && self.fatal.is_none() && !self.attention.has_lapsed();
        takes_records.then(|| self.routing.topics())
    }

    pub fn membership(&self) -> Membership {
        self.membership
    }

    pub fn set_membership(&mut self, membership: Membership) {
        self.membership = membership;
        if membership == Membership::Outside {
            self.assign(PartitionIds::new());
            self.effects.wake(Waiter::Watchers);
        }
        if membership != Membership::Joining {
            self.troubles.clear(&Subject::Group);
        }
    }

    /// Records that are held stay valid, since a leader does not ask whose a partition is.
    pub fn assign(&mut self, partitions: PartitionIds) {
        self.routing.assign(partitions);
        self.effects.wake(Waiter::Review);
        self.effects.wake(Waiter::Sessions);
    }

    /// Gives the time for the next attempt.
    pub fn heartbeat_failed(&mut self, error: Error, now: Instant) -> Instant {
        self.metrics.errors += 1;
        self.fail(Subject::Group, error, now);
        self.troubles.waits_until(&Subject::Group, now).unwrap_or(now)
    }

    /// Applies the metadata. Gives the brokers that need a task, and when to review again.
    pub fn review(&mut self, metadata: &Metadata, now: Instant) -> (Vec<i32>, Option<Instant>) {
        let failures = self.routing.apply(metadata);
        self.troubles.retain(|subject| match subject {
            Subject::Topic(_) | Subject::Route(_) => failures.contains_key(subject),
            Subject::Partition(id) => self.routing.is_assigned(id),
            Subject::Group | Subject::Broker(_) => true,
        });
        let mut retries = Vec::new();
        for (subject, error) in failures {
            if self.troubles.waits_until(&subject, now).is_none() {
                self.fail(subject.clone(), error, now);
                self.effects.refreshes_metadata = true;
            }
            retries.extend(self.troubles.waits_until(&subject, now));
        }
        let is_new =
            |broker: &i32| self.stage == Stage::Open && !self.sessions.contains_key(broker);
        let new_leaders = Vec::from_iter(self.routing.leaders().filter(is_new));
        self.sessions.extend(new_leaders.iter().map(|broker| (*broker, Default::default())));
        self.effects.wake(Waiter::Sessions);
        (new_leaders, retries.into_iter().min())
    }

    pub fn stop_acquiring(&mut self) {
        self.enter(Stage::Draining);
    }

    pub fn is_stopping(&self) -> bool {
        self.stage > Stage::Open
    }

    pub fn begin_closing(&mut self) {
        self.enter(Stage::Closing);
        self.release_everything();
    }

    pub(super) fn release_everything(&mut self) {
        for acquisition in self.ledger.all_mut() {
            let why = lock_lost("the record was released when the consumer closed");
            acquisition.give_up(why.with_partition(&acquisition.terms.partition));
        }
        self.discard_lost_arrivals();
    }

    /// Whether every session has ended, and the member has left.
    pub fn has_wound_down(&self) -> bool {
        self.sessions.is_empty() && self.membership == Membership::Outside
    }

    /// The tasks are about to be dropped. Gives the news that `close` has for the application.
    pub fn end(&mut self) -> Result<()> {
        let limit = self.config.close_timeout;
        self.abandon(&Error::new(
            ErrorKind::Timeout,
            format!("the consumer closed after {limit:?}"),
        ));
        self.enter(Stage::Ended);
        self.outcomes.take_recent()
    }

    pub fn task_died(&mut self, error: Error) {
        if self.stage != Stage::Ended {
            self.abandon(&error);
            self.has_dead_task = true;
            self.fail_for_good(error);
        }
    }

    pub fn has_dead_task(&self) -> bool {
        self.has_dead_task
    }

    fn abandon(&mut self, cause: &Error) {
        for broker in Vec::from_iter(self.sessions.keys().copied()) {
            self.lose_session(broker, cause, true);
        }
        self.effects.wake(Waiter::Watchers);
    }

    fn enter(&mut self, stage: Stage) {
        self.stage = self.stage.max(stage);
        self.effects.wake(Waiter::Watchers);
        self.wake_tasks();
        self.wake_reader();
    }

    fn wake_tasks(&mut self) {
        for task in [Waiter::Member, Waiter::Review, Waiter::Sessions] {
            self.effects.wake(task);
        }
    }
}
