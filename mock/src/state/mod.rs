//! All that a cluster knows. Nothing here waits, reads tokio's clock or does I/O.
//!
//! An `Err(i16)` is the Kafka error code to answer with.

pub(crate) mod acls;
pub(crate) mod brokers;
pub(crate) mod configs;
mod coordinators;
mod epochs;
pub(crate) mod faults;
pub(crate) mod features;
pub(crate) mod log;
pub(crate) mod offsets;
pub(crate) mod partition;
pub(crate) mod producers;
pub(crate) mod quotas;
pub(crate) mod replicas;
pub(crate) mod scram;
pub(crate) mod sessions;
pub(crate) mod share;
pub(crate) mod telemetry;
pub(crate) mod tokens;
pub(crate) mod topics;
pub(crate) mod transaction_coordinator;
mod transactions;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;

use acls::Acls;
use brokers::Brokers;
use configs::Configs;
use coordinators::Coordinators;
use features::Features;
use offsets::Offsets;
use quotas::Quotas;
use scram::ScramUsers;
use share::Shares;
use telemetry::Telemetry;
use tokens::Tokens;
use topics::Topics;
use transaction_coordinator::TransactionCoordinator;

use crate::groups::Groups;
use crate::{Api, Versions, codes};

/// An error code, with the message for a response that has a place for one.
#[derive(Debug, Clone)]
pub(crate) struct Refusal {
    pub code: i16,
    pub reason: String,
}

impl From<i16> for Refusal {
    fn from(code: i16) -> Self {
        Self { code, reason: String::new() }
    }
}

pub(crate) fn refuse<T>(code: i16, reason: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { code, reason: reason.into() })
}

#[derive(Debug)]
pub(crate) struct State {
    pub cluster_id: String,
    pub brokers: Brokers,
    pub configs: Configs,
    pub acls: Acls,
    pub quotas: Quotas,
    pub scram_users: ScramUsers,
    pub tokens: Tokens,
    pub topics: Topics,
    pub coordinators: Coordinators,
    pub groups: Groups,
    pub offsets: Offsets,
    pub shares: Shares,
    pub transactions: TransactionCoordinator,
    pub features: Features,
    pub auto_create_topics: bool,
    pub default_partitions: i32,
    /// What a test has left of the versions of some requests.
    pub version_limits: BTreeMap<Api, RangeInclusive<i16>>,
    pub telemetry: Telemetry,
    last_producer_id: i64,
}

impl State {
    pub fn new(brokers: usize, fetch_session_slots: usize, auto_create_topics: bool) -> Self {
        let brokers = Brokers::new(brokers, fetch_session_slots);
        Self {
            cluster_id: new_cluster_id(),
            coordinators: Coordinators::new(brokers.ids()),
            brokers,
            configs: Configs::default(),
            acls: Acls::default(),
            quotas: Quotas::default(),
            scram_users: ScramUsers::default(),
            tokens: Tokens::default(),
            topics: Topics::default(),
            groups: Groups::default(),
            offsets: Offsets::default(),
            shares: Shares::default(),
            transactions: TransactionCoordinator::default(),
            features: Features::new(Versions::default()),
            auto_create_topics,
            default_partitions: 1,
            version_limits: BTreeMap::new(),
            telemetry: Telemetry::default(),
            last_producer_id: 0,
        }
    }

    pub fn new_producer_id(&mut self) -> i64 {
        self.last_producer_id += 1;
        self.last_producer_id
    }

    pub fn create_topic(&mut self, name: &str, partitions: i32) -> Result<(), Refusal> {
        self.topics.create(name, partitions, &self.brokers)
    }

    /// Returns whether there was such a topic.
    pub fn delete_topic(&mut self, name: &str) -> bool {
        self.offsets.remove_topic(name);
        self.transactions.drop_offsets_of(name);
        if let Ok(topic) = self.topics.get(name) {
            self.shares.remove_topic(topic.id);
        }
        self.topics.remove(name)
    }

    pub fn check_coordinator(&self, group: &str, broker: i32) -> Result<(), i16> {
        if self.coordinators.of(group) == broker { Ok(()) } else { Err(codes::NOT_COORDINATOR) }
    }

    /// Leaves only the brokers and the settings. Producer ids start again, as they do in Kafka.
    pub fn replace_cluster(&mut self) {
        self.cluster_id = new_cluster_id();
        self.brokers.ids().for_each(|id| self.brokers.get_mut(id).sessions.clear());
        (self.configs, self.acls, self.quotas, self.scram_users, self.tokens) = Default::default();
        self.topics.clear();
        self.groups.clear();
        (self.offsets, self.shares, self.transactions, self.last_producer_id) = Default::default();
    }

    /// Drops what a broker has only in memory.
    pub fn reload_broker(&mut self, id: i32) {
        self.brokers.get_mut(id).sessions.clear();
        self.forget_shares_of(id);
        self.telemetry.forget_clients_of(id);
        self.topics.partitions_mut().for_each(|it| it.log.producers.load_snapshot(id));
    }

    pub fn stop_broker(&mut self, id: i32) {
        self.brokers.get_mut(id).running = false;
        self.reload_broker(id);
        if let Some(heir) = self.brokers.running_from(id) {
            self.hand_over(|owner| owner == id, heir);
        }
    }

    /// Returns whether the broker was stopped.
    pub fn start_broker(&mut self, id: i32) -> bool {
        let all_stopped = self.brokers.running().next().is_none();
        let was_running = std::mem::replace(&mut self.brokers.get_mut(id).running, true);
        if all_stopped {
            self.hand_over(|_| true, id);
        }
        self.topics.partitions_mut().for_each(|it| it.try_finish_reassignment(&self.brokers));
        !was_running
    }

    fn hand_over(&mut self, gives_up: impl Fn(i32) -> bool, heir: i32) {
        for partition in self.topics.partitions_mut() {
            if partition.leader().is_some_and(&gives_up) {
                partition.elect(partition.assigned_heir(&self.brokers).or(Some(heir)));
            }
        }
        self.coordinators.hand_over(gives_up, heir);
    }
}

/// As long as Kafka's, and unlike that of any cluster in this process or another.
fn new_cluster_id() -> String {
    format!("mock--{:016x}", RandomState::new().hash_one(()))
}
