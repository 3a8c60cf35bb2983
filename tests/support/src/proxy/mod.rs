//! Sits between clients and real brokers, to watch and disturb what passes.

mod frames;
mod harm;

use std::io;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use gracchus::Client;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::Instant;

pub use self::frames::Frames;
use self::frames::{Passage, is_produce};
pub use self::harm::{Harm, Rule};
use self::harm::{Link, Rules};
use crate::kafka::RealKafka;
use crate::wire::{read_frame, with_size};

const HOST: &str = "127.0.0.1";
/// A silence can begin in the middle of a frame that is larger.
const CHUNK_BYTES: usize = 16 * 1024;

/// It harms whole connections by [`Rule`]s, and single frames through [`Frames`].
#[derive(Debug, Default)]
pub struct Proxy {
    rules: Rules,
    frames: Frames,
    diversion: Mutex<Option<String>>,
}

impl Proxy {
    /// Gives a client in this process, all of whose connections pass through the proxy.
    pub async fn connect(kafka: &RealKafka) -> (Arc<Self>, Client) {
        let proxy = Arc::new(Self { frames: Frames::recording(), ..Self::default() });
        let relay = proxy.clone();
        let builder =
            kafka.client_builder().connector(move |host, port| relay.clone().open(host, port));
        (proxy, builder.connect().await.unwrap())
    }

    /// Gives a port on loopback, at which other processes [`dial`](Self::dial) their brokers.
    pub async fn listen() -> io::Result<(Arc<Self>, u16)> {
        let (proxy, listener) = (Arc::new(Self::default()), TcpListener::bind((HOST, 0)).await?);
        let (serving, port) = (proxy.clone(), listener.local_addr()?.port());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serving.clone().accept(client));
            }
        });
        Ok((proxy, port))
    }

    /// Reaches a broker on loopback. `client` is the number by which rules name the caller.
    pub async fn dial(proxy_port: u16, client: u32, broker_port: u16) -> io::Result<TcpStream> {
        let mut stream = TcpStream::connect((HOST, proxy_port)).await?;
        stream.set_nodelay(true)?;
        stream.write_u32(client).await?;
        stream.write_u16(broker_port).await?;
        Ok(stream)
    }

    /// The rule holds for as long as `meanwhile` runs.
    pub async fn apply<T>(&self, rule: Rule, meanwhile: impl Future<Output = T>) -> T {
        let since = self.rules.add(rule);
        let outcome = meanwhile.await;
        self.rules.remove(since);
        outcome
    }

    /// Closes all connections and refuses new ones, until the next `mend`.
    pub fn cut(&self) {
        self.rules.add(Rule { harm: Harm::Cut, client: None, port: None });
    }

    pub fn mend(&self) {
        self.frames.release_produce_replies();
        self.rules.clear();
    }

    /// Has a broker read the request that was [intercepted](Frames::intercept_next), and answer it.
    pub async fn deliver_intercepted(&self) {
        let (port, request) = self.take_intercepted().expect("a request was intercepted");
        let mut broker = TcpStream::connect((HOST, port)).await.unwrap();
        broker.write_all(&with_size(&request)).await.unwrap();
        read_frame(&mut broker).await.unwrap();
    }

    /// Has every new connection lead to this address.
    pub fn divert_to(&self, address: &str) {
        *self.diversion.lock().unwrap() = Some(address.into());
    }

    async fn open(self: Arc<Self>, host: String, port: u16) -> io::Result<DuplexStream> {
        let link = Link { client: 0, port, opened: Instant::now() };
        let broker = self.reach(&host, link).await?;
        let (client_end, proxy_end) = tokio::io::duplex(64 * 1024);
        tokio::spawn(async move { self.serve(link, proxy_end, broker).await });
        Ok(client_end)
    }

    async fn accept(self: Arc<Self>, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let (client, port) = (stream.read_u32().await?, stream.read_u16().await?);
        let link = Link { client, port, opened: Instant::now() };
        let broker = self.reach(HOST, link).await?;
        self.serve(link, stream, broker).await
    }

    async fn reach(&self, host: &str, link: Link) -> io::Result<TcpStream> {
        if self.rules.hold_now(link, Harm::Cut) {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        let diversion = self.diversion.lock().unwrap().clone();
        let address = diversion.unwrap_or_else(|| format!("{host}:{}", link.port));
        let broker = TcpStream::connect(address).await?;
        broker.set_nodelay(true)?;
        Ok(broker)
    }

    async fn serve(
        &self,
        link: Link,
        client: impl AsyncRead + AsyncWrite,
        mut broker: TcpStream,
    ) -> io::Result<()> {
        let (mut from_client, mut to_client) = tokio::io::split(client);
        let (from_broker, to_broker) = broker.split();
        let has_produced = AtomicBool::new(false);
        let requests = self.relay(link, &mut from_client, to_broker, &[Harm::Silence], |frame| {
            has_produced.fetch_or(is_produce(&frame), Relaxed);
            self.frames.on_request(link.port, frame)
        });
        let silences = [Harm::Silence, Harm::SilenceAnswers];
        let responses = self.relay(link, from_broker, &mut to_client, &silences, |frame| {
            self.frames.on_response(link.port, has_produced.load(Relaxed), frame)
        });
        tokio::select! {
            biased;
            () = self.rules.until_one_holds(link, Harm::Cut) => return Ok(()),
            () = self.rules.until_one_holds(link, Harm::Forget) => {}
            end = requests => return end,
            end = responses => return end,
        }
        tokio::io::copy(&mut from_client, &mut tokio::io::sink()).await.map(drop)
    }

    async fn relay(
        &self,
        link: Link,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
        silences: &[Harm],
        inspect: impl Fn(Vec<u8>) -> Passage,
    ) -> io::Result<()> {
        loop {
            let frame = read_frame(&mut from).await;
            // A silence also hides that the other end has closed.
            self.rules.until_none_holds(link, silences).await;
            let bytes = match inspect(frame?) {
                Passage::Pass(frame) => with_size(&frame),
                Passage::Swallow => continue,
                Passage::HangUp => return Ok(()),
            };
            for chunk in bytes.chunks(CHUNK_BYTES) {
                self.rules.until_none_holds(link, silences).await;
                to.write_all(chunk).await?;
            }
        }
    }
}

impl Deref for Proxy {
    type Target = Frames;

    fn deref(&self) -> &Frames {
        &self.frames
    }
}
