//! An embedded broker with one topic, and one group to read it.

use std::ops::{Deref, Range};
use std::process::Command;

use gracchus_mock::Cluster;
use tokio::runtime::{Builder, Runtime};

use crate::process::{Ended, Running, eventually, gracchus};

pub const TOPIC: &str = "orders";
pub const GROUP: &str = "export";
/// The bytes that a record takes in the output.
pub const LINE: u64 = 100;

pub const EAGER: &str = "-X heartbeat.interval.ms=50";
pub const COOPERATIVE: &str =
    "-X heartbeat.interval.ms=50 -X partition.assignment.strategy=cooperative-sticky";
pub const KIP_848: &str = "-X group.protocol=consumer";
pub const PROTOCOLS: [&str; 3] = [EAGER, COOPERATIVE, KIP_848];

pub struct Broker {
    cluster: Cluster,
    partitions: u64,
    _runtime: Runtime,
}

impl Broker {
    pub fn start(partitions: u64) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let cluster = runtime.block_on(Cluster::start(1)).unwrap();
        cluster.create_topic(TOPIC, partitions.try_into().unwrap());
        Self { cluster, partitions, _runtime: runtime }
    }

    /// Record `i` has the value `i`, padded with zeros, in partition `i % partitions`.
    pub fn produce(&self, numbers: Range<u64>) {
        let width = LINE as usize - 1;
        for partition in 0..self.partitions {
            let own = numbers.clone().filter(|i| i % self.partitions == partition);
            for batch in Vec::from_iter(own).chunks(500) {
                self.append(TOPIC, partition as i32, batch.iter().map(|i| format!("{i:0width$}")));
            }
        }
    }

    pub fn command(&self, flags: &str) -> Command {
        gracchus(&self.bootstrap(), &format!("consume {TOPIC} --group {GROUP} {flags}"))
    }

    /// A read without a group.
    pub fn reader(&self, flags: &str) -> Command {
        gracchus(&self.bootstrap(), &format!("consume {TOPIC} {flags}"))
    }

    pub fn gracchus(&self, args: &str) -> Command {
        gracchus(&self.bootstrap(), args)
    }

    pub fn read(&self, flags: &str) -> Ended {
        Running::start(self.reader(flags)).wait()
    }

    pub fn consume(&self, flags: &str) -> Running {
        Running::start(self.command(flags))
    }

    pub fn commits(&self) -> Vec<Option<i64>> {
        (0..self.partitions as i32).map(|at| self.committed(GROUP, TOPIC, at)).collect()
    }

    /// Waits until this many members share all partitions, and each has some.
    pub fn await_members(&self, count: usize) {
        eventually("a settled group", || {
            let shares = Vec::from_iter(self.members(GROUP).iter().map(|m| m.assignment().len()));
            let is_complete = shares.iter().sum::<usize>() == self.partitions as usize;
            (is_complete && shares.len() == count && !shares.contains(&0)).then_some(())
        });
    }
}

impl Deref for Broker {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}
