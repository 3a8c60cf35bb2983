//! The figures of brokers.

use std::collections::HashMap;
use std::time::Instant;

use gracchus::observe::{ClientMetrics, Traffic};
use serde::{Deserialize, Serialize};

use super::Window;
use crate::client::Core;
use crate::metadata::broker_name;
use crate::types::RDKafkaType;

/// The requests that are listed even if none has been made.
const COMMON_REQUESTS: &str = "ApiVersion FindCoordinator ListOffsets Metadata SaslAuthenticate \
                               SaslHandshake";
const CONSUMER_REQUESTS: &str = "Fetch Heartbeat JoinGroup LeaveGroup OffsetCommit OffsetFetch \
                                 SyncGroup";
const PRODUCER_REQUESTS: &str = "AddOffsetsToTxn AddPartitionsToTxn EndTxn InitProducerId Produce \
                                 TxnOffsetCommit";

/// A broker, and all of the client's connections to it. Ages and idle times are only as exact as
/// the interval between reports.
#[derive(Serialize, Deserialize, Debug, Default, Clone)]
pub struct Broker {
    /// Its address and its id, such as `localhost:9092/1`.
    pub name: String,
    /// Its id, or -1 for a bootstrap address that no broker advertises.
    pub nodeid: i32,
    /// Its `host:port`.
    pub nodename: String,
    /// `configured` for such an address, and otherwise `learned`.
    pub source: String,
    /// `UP` while a connection is open, `DOWN` after a failure, and otherwise `INIT`.
    pub state: String,
    /// For how many microseconds that has been so.
    pub stateage: i64,
    /// Requests that wait to be sent. It is always 0.
    pub outbuf_cnt: i64,
    /// The records in them. It is always 0.
    pub outbuf_msg_cnt: i64,
    /// Requests that wait for their response.
    pub waitresp_cnt: i64,
    /// The records in them. It is always 0.
    pub waitresp_msg_cnt: i64,
    /// Requests sent.
    pub tx: u64,
    /// Their size in bytes.
    pub txbytes: u64,
    /// Requests that timed out, lost their connection or got a response that could not be read.
    pub txerrs: u64,
    /// How often something was tried again.
    pub txretries: u64,
    /// The microseconds since a request was sent, or -1.
    pub txidle: i64,
    /// Requests that timed out. It is always 0, since `txerrs` counts them.
    pub req_timeouts: u64,
    /// Responses received.
    pub rx: u64,
    /// Their size in bytes.
    pub rxbytes: u64,
    /// Failures to receive. It is always 0, since `txerrs` counts them.
    pub rxerrs: u64,
    /// Responses to no known request. It is always 0.
    pub rxcorriderrs: u64,
    /// Batches that came in part. It is always 0.
    pub rxpartial: u64,
    /// The microseconds since a response was received, or -1.
    pub rxidle: i64,
    /// How many requests of each kind were answered, not counting those that open a connection.
    pub req: HashMap<String, i64>,
    /// How often a buffer for decompression grew. It is always 0.
    pub zbuf_grow: u64,
    /// How often another buffer grew. It is always 0.
    pub buf_grow: u64,
    /// How often the broker's thread woke. It is always 0.
    pub wakeups: Option<u64>,
    /// Attempts to connect.
    pub connects: Option<i64>,
    /// Connections that have ended.
    pub disconnects: Option<i64>,
    /// How long records were queued. It is always empty.
    pub int_latency: Option<Window>,
    /// How long requests were queued. It is always empty.
    pub outbuf_latency: Option<Window>,
    /// How many microseconds requests took, apart from those that a broker holds, such as fetches.
    pub rtt: Option<Window>,
    /// The pauses in milliseconds that it asked for.
    pub throttle: Option<Window>,
    /// The partitions that are read from it or written to it, by `topic-number`.
    pub toppars: HashMap<String, TopicPartition>,
}

/// A partition that a broker serves.
#[derive(Serialize, Deserialize, Debug, Default, Clone)]
pub struct TopicPartition {
    /// The topic's name.
    pub topic: String,
    /// The partition's number.
    pub partition: i32,
}

/// What each broker had at the last report, by name.
#[derive(Default)]
pub(super) struct History(HashMap<String, Past>);

