//! A loopback proxy between the workers and the brokers, which cuts and silences connections.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep};

use crate::history::WorkerId;

const HOST: &str = "127.0.0.1";
const CHECK_EVERY: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Harm {
    /// Closes connections, and new ones too.
    Cut,
    /// Holds all bytes back, and delivers them afterwards.
    Silence,
    /// Lets requests through, and holds back their answers.
    SilenceAnswers,
    /// Connections that are open carry nothing ever again, as when a firewall forgets them.
    Forget,
}

/// Harms the connections of one worker or all, to one broker's port or all.
#[derive(Debug, Clone, Copy)]
pub struct Rule {
    pub harm: Harm,
    pub worker: Option<WorkerId>,
    pub port: Option<u16>,
}

#[derive(Clone)]
pub struct Proxy {
    pub port: u16,
    /// By when each was laid down.
    rules: Arc<Mutex<BTreeMap<Instant, Rule>>>,
}

#[derive(Clone, Copy)]
struct Link {
    worker: WorkerId,
    port: u16,
    opened: Instant,
}

/// How a worker reaches the broker at `broker_port`.
pub async fn connect(proxy_port: u16, worker: WorkerId, broker_port: u16) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect((HOST, proxy_port)).await?;
    stream.set_nodelay(true)?;
    stream.write_u32(worker).await?;
    stream.write_u16(broker_port).await?;
    Ok(stream)
}

impl Proxy {
    pub async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((HOST, 0)).await?;
        let proxy = Self { port: listener.local_addr()?.port(), rules: Arc::default() };
        let serving = proxy.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serving.clone().serve(client));
            }
        });
        Ok(proxy)
    }

    /// The rule holds for as long as `meanwhile` runs.
    pub async fn apply<T>(&self, rule: Rule, meanwhile: impl Future<Output = T>) -> T {
        let since = Instant::now();
        self.rules.lock().unwrap().insert(since, rule);
        let outcome = meanwhile.await;
        self.rules.lock().unwrap().remove(&since);
        outcome
    }

    fn suffers(&self, link: Link, harm: Harm) -> bool {
        self.rules.lock().unwrap().iter().any(|(since, rule)| {
            rule.harm == harm
                && rule.worker.is_none_or(|worker| worker == link.worker)
                && rule.port.is_none_or(|port| port == link.port)
                && (harm != Harm::Forget || link.opened < *since)
        })
    }

    async fn until_it_suffers(&self, link: Link, harm: Harm) {
        while !self.suffers(link, harm) {
            sleep(CHECK_EVERY).await;
        }
    }

    async fn serve(self, mut client: TcpStream) -> io::Result<()> {
        let (worker, port) = (client.read_u32().await?, client.read_u16().await?);
        let link = Link { worker, port, opened: Instant::now() };
        let mut broker = TcpStream::connect((HOST, port)).await?;
        client.set_nodelay(true)?;
        broker.set_nodelay(true)?;
        let ((from_client, to_client), (from_broker, to_broker)) = (client.split(), broker.split());
        tokio::select! {
            biased;
            () = self.until_it_suffers(link, Harm::Cut) => return Ok(()),
            () = self.until_it_suffers(link, Harm::Forget) => {}
            end = self.relay(link, from_client, to_broker, &[Harm::Silence]) => return end,
            end = self.relay(link, from_broker, to_client, &[Harm::Silence, Harm::SilenceAnswers]) => return end,
        }
        tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop)
    }

    async fn relay(
        &self,
        link: Link,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
        held_by: &[Harm],
    ) -> io::Result<()> {
        let mut chunk = vec![0; 16 * 1024];
        loop {
            let len = from.read(&mut chunk).await?;
            while held_by.iter().any(|harm| self.suffers(link, *harm)) {
                sleep(CHECK_EVERY / 10).await;
            }
            if len == 0 {
                return Ok(());
            }
            to.write_all(&chunk[..len]).await?;
        }
    }
}
