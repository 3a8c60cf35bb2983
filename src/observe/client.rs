//! The snapshot of a client's connections.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Api, ConnectionInfo, Histogram};

/// A client's connections and requests at one moment. Totals count from its creation.
///
/// ```no_run
/// # fn example(client: gracchus::Client) {
/// for broker in client.metrics().brokers() {
///     let traffic = broker.traffic();
///     let p99 = traffic.latency().quantile(0.99);
///     println!("{}: {} errors, p99 {p99:?}", broker.address(), traffic.errors());
/// }
/// # }
/// ```
#[derive(Debug, Clone, Default)]
pub struct ClientMetrics {
    pub(super) traffic: Traffic,
    pub(super) brokers: Vec<BrokerMetrics>,
    pub(super) connections: Vec<ConnectionMetrics>,
    pub(super) hook_panics: u64,
}

impl ClientMetrics {
    /// The totals of all connections that the client has had.
    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    /// The brokers that the client has tried to reach, in the order of their ids. Of those that have no
    /// connection and that the cluster no longer lists, the 64 that were used last are kept.
    pub fn brokers(&self) -> &[BrokerMetrics] {
        &self.brokers
    }

    /// The connections that are open, oldest first.
    pub fn connections(&self) -> &[ConnectionMetrics] {
        &self.connections
    }

    /// How often a [hook](super::Hooks) has panicked.
    pub fn hook_panics(&self) -> u64 {
        self.hook_panics
    }
}

/// The totals of all connections that a client has had to one broker.
#[derive(Debug, Clone)]
pub struct BrokerMetrics {
    pub(super) id: Option<i32>,
    pub(super) address: Arc<str>,
    pub(super) traffic: Traffic,
}

impl BrokerMetrics {
    /// Its id, or `None` for a bootstrap address that no broker advertises.
    pub fn id(&self) -> Option<i32> {
        self.id
    }

    /// Its latest address, as `host:port`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The totals, which go on when it restarts or moves to another address.
    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }
}

/// One open connection.
#[derive(Debug, Clone)]
pub struct ConnectionMetrics {
    pub(super) connection: ConnectionInfo,
    pub(super) traffic: Traffic,
}

impl ConnectionMetrics {
    /// Where it leads, and what it is for.
    pub fn connection(&self) -> &ConnectionInfo {
        &self.connection
    }

    /// What has passed over it.
    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }
}

/// What has passed over one connection, to one broker, or to all of them.
///
/// Bytes are those of Kafka's protocol, without what TLS adds. The ApiVersions and SASL requests that
/// set a connection up are not counted.
#[derive(Debug, Clone, Default)]
pub struct Traffic {
    pub(super) requests: u64,
    pub(super) responses: u64,
    pub(super) bytes_sent: u64,
    pub(super) bytes_received: u64,
    pub(super) in_flight: u64,
    pub(super) errors: u64,
    pub(super) retries: u64,
    pub(super) connections_opened: u64,
    pub(super) connections_closed: u64,
    pub(super) connections_failed: u64,
    pub(super) latency_by_api: BTreeMap<Api, Histogram>,
    pub(super) throttle_time: Histogram,
}

impl Traffic {
    /// Requests sent.
    pub fn requests(&self) -> u64 {
        self.requests
    }

    /// Responses received. A write with [`Acks::None`](crate::Acks::None) gets none.
    pub fn responses(&self) -> u64 {
        self.responses
    }

    /// The size of those requests.
    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent
    }

    /// The size of those responses.
    pub fn bytes_received(&self) -> u64 {
        self.bytes_received
    }

    /// Requests that have been sent and have not ended.
    pub fn in_flight(&self) -> u64 {
        self.in_flight
    }

    /// Requests that timed out, lost their connection or got a response that could not be read. A
    /// response that holds one of Kafka's error codes does not count here.
    pub fn errors(&self) -> u64 {
        self.errors
    }

    /// How often the client has tried something again after a failure or an error code. Only brokers
    /// and the client count these, since a retry may take another connection.
    pub fn retries(&self) -> u64 {
        self.retries
    }

    /// Connections that were opened, and authenticated if they use SASL.
    pub fn connections_opened(&self) -> u64 {
        self.connections_opened
    }

    /// How many of those have ended, for whatever reason.
    pub fn connections_closed(&self) -> u64 {
        self.connections_closed
    }

    /// Attempts to open a connection that failed.
    pub fn connections_failed(&self) -> u64 {
        self.connections_failed
    }

    /// The time from sending a request until its whole response had come, for each kind of request.
    pub fn latency_by_api(&self) -> &BTreeMap<Api, Histogram> {
        &self.latency_by_api
    }

    /// The pauses that brokers have asked for because a quota was exceeded. Responses that ask for none
    /// are not counted.
    pub fn throttle_time(&self) -> &Histogram {
        &self.throttle_time
    }

    /// The latency of all requests but the [long polls](Api::is_long_poll).
    pub fn latency(&self) -> Histogram {
        let mut all = Histogram::default();
        let prompt = self.latency_by_api.iter().filter(|(api, _)| !api.is_long_poll());
        prompt.for_each(|(_, latency)| all.merge(latency));
        all
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.requests += other.requests;
        self.responses += other.responses;
        self.bytes_sent += other.bytes_sent;
        self.bytes_received += other.bytes_received;
        self.in_flight += other.in_flight;
        self.errors += other.errors;
        self.retries += other.retries;
        self.connections_opened += other.connections_opened;
        self.connections_closed += other.connections_closed;
        self.connections_failed += other.connections_failed;
        for (api, latency) in &other.latency_by_api {
            self.latency_by_api.entry(*api).or_default().merge(latency);
        }
        self.throttle_time.merge(&other.throttle_time);
    }
}
