//! Members of one group, checked against a shared account of what has been read.

mod member;
pub mod on_backend;
pub mod on_world;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use gracchus::assignor::{CooperativeSticky, Range};
use gracchus::{Consumer, ConsumerBuilder, GroupProtocol, TopicPartition};
use gracchus_mock::Api;

pub use self::member::Member;

/// The ways of rebalancing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Protocol {
    Eager,
    Cooperative,
    Kip848,
}

impl Protocol {
    pub const CLASSIC: [Self; 2] = [Self::Eager, Self::Cooperative];
    pub const ALL: [Self; 3] = [Self::Eager, Self::Cooperative, Self::Kip848];

    /// Under KIP-848 the broker chooses the interval, and `heartbeat` has no effect.
    pub fn choose(self, member: ConsumerBuilder, heartbeat: Duration) -> ConsumerBuilder {
        match self {
            Self::Eager => member.assignor(Range).heartbeat_interval(heartbeat),
            Self::Cooperative => member.assignor(CooperativeSticky).heartbeat_interval(heartbeat),
            Self::Kip848 => member.group_protocol(GroupProtocol::Consumer),
        }
    }

    /// As `choose`, with a heartbeat every 100 ms.
    pub fn quick(self, member: ConsumerBuilder) -> ConsumerBuilder {
        self.choose(member, Duration::from_millis(100))
    }

    pub fn heartbeat(self) -> Api {
        if self == Self::Kip848 { Api::ConsumerGroupHeartbeat } else { Api::Heartbeat }
    }

    /// What a member needs in order to get partitions and keep them.
    pub fn apis(self) -> &'static [Api] {
        match self {
            Self::Kip848 => &[Api::ConsumerGroupHeartbeat],
            _ => &[Api::JoinGroup, Api::SyncGroup, Api::Heartbeat],
        }
    }
}

/// A group on the cluster `C`. [`on_world`] and [`on_backend`] say how its members join and poll.
pub struct Team<C = on_backend::Connected> {
    cluster: C,
    pub protocol: Protocol,
    pub group: String,
    account: Rc<RefCell<Account>>,
}

#[derive(Default)]
struct Account {
    /// Otherwise a repeat, an error or a lost partition fails the test at once.
    expects_faults: bool,
    read_to: BTreeMap<TopicPartition, i64>,
    repeats: i64,
}

impl<C> Team<C> {
    pub fn enrol(&self, consumer: Consumer) -> Member {
        Member::new(consumer, self.account.clone())
    }

    pub fn repeats(&self) -> i64 {
        self.account.borrow().repeats
    }

    /// How far the members together have read.
    fn offset_reached(&self, partition: &TopicPartition) -> i64 {
        self.account.borrow().read_to.get(partition).copied().unwrap_or(0)
    }
}

impl<C> Deref for Team<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.cluster
    }
}
