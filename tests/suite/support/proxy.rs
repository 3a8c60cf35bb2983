//! Sits between a client and its brokers, to watch and disturb what passes.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use gracchus::Client;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::net::TcpStream;
use tokio::sync::{Notify, watch};

use super::RealKafka;

const PRODUCE_API_KEY: [u8; 2] = 0_i16.to_be_bytes();
const FETCH_API_KEY: [u8; 2] = 1_i16.to_be_bytes();

#[derive(Debug, Default)]
pub struct Proxy {
    fetch_requests: Mutex<Vec<Vec<u8>>>,
    response_bytes_by_port: Mutex<BTreeMap<u16, usize>>,
    pattern_to_corrupt: Mutex<Option<Vec<u8>>>,
    port_ignoring_fetches: Mutex<Option<u16>>,
    versions_by_api_key: Mutex<BTreeMap<i16, i16>>,
    request_sizes_by_api_key: Mutex<BTreeMap<i16, Vec<usize>>>,
    withholds_produce_replies: AtomicBool,
    diversion: Mutex<Option<String>>,
    produce_replies_per_loss: Mutex<Option<u32>>,
    lost_replies: AtomicUsize,
    is_cut: watch::Sender<bool>,
}

impl Proxy {
    pub async fn connect(kafka: &RealKafka) -> (Arc<Self>, Client) {
        let proxy = Arc::new(Self::default());
        let relay = proxy.clone();
        let builder =
            kafka.client_builder().connector(move |host, port| relay.clone().open(host, port));
        (proxy, builder.connect().await.unwrap())
    }

    /// Flips the first byte of `pattern` wherever a response holds it.
    pub fn corrupt(&self, pattern: &[u8]) {
        *self.pattern_to_corrupt.lock().unwrap() = Some(pattern.into());
    }

    /// Makes a broker seem to hang, for fetches only.
    pub fn swallow_fetches_to(&self, port: u16) {
        *self.port_ignoring_fetches.lock().unwrap() = Some(port);
    }

    /// At random, closes a connection that has carried a write instead of passing on a reply.
    pub fn lose_one_produce_reply_in(&self, replies: u32) {
        *self.produce_replies_per_loss.lock().unwrap() = Some(replies);
    }

    /// Until the next `mend`, connections that have carried a write stay open and get no reply.
    pub fn withhold_produce_replies(&self) {
        self.withholds_produce_replies.store(true, Relaxed);
    }

    /// Has every new connection lead to this address.
    pub fn divert_to(&self, address: &str) {
        *self.diversion.lock().unwrap() = Some(address.into());
    }

    /// The sizes of the requests of a kind since the last call.
    pub fn take_request_sizes(&self, api_key: i16) -> Vec<usize> {
        self.request_sizes_by_api_key.lock().unwrap().remove(&api_key).unwrap_or_default()
    }

    pub fn lost_replies(&self) -> usize {
        self.lost_replies.load(Relaxed)
    }

    /// The version of the latest request of a kind.
    pub fn version_used(&self, api_key: i16) -> Option<i16> {
        self.versions_by_api_key.lock().unwrap().get(&api_key).copied()
    }

    /// Closes all connections and refuses new ones.
    pub fn cut(&self) {
        self.is_cut.send_replace(true);
    }

    pub fn mend(&self) {
        self.withholds_produce_replies.store(false, Relaxed);
        self.is_cut.send_replace(false);
    }

    pub fn fetch_requests(&self) -> Vec<Vec<u8>> {
        self.fetch_requests.lock().unwrap().clone()
    }

    pub fn bytes_from(&self, port: u16) -> usize {
        self.response_bytes_by_port.lock().unwrap().get(&port).copied().unwrap_or(0)
    }

    async fn open(self: Arc<Self>, host: String, port: u16) -> io::Result<DuplexStream> {
        let mut is_cut = self.is_cut.subscribe();
        if *is_cut.borrow() {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        let diversion = self.diversion.lock().unwrap().clone();
        let mut broker = TcpStream::connect(diversion.unwrap_or(format!("{host}:{port}"))).await?;
        broker.set_nodelay(true)?;
        let (client_end, proxy_end) = tokio::io::duplex(64 * 1024);
        tokio::spawn(async move {
            let (from_client, to_client) = tokio::io::split(proxy_end);
            let (from_broker, to_broker) = broker.split();
            let (has_produced, hang_up) = (AtomicBool::new(false), Notify::new());
            let on_request = |frame: Vec<u8>| {
                has_produced.fetch_or(frame.starts_with(&PRODUCE_API_KEY), Relaxed);
                self.on_request(port, frame)
            };
            let is_lost = AtomicBool::new(false);
            let on_response = |frame| {
                if has_produced.load(Relaxed) && self.withholds_produce_replies.load(Relaxed) {
                    return None;
                }
                if is_lost.load(Relaxed) || has_produced.load(Relaxed) && self.loses_reply() {
                    is_lost.store(true, Relaxed);
                    hang_up.notify_one();
                    return None;
                }
                self.on_response(port, frame)
            };
            tokio::select! {
                _ = relay(from_client, to_broker, on_request) => {}
                _ = relay(from_broker, to_client, on_response) => {}
                () = hang_up.notified() => {}
                _ = is_cut.wait_for(|&is_cut| is_cut) => {}
            }
        });
        Ok(client_end)
    }

    fn loses_reply(&self) -> bool {
        let one_in = *self.produce_replies_per_loss.lock().unwrap();
        let loses = one_in.is_some_and(|replies| fastrand::u32(..replies) == 0);
        self.lost_replies.fetch_add(loses.into(), Relaxed);
        loses
    }

    fn on_request(&self, port: u16, frame: Vec<u8>) -> Option<Vec<u8>> {
        let [api_key, version] = [0, 2].map(|at| i16::from_be_bytes([frame[at], frame[at + 1]]));
        self.versions_by_api_key.lock().unwrap().insert(api_key, version);
        self.request_sizes_by_api_key.lock().unwrap().entry(api_key).or_default().push(frame.len());
        if frame.starts_with(&FETCH_API_KEY) {
            if *self.port_ignoring_fetches.lock().unwrap() == Some(port) {
                return None;
            }
            self.fetch_requests.lock().unwrap().push(frame.clone());
        }
        Some(frame)
    }

    fn on_response(&self, port: u16, mut frame: Vec<u8>) -> Option<Vec<u8>> {
        *self.response_bytes_by_port.lock().unwrap().entry(port).or_default() += frame.len();
        if let Some(pattern) = self.pattern_to_corrupt.lock().unwrap().as_deref() {
            while let Some(start) = frame.windows(pattern.len()).position(|bytes| bytes == pattern)
            {
                frame[start] ^= 1;
            }
        }
        Some(frame)
    }
}

async fn relay(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    filter: impl Fn(Vec<u8>) -> Option<Vec<u8>>,
) -> io::Result<()> {
    loop {
        let length = from.read_u32().await?;
        let mut frame = vec![0; length as usize];
        from.read_exact(&mut frame).await?;
        if let Some(frame) = filter(frame) {
            to.write_all(&[&length.to_be_bytes()[..], &frame].concat()).await?;
        }
    }
}
