//! A log and its leadership.

use std::cmp::Ordering;
use std::ops::Range;

use super::brokers::Brokers;
use super::log::Log;
use super::replicas::Assignment;
use crate::batch::Batch;
use crate::codes;

/// The epoch of a client that does not know one.
pub(crate) const NO_EPOCH: i32 = -1;

#[derive(Debug)]
pub(crate) struct Partition {
    pub log: Log,
    /// The broker to which the leader sends every consumer.
    pub follower: Option<i32>,
    /// Where that broker's copy of the log starts and ends, if not where the leader's does.
    pub follower_bounds: (Option<i64>, Option<i64>),
    /// The replicas, if a request chose them. Otherwise they follow from the topic's factor.
    pub assignment: Option<Assignment>,
    leader: Option<i32>,
    epoch: i32,
}

impl Partition {
    pub fn new(leader: i32) -> Self {
        let mut log = Log::default();
        log.epochs.begin(0, 0);
        Self {
            log,
            follower: None,
            follower_bounds: (None, None),
            assignment: None,
            leader: Some(leader),
            epoch: 0,
        }
    }

    pub fn leader(&self) -> Option<i32> {
        self.leader
    }

    pub fn running_leader(&self, brokers: &Brokers) -> Option<i32> {
        self.leader.filter(|&id| brokers.get(id).running)
    }

    /// The start and the end of the log, as `broker` has it.
    pub fn bounds_at(&self, broker: i32) -> (i64, i64) {
        let follows = self.follower == Some(broker) && self.leader != Some(broker);
        let (start, end) = if follows { self.follower_bounds } else { (None, None) };
        (start.unwrap_or(self.log.start()), end.unwrap_or(self.log.end()))
    }

    pub fn epoch(&self) -> i32 {
        self.epoch
    }

    pub fn elect(&mut self, leader: Option<i32>) {
        self.leader = leader;
        self.epoch += 1;
        self.log.epochs.begin(self.epoch, self.log.end());
    }

    pub fn append(&mut self, batches: impl IntoIterator<Item = Batch>) -> Range<i64> {
        let first = self.log.end();
        for batch in batches {
            self.log.append(batch, self.epoch);
        }
        first..self.log.end()
    }

    pub fn truncate(&mut self, end: i64) {
        self.log.truncate(end);
        self.elect(self.leader);
    }

    pub fn check_epoch(&self, claimed: i32) -> Result<(), i16> {
        match claimed.cmp(&self.epoch) {
            Ordering::Less if claimed != NO_EPOCH => Err(codes::FENCED_LEADER_EPOCH),
            Ordering::Greater => Err(codes::UNKNOWN_LEADER_EPOCH),
            _ => Ok(()),
        }
    }

    /// As in Kafka, a wrong epoch is reported before a wrong broker.
    pub fn check_leader(&self, broker: i32, claimed_epoch: i32) -> Result<(), i16> {
        self.check_epoch(claimed_epoch)?;
        if self.leader == Some(broker) { Ok(()) } else { Err(codes::NOT_LEADER_OR_FOLLOWER) }
    }
}
