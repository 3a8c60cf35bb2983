//! The running totals of a client's connections and brokers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{BrokerMetrics, ClientMetrics, ConnectionInfo, ConnectionMetrics, Traffic};

/// A cluster does not list a broker while it is down, so some that it does not list are kept.
const MAX_FORMER_BROKERS: usize = 64;

#[derive(Default)]
pub(super) struct Ledger {
    total: Traffic,
    /// Each with the number of the change that last concerned it.
    brokers: BTreeMap<Peer, (BrokerMetrics, u64)>,
    connections: BTreeMap<u64, ConnectionMetrics>,
    /// The brokers in the latest metadata.
    listed: BTreeMap<Arc<str>, i32>,
    changes: u64,
}

/// Totals belong to a broker's id, or to its address while the id is unknown.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Peer {
    Id(i32),
    Address(Arc<str>),
}

impl Peer {
    fn new(id: Option<i32>, address: &Arc<str>) -> Self {
        id.map_or_else(|| Self::Address(address.clone()), Self::Id)
    }
}

impl Ledger {
    pub fn snapshot(&self) -> ClientMetrics {
        ClientMetrics {
            traffic: self.total.clone(),
            brokers: self.brokers.values().map(|(broker, _)| broker.clone()).collect(),
            connections: self.connections.values().cloned().collect(),
            hook_panics: 0,
        }
    }

    pub fn broker_at(&self, address: &str) -> Option<i32> {
        let former = || self.brokers.values().find(|(it, _)| *it.address == *address)?.0.id;
        self.listed.get(address).copied().or_else(former)
    }

    /// What was counted for an address goes to the broker that turns out to be there.
    pub fn list_brokers(&mut self, listed: BTreeMap<Arc<str>, i32>) {
        self.listed = listed.clone();
        for open in self.connections.values_mut().map(|it| &mut it.connection) {
            open.broker = open.broker.or_else(|| listed.get(&open.address).copied());
        }
        for (address, id) in listed {
            if let Some((nameless, _)) = self.brokers.remove(&Peer::Address(address.clone())) {
                self.broker(Some(id), &address).merge(&nameless.traffic);
            }
            if let Some((broker, _)) = self.brokers.get_mut(&Peer::Id(id)) {
                broker.address = address;
            }
        }
    }

    pub fn open(&mut self, connection: ConnectionInfo) {
        let traffic = Traffic::default();
        self.connections.insert(connection.id, ConnectionMetrics { connection, traffic });
    }

    pub fn close(&mut self, connection: &ConnectionInfo) {
        self.connections.remove(&connection.id);
    }

    /// Changes the figures of a connection if it is open, of its broker and of the client. It gives
    /// the broker's id.
    pub fn count(&mut self, of: &ConnectionInfo, change: impl Fn(&mut Traffic)) -> Option<i32> {
        let id = match self.connections.get_mut(&of.id) {
            Some(open) => {
                change(&mut open.traffic);
                open.connection.broker
            }
            None => of.broker.or_else(|| self.broker_at(&of.address)),
        };
        change(self.broker(id, &of.address));
        change(&mut self.total);
        id
    }

    pub fn count_retry(&mut self, address: Option<&str>) {
        self.total.retries += 1;
        if let Some(address) = address {
            self.broker(self.broker_at(address), &address.into()).retries += 1;
        }
    }

    fn broker(&mut self, id: Option<i32>, address: &Arc<str>) -> &mut Traffic {
        let peer = Peer::new(id, address);
        if self.brokers.len() >= MAX_FORMER_BROKERS && !self.brokers.contains_key(&peer) {
            self.forget_former_brokers();
        }
        let new = || BrokerMetrics { id, address: address.clone(), traffic: Traffic::default() };
        let (broker, last_change) = self.brokers.entry(peer).or_insert_with(|| (new(), 0));
        self.changes += 1;
        *last_change = self.changes;
        &mut broker.traffic
    }

    /// Leaves room for one more.
    fn forget_former_brokers(&mut self) {
        let open = self.connections.values().map(|it| &it.connection);
        let connected = open.map(|it| Peer::new(it.broker, &it.address));
        let current =
            BTreeSet::from_iter(self.listed.values().copied().map(Peer::Id).chain(connected));
        let former = self.brokers.iter().filter(|(peer, _)| !current.contains(peer));
        let by_last_change = BTreeMap::from_iter(former.map(|(peer, (_, at))| (*at, peer.clone())));
        for peer in by_last_change.values().rev().skip(MAX_FORMER_BROKERS - 1) {
            self.brokers.remove(peer);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observe::Purpose;

    fn connect(ledger: &mut Ledger, id: u64, address: &str) -> ConnectionInfo {
        let (client_id, broker, purpose) =
            ("c".into(), ledger.broker_at(address), Purpose::General);
        let connection = ConnectionInfo { client_id, id, broker, address: address.into(), purpose };
        ledger.open(connection.clone());
        ledger.count(&connection, |traffic| traffic.requests += 1);
        connection
    }

    fn requests(ledger: &Ledger) -> Vec<(Option<i32>, String, u64)> {
        let row = |it: BrokerMetrics| (it.id, it.address.to_string(), it.traffic.requests);
        ledger.snapshot().brokers.into_iter().map(row).collect()
    }

    #[test]
    fn totals_follow_a_broker_from_its_bootstrap_address_to_a_new_one() {
        let mut ledger = Ledger::default();
        let first = connect(&mut ledger, 1, "a:1");
        assert_eq!(requests(&ledger), [(None, "a:1".to_owned(), 1)]);
        ledger.list_brokers([("a:1".into(), 7)].into());
        ledger.list_brokers([("b:1".into(), 7), ("a:1".into(), 8)].into());
        ledger.count(&first, |traffic| traffic.requests += 1);
        connect(&mut ledger, 2, "b:1");
        connect(&mut ledger, 3, "a:1");
        assert_eq!(requests(&ledger), [(Some(7), "b:1".into(), 3), (Some(8), "a:1".into(), 1)]);
    }

    #[test]
    fn brokers_that_come_and_go_take_bounded_memory_and_stay_in_the_total() {
        let mut ledger = Ledger::default();
        connect(&mut ledger, 0, "bootstrap:1");
        for id in 1..=1000 {
            let address = format!("broker-{id}:1");
            ledger.list_brokers([(address.as_str().into(), id)].into());
            let connection = connect(&mut ledger, id as u64, &address);
            ledger.close(&connection);
        }
        let metrics = ledger.snapshot();
        assert_eq!((metrics.traffic.requests, metrics.connections.len()), (1001, 1));
        let ids = Vec::from_iter(metrics.brokers.iter().map(|broker| broker.id));
        assert_eq!(ids, Vec::from_iter((937..=1000).map(Some).chain([None])));
    }
}
