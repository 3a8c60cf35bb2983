//! All that a consumer knows and decides, with no I/O and no clock.
//!
//! rdkafka keeps a consumer's assignment apart from the one that its group gave it, and a rebalance
//! callback copies one to the other. So two native consumers stand behind this state. The *member*
//! belongs to the group and commits. The *reader* is assigned by hand and fetches. The application
//! changes only the state, and the driver then brings both into line with it.

mod assigning;
mod committing;
mod group;
mod handing_out;
mod partition;
mod queue;
mod receiving;

use std::collections::VecDeque;
use std::task::Waker;

pub use assigning::AssignmentChange;
pub use committing::{CommitResult, Listener, Request};
use gracchus::TopicPartition;
use group::Group;
pub use group::{MemberOrder, Step};
pub use handing_out::Handout;
use partition::Partitions;
pub use partition::{Partition, Position};
use queue::Queue;
pub use queue::{MAIN, QueueId, WaiterId};
pub use receiving::ReaderOrder;
use slab::Slab;

/// The settings that the state decides by.
#[derive(Debug, Clone, Copy)]
pub struct Rules {
    pub auto_commit: bool,
    pub auto_store: bool,
    pub reports_eof: bool,
    pub is_cooperative: bool,
    /// Whether the group is one of KIP-848, whose protocol is known before it is joined.
    pub broker_assigns: bool,
}

/// What the driver is to do, as of one moment.
pub struct Orders {
    pub is_leaving: bool,
    pub requests: Vec<Request>,
    pub member: Option<MemberOrder>,
    pub may_poll_member: bool,
    pub reader: Vec<(TopicPartition, ReaderOrder)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stage {
    Open,
    /// The last revocation has yet to be served.
    Closing,
    /// The member is finishing its commits, and takes no more.
    Leaving,
    Closed,
}

pub struct State {
    rules: Rules,
    stage: Stage,
    has_failed: bool,
    partitions: Partitions,
    /// The first is the main queue, and each other belongs to one partition.
    queues: Slab<Queue>,
    /// Commit results and errors of no partition, which the main queue gives before its records.
    reports: VecDeque<Handout>,
    group: Group,
    requests: Vec<Request>,
    is_auto_committing: bool,
    /// Counting polls costs less than reading the clock in each.
    polls: u64,
    driver: Option<Waker>,
    to_wake: Vec<Waker>,
}

impl State {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            stage: Stage::Open,
            has_failed: false,
            partitions: Partitions::default(),
            queues: Slab::from_iter([(MAIN, Queue::default())]),
            reports: VecDeque::new(),
            group: Group::default(),
            requests: Vec::new(),
            is_auto_committing: false,
            polls: 0,
            driver: None,
            to_wake: Vec::new(),
        }
    }

    #[inline]
    pub fn take_wakers(&mut self) -> Option<Vec<Waker>> {
        (!self.to_wake.is_empty()).then(|| std::mem::take(&mut self.to_wake))
    }

    /// `driver` is woken at the next change that it must act on.
    pub fn take_orders(&mut self, driver: &Waker) -> Orders {
        self.driver.get_or_insert_with(|| driver.clone());
        let (is_leaving, member) = (self.begin_leaving(), self.take_member_order());
        let may_poll_member = self.may_poll_member();
        if !may_poll_member {
            self.note_member_quiet();
        }
        let (requests, reader) = (std::mem::take(&mut self.requests), self.take_reader_orders());
        Orders { is_leaving, requests, member, may_poll_member, reader }
    }

    /// Whether nothing has changed for the driver since it was parked.
    pub fn is_driver_parked(&self) -> bool {
        self.driver.is_some()
    }

    pub fn begin_closing(&mut self) {
        if self.stage == Stage::Open {
            self.stage = Stage::Closing;
            self.unsubscribe();
            self.stop_awaiting_answer();
            self.partitions.assigned_ids().into_iter().for_each(|id| self.stop_delivering(id));
            self.wake_driver();
        }
    }

    /// Tells whether the consumer is closing and has no callback left to wait for. Its last
    /// commit is then requested.
    fn begin_leaving(&mut self) -> bool {
        let is_time = self.stage == Stage::Closing && self.is_settled();
        if is_time {
            self.remove_partitions(self.partitions.assigned_ids());
            self.stage = Stage::Leaving;
        }
        is_time
    }

    /// The driver has ended, so nothing that waits for it may go on waiting.
    pub fn end(&mut self) {
        self.stage = Stage::Closed;
        self.requests.clear();
        self.wake_main(true);
    }

    pub fn is_closed(&self) -> bool {
        self.stage == Stage::Closed && self.reports.is_empty()
    }

    /// After a fatal error, the consumer gives up its partitions with no callback and no commit.
    pub fn fail(&mut self) {
        self.has_failed = true;
        self.abandon_group();
        self.remove_partitions(self.partitions.assigned_ids());
    }

    fn wake_driver(&mut self) {
        self.to_wake.extend(self.driver.take());
    }

    /// `is_news` says that a poll would have found nothing before.
    fn wake_main(&mut self, is_news: bool) {
        self.queues[MAIN].wake(is_news, &mut self.to_wake);
    }

    fn wake_all_that_wait(&mut self) {
        for (_, queue) in self.queues.iter_mut().filter(|(_, queue)| !queue.is_empty()) {
            queue.wake(true, &mut self.to_wake);
        }
    }

    /// Whether a poll would find nothing.
    fn is_empty(&self, queue: QueueId) -> bool {
        (self.queues[queue].is_empty() || self.group.holds_records())
            && (queue != MAIN || (self.reports.is_empty() && !self.group.has_step_due()))
    }
}
