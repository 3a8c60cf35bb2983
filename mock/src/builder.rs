//! The settings of a cluster.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crate::groups::{ConsumerTimers, millis};
use crate::net::{Network, Transport};
use crate::shared::Shared;
use crate::state::State;
use crate::state::features::{Features, TRANSACTION_VERSION};
use crate::state::topics::MAX_PARTITIONS;
use crate::{Cluster, Versions};

/// Settings for a [`Cluster`], from [`Cluster::builder`].
#[derive(Debug, Clone)]
#[must_use]
pub struct ClusterBuilder {
    id: Option<String>,
    brokers: usize,
    first_port: u16,
    versions: Versions,
    auto_create_topics: bool,
    default_partitions: i32,
    default_replication: Option<usize>,
    fetch_session_slots: usize,
    consumer_timers: ConsumerTimers,
    transaction_version: i16,
}

impl Default for ClusterBuilder {
    fn default() -> Self {
        Self {
            id: None,
            brokers: 1,
            first_port: 0,
            versions: Versions::default(),
            auto_create_topics: true,
            default_partitions: 1,
            default_replication: None,
            fetch_session_slots: 1000,
            consumer_timers: ConsumerTimers::default(),
            transaction_version: 2,
        }
    }
}

impl ClusterBuilder {
    /// The number of brokers; one by default. Panics if it is zero.
    pub fn brokers(mut self, count: usize) -> Self {
        assert!(count > 0, "a cluster needs at least one broker");
        self.brokers = count;
        self
    }

    /// The cluster's id. By default each cluster has a new one, so a client that outlives one
    /// cluster refuses the next at the same address. Give both the same id to have it go on.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// The TCP port of broker 1, with the others following it. The default, 0, takes free ports.
    pub fn port(mut self, first: u16) -> Self {
        self.first_port = first;
        self
    }

    /// Whose protocol versions to serve; by default the latest.
    pub fn versions(mut self, versions: Versions) -> Self {
        self.versions = versions;
        self
    }

    /// Whether a metadata request that allows it creates missing topics. On by default, as in Kafka.
    pub fn auto_create_topics(mut self, enabled: bool) -> Self {
        self.auto_create_topics = enabled;
        self
    }

    /// How many partitions a topic gets if its creator does not say; one by default. Panics unless
    /// it is from 1 to 100,000.
    pub fn default_partitions(mut self, count: i32) -> Self {
        assert!((1..=MAX_PARTITIONS).contains(&count), "a topic has 1 to 100,000 partitions");
        self.default_partitions = count;
        self
    }

    /// The [replication factor](Cluster::set_replication) of a topic whose creator does not say.
    /// By default it is the number of brokers.
    pub fn default_replication(mut self, factor: usize) -> Self {
        self.default_replication = Some(factor);
        self
    }

    /// How many fetch sessions each broker keeps; 1000 by default.
    pub fn fetch_session_slots(mut self, slots: usize) -> Self {
        self.fetch_session_slots = slots;
        self
    }

    /// How often members under KIP-848 and of share groups are told to send a heartbeat; every
    /// 100 ms by default.
    pub fn consumer_heartbeat_interval(mut self, interval: Duration) -> Self {
        self.consumer_timers.heartbeat_interval = interval;
        self
    }

    /// How long a member under KIP-848 or of a share group may stay silent; 45 s by default.
    /// Classic members choose their own timeout, from 10 ms to 30 minutes.
    pub fn consumer_session_timeout(mut self, timeout: Duration) -> Self {
        // The protocol's longest timeout, which unlike `Duration::MAX` fits on the clock.
        self.consumer_timers.session_timeout = timeout.min(millis(i32::MAX));
        self
    }

    /// The level of the feature `transaction.version` that [`Versions::Latest`] advertises: 2, the
    /// default, for KIP-890, or 1 for the protocol before it. Panics on any other.
    pub fn transaction_version(mut self, level: i16) -> Self {
        assert!(matches!(level, 1 | 2), "the transaction version is 1 or 2, not {level}");
        self.transaction_version = level;
        self
    }

    /// Starts the cluster on loopback TCP. Fails if a port cannot be bound. It never waits, so
    /// cancelling it starts nothing.
    pub async fn start(self) -> io::Result<Cluster> {
        self.build(Transport::Tcp)
    }

    /// Starts the cluster on in-memory pipes; see [`Cluster::in_memory`].
    pub fn in_memory(self) -> Cluster {
        self.build(Transport::Memory).expect("pipes need no resources")
    }

    fn build(self, transport: Transport) -> io::Result<Cluster> {
        let mut state = State::new(self.brokers, self.fetch_session_slots, self.auto_create_topics);
        state.cluster_id = self.id.unwrap_or(state.cluster_id);
        state.default_partitions = self.default_partitions;
        state.topics.default_replication = self.default_replication;
        state.groups.consumer_timers = self.consumer_timers;
        state.features = Features::new(self.versions);
        state.features.set(TRANSACTION_VERSION, self.transaction_version);
        let ids = state.brokers.ids();
        let shared = Arc::new(Shared::new(self.versions, state));
        let network = Network::new(shared.clone(), transport);
        // Made first, so that a failure drops it and closes the ports bound so far.
        let cluster = Cluster { shared, network };
        for id in ids {
            let port = match self.first_port {
                0 => 0,
                first => u16::try_from(i32::from(first) + id - 1).map_err(|_| {
                    io::Error::new(io::ErrorKind::InvalidInput, "the ports run past 65535")
                })?,
            };
            cluster.network.listen(id, port)?;
        }
        Ok(cluster)
    }
}
