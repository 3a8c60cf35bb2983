//! Measuring one connection and its requests.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::{
    Api, ConnectionClosed, ConnectionFailed, ConnectionInfo, ConnectionOpened, Hooks, Observer,
    Purpose, RequestEnded, Throttled, Traffic,
};
use crate::runtime::now;
use crate::{Error, ErrorKind};

/// One connection, from the attempt to open it.
pub(crate) struct Meter {
    observer: Arc<Observer>,
    connection: ConnectionInfo,
    began: Instant,
    failure: OnceLock<Error>,
}

/// The connection counts as open until this is dropped.
pub(crate) struct OpenMeter {
    meter: Arc<Meter>,
    since: Instant,
}

/// A request that has been sent. It ends when this is dropped, so even one that its caller has
/// given up on is counted.
pub(crate) struct Exchange {
    meter: Arc<Meter>,
    api: Api,
    version: i16,
    bytes_sent: usize,
    sent: Instant,
    /// The latency, and the size of the response, which is 0 if none was asked for.
    answer: Option<(Duration, usize)>,
    pub throttle_time: Duration,
    /// Why the response is of no use.
    pub error: Option<Error>,
}

impl Meter {
    pub(crate) fn new(observer: &Arc<Observer>, address: impl ToString, purpose: Purpose) -> Self {
        let connection = observer.name_connection(address.to_string().into(), purpose);
        Self { observer: observer.clone(), connection, began: now(), failure: OnceLock::new() }
    }

    pub(crate) fn opened(mut self) -> OpenMeter {
        {
            let mut ledger = self.observer.ledger();
            self.connection.broker = ledger.broker_at(&self.connection.address);
            ledger.open(self.connection.clone());
        }
        let (broker, since) = (self.count(|traffic| traffic.connections_opened += 1), now());
        self.observer.tell(Hooks::on_connection_opened, || ConnectionOpened {
            connection: self.connection_to(broker),
            latency: since - self.began,
        });
        OpenMeter { meter: Arc::new(self), since }
    }

    pub(crate) fn failed_to_open(&self, error: &Error) {
        let broker = self.count(|traffic| traffic.connections_failed += 1);
        self.observer.tell(Hooks::on_connection_failed, || ConnectionFailed {
            connection: self.connection_to(broker),
            latency: now() - self.began,
            error: error.clone(),
        });
    }

    /// Gives the reason for the connection's end, and for that of the requests in flight.
    pub(crate) fn broke(&self, error: &Error) {
        self.failure.get_or_init(|| error.clone());
    }

    pub(crate) fn throttled(&self, api: Api, throttle_time: Duration) {
        let broker = self.count(|traffic| traffic.throttle_time.record(throttle_time));
        self.observer.tell(Hooks::on_throttled, || Throttled {
            connection: self.connection_to(broker),
            api,
            throttle_time,
        });
    }

    pub(crate) fn sending(self: &Arc<Self>, api: Api, version: i16, bytes_sent: usize) -> Exchange {
        self.count(|traffic| {
            traffic.requests += 1;
            traffic.in_flight += 1;
            traffic.bytes_sent += bytes_sent as u64;
        });
        let (meter, sent, throttle_time) = (self.clone(), now(), Duration::ZERO);
        Exchange { meter, api, version, bytes_sent, sent, answer: None, throttle_time, error: None }
    }

    fn count(&self, change: impl Fn(&mut Traffic)) -> Option<i32> {
        self.observer.ledger().count(&self.connection, change)
    }

    fn connection_to(&self, broker: Option<i32>) -> ConnectionInfo {
        ConnectionInfo { broker, ..self.connection.clone() }
    }
}

impl Deref for OpenMeter {
    type Target = Arc<Meter>;

    fn deref(&self) -> &Arc<Meter> {
        &self.meter
    }
}

impl Drop for OpenMeter {
    fn drop(&mut self) {
        let broker = {
            let mut ledger = self.observer.ledger();
            let broker = ledger.count(&self.connection, |traffic| traffic.connections_closed += 1);
            ledger.close(&self.connection);
            broker
        };
        self.observer.tell(Hooks::on_connection_closed, || ConnectionClosed {
            connection: self.connection_to(broker),
            age: now() - self.since,
            error: self.failure.get().cloned(),
        });
    }
}

impl Exchange {
    pub(crate) fn answered(&mut self, bytes_received: usize) {
        self.answer = Some((now() - self.sent, bytes_received));
    }

    pub(crate) fn latency(&self) -> Duration {
        self.answer.map_or_else(|| now() - self.sent, |(latency, _)| latency)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let (meter, latency, is_unanswered) = (&self.meter, self.latency(), self.answer.is_none());
        let bytes_received = self.answer.map_or(0, |(_, bytes)| bytes);
        let error = self.error.as_ref().or(meter.failure.get().filter(|_| is_unanswered));
        let broker = meter.count(|traffic| {
            // Its broker may have been forgotten since the connection closed.
            traffic.in_flight = traffic.in_flight.saturating_sub(1);
            traffic.errors += u64::from(error.is_some());
            if bytes_received > 0 {
                traffic.responses += 1;
                traffic.bytes_received += bytes_received as u64;
                traffic.latency_by_api.entry(self.api).or_default().record(latency);
            }
        });
        let closed = || Error::new(ErrorKind::Closed, "the client has closed the connection");
        meter.observer.tell(Hooks::on_request_ended, || RequestEnded {
            connection: meter.connection_to(broker),
            api: self.api,
            version: self.version,
            latency,
            bytes_sent: self.bytes_sent,
            bytes_received,
            throttle_time: self.throttle_time,
            error: error.cloned().or_else(|| is_unanswered.then(closed)),
        });
    }
}
