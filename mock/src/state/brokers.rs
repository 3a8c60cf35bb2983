//! The brokers, and which of them are running.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::sessions::Sessions;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[derive(Debug)]
pub(crate) struct Broker {
    pub id: i32,
    pub rack: String,
    pub address: Address,
    pub running: bool,
    /// No client can reach it, though it may be running.
    pub is_isolated: bool,
    pub round_trip_time: Duration,
    pub sessions: Sessions,
}

#[derive(Debug)]
pub(crate) struct Brokers(Vec<Broker>);

impl Brokers {
    pub fn new(count: usize, fetch_session_slots: usize) -> Self {
        let broker = |id| Broker {
            id,
            rack: format!("rack-{id}"),
            address: Address::default(),
            running: true,
            is_isolated: false,
            round_trip_time: Duration::ZERO,
            sessions: Sessions::new(id, fetch_session_slots),
        };
        Self((1..).take(count).map(broker).collect())
    }

    pub fn count(&self) -> i32 {
        self.0.len() as i32
    }

    pub fn ids(&self) -> RangeInclusive<i32> {
        1..=self.count()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Broker> {
        self.0.iter()
    }

    pub fn running(&self) -> impl Iterator<Item = &Broker> {
        self.iter().filter(|broker| broker.running)
    }

    /// Those that metadata lists. The first is the controller.
    pub fn reachable(&self) -> impl Iterator<Item = &Broker> {
        self.running().filter(|broker| !broker.is_isolated)
    }

    /// All ids, starting at `first` and wrapping around.
    pub fn ids_from(&self, first: i32) -> impl Iterator<Item = i32> + use<> {
        (first..=self.count()).chain(1..first)
    }

    pub fn running_from(&self, first: i32) -> Option<i32> {
        self.ids_from(first).find(|&id| self.get(id).running)
    }

    pub fn get(&self, id: i32) -> &Broker {
        &self.0[self.index(id)]
    }

    pub fn get_mut(&mut self, id: i32) -> &mut Broker {
        let index = self.index(id);
        &mut self.0[index]
    }

    fn index(&self, id: i32) -> usize {
        assert!(self.ids().contains(&id), "no broker {id}: the ids are 1 to {}", self.count());
        id as usize - 1
    }
}
