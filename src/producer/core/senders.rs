//! What the state knows of the task that sends to each broker.

use std::collections::BTreeMap;

use super::topics::PartitionIndex;

/// An idle sender holds little, so one stays for each broker that has ever led a partition.
#[derive(Default)]
pub struct Senders {
    by_broker: BTreeMap<i32, Sender>,
    unstarted: Vec<i32>,
    requests_in_flight: usize,
}

#[derive(Default)]
struct Sender {
    /// Its next request begins after this partition, so that all get their turn.
    served_last: PartitionIndex,
    /// It will look at its partitions within a linger, so a new batch need not wake it.
    looks_soon: bool,
}

impl Senders {
    pub fn require(&mut self, broker: i32) {
        self.by_broker.entry(broker).or_insert_with(|| {
            self.unstarted.push(broker);
            Sender::default()
        });
    }

    pub fn take_unstarted(&mut self) -> Vec<i32> {
        std::mem::take(&mut self.unstarted)
    }

    pub fn looks_soon(&self, broker: i32) -> bool {
        self.by_broker.get(&broker).is_some_and(|sender| sender.looks_soon)
    }

    pub fn set_looks_soon(&mut self, broker: i32, looks_soon: bool) {
        self.by_broker.entry(broker).or_default().looks_soon = looks_soon;
    }

    pub fn served_last(&self, broker: i32) -> PartitionIndex {
        self.by_broker.get(&broker).map(|sender| sender.served_last).unwrap_or_default()
    }

    pub fn begin_request(&mut self, broker: i32, last: PartitionIndex) {
        self.by_broker.entry(broker).or_default().served_last = last;
        self.requests_in_flight += 1;
    }

    pub fn end_request(&mut self) {
        self.requests_in_flight -= 1;
    }

    pub fn are_idle(&self) -> bool {
        self.requests_in_flight == 0
    }
}