struct Past {
    traffic: Traffic,
    state: &'static str,
    state_since: Instant,
    last_sent: Option<Instant>,
    last_received: Option<Instant>,
}

impl History {
    /// Describes the brokers that the cluster lists, and those that the client has tried to reach.
    pub fn advance(&mut self, core: &Core, metrics: &ClientMetrics) -> HashMap<String, Broker> {
        let (cluster, untried) = (core.native.admin().last_known_cluster(), Traffic::default());
        let listed = cluster.iter().flat_map(|cluster| cluster.brokers());
        let listed =
            listed.filter(|it| metrics.brokers().iter().all(|tried| tried.id() != Some(it.id())));
        let listed =
            listed.map(|it| (Some(it.id()), format!("{}:{}", it.host(), it.port()), &untried));
        let tried =
            metrics.brokers().iter().map(|it| (it.id(), it.address().to_owned(), it.traffic()));

        let (mut earlier, now) = (std::mem::take(&mut self.0), Instant::now());
        let describe = |(id, nodename, traffic): (Option<i32>, String, &Traffic)| {
            let name = broker_name(core, &nodename, id);
            let mut past = earlier.remove(&name).unwrap_or_else(|| Past::new(now));
            let broker = Broker {
                name: name.clone(),
                nodeid: id.unwrap_or(-1),
                nodename,
                source: if id.is_some() { "learned" } else { "configured" }.to_owned(),
                req: requests(core, traffic),
                ..past.advance(traffic, now)
            };
            self.0.insert(name.clone(), past);
            (name, broker)
        };
        tried.chain(listed).map(describe).collect()
    }
}

impl Past {
    fn new(now: Instant) -> Self {
        let traffic = Traffic::default();
        Self { traffic, state: "INIT", state_since: now, last_sent: None, last_received: None }
    }

    fn advance(&mut self, traffic: &Traffic, now: Instant) -> Broker {
        let before = std::mem::replace(&mut self.traffic, traffic.clone());
        let failures = |traffic: &Traffic| traffic.connections_failed() + traffic.errors();
        let state = match self.state {
            _ if traffic.connections_opened() > traffic.connections_closed() => "UP",
            _ if failures(traffic) > failures(&before) => "DOWN",
            "UP" => "INIT",
            unchanged => unchanged,
        };
        if std::mem::replace(&mut self.state, state) != state {
            self.state_since = now;
        }
        if traffic.requests() > before.requests() {
            self.last_sent = Some(now);
        }
        if traffic.responses() > before.responses() {
            self.last_received = Some(now);
        }
        let age = |since: Instant| (now - since).as_micros() as i64;
        let idle = |since: Option<Instant>| since.filter(|_| state == "UP").map_or(-1, age);
        let latency = traffic.latency().since(&before.latency());
        let throttle = traffic.throttle_time().since(before.throttle_time());
        Broker {
            state: state.to_owned(),
            stateage: age(self.state_since),
            waitresp_cnt: traffic.in_flight() as i64,
            tx: traffic.requests(),
            txbytes: traffic.bytes_sent(),
            txerrs: traffic.errors(),
            txretries: traffic.retries(),
            txidle: idle(self.last_sent),
            rx: traffic.responses(),
            rxbytes: traffic.bytes_received(),
            rxidle: idle(self.last_received),
            wakeups: Some(0),
            connects: Some((traffic.connections_opened() + traffic.connections_failed()) as i64),
            disconnects: Some(traffic.connections_closed() as i64),
            int_latency: Some(Window::default()),
            outbuf_latency: Some(Window::default()),
            rtt: Some(Window::of(&latency, |time| time.as_micros())),
            throttle: Some(Window::of(&throttle, |time| time.as_millis())),
            ..Broker::default()
        }
    }
}

fn requests(core: &Core, traffic: &Traffic) -> HashMap<String, i64> {
    let is_consumer = core.kind == RDKafkaType::RD_KAFKA_CONSUMER;
    let own = if is_consumer { CONSUMER_REQUESTS } else { PRODUCER_REQUESTS };
    let listed = COMMON_REQUESTS.split(' ').chain(own.split(' ')).map(|name| (name.to_owned(), 0));
    let answered = traffic.latency_by_api().iter();
    listed.chain(answered.map(|(api, times)| (api.to_string(), times.count() as i64))).collect()
}
