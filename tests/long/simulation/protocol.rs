//! The ways in which a group shares out its partitions.

use gracchus::assignor::{CooperativeSticky, Range, RoundRobin, Sticky};
use gracchus::{ConsumerBuilder, GroupProtocol, TopicPartition};
use gracchus_mock::codes::*;
use gracchus_mock::{Api, Versions};

use crate::world::{SeededWorld, millis};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Protocol {
    Range,
    RoundRobin,
    Sticky,
    Cooperative,
    Kip848,
}

impl Protocol {
    pub fn choose(world: &mut SeededWorld) -> Self {
        use Protocol::*;
        match world.pick(&[Range, RoundRobin, Sticky, Cooperative, Cooperative, Kip848, Kip848]) {
            Kip848 if world.versions != Versions::Latest => Cooperative,
            protocol => protocol,
        }
    }

    pub fn configure(self, builder: ConsumerBuilder) -> ConsumerBuilder {
        let classic = builder.clone().session_timeout(millis(6000)).heartbeat_interval(millis(500));
        match self {
            Self::Range => classic.assignor(Range),
            Self::RoundRobin => classic.assignor(RoundRobin),
            Self::Sticky => classic.assignor(Sticky),
            Self::Cooperative => classic.assignor(CooperativeSticky),
            Self::Kip848 => builder.group_protocol(GroupProtocol::Consumer),
        }
    }

    /// What its requests may be refused with.
    pub fn errors(self) -> &'static [(Api, i16)] {
        match self {
            Self::Kip848 => &[
                (Api::ConsumerGroupHeartbeat, FENCED_MEMBER_EPOCH),
                (Api::ConsumerGroupHeartbeat, UNKNOWN_MEMBER_ID),
                (Api::ConsumerGroupHeartbeat, NOT_COORDINATOR),
                (Api::ConsumerGroupHeartbeat, COORDINATOR_LOAD_IN_PROGRESS),
                (Api::OffsetCommit, STALE_MEMBER_EPOCH),
            ],
            _ => &[
                (Api::JoinGroup, COORDINATOR_LOAD_IN_PROGRESS),
                (Api::JoinGroup, NOT_COORDINATOR),
                (Api::SyncGroup, REBALANCE_IN_PROGRESS),
                (Api::SyncGroup, ILLEGAL_GENERATION),
                (Api::Heartbeat, REBALANCE_IN_PROGRESS),
                (Api::Heartbeat, UNKNOWN_MEMBER_ID),
                (Api::Heartbeat, COORDINATOR_NOT_AVAILABLE),
                (Api::LeaveGroup, NOT_COORDINATOR),
                (Api::OffsetCommit, ILLEGAL_GENERATION),
            ],
        }
    }

    /// KIP-848 assigns by topic id, so it gives out the partitions of a recreated topic without
    /// waiting for those of the old one to be released.
    pub fn may_share(self, world: &SeededWorld, partition: &TopicPartition) -> bool {
        self == Self::Kip848 && world.was_deleted(partition.topic())
    }
}
