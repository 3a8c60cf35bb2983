//! Records the bytes of each connection that a client opens.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gracchus::ClientBuilder;
use kafka_protocol::messages::ApiKey;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::net::TcpStream;

#[derive(Clone, Default)]
pub struct Wiretap {
    connections: Arc<Mutex<Vec<Recording>>>,
    alter_answers: Option<fn(&mut [u8])>,
}

#[derive(Default)]
pub struct Recording {
    pub sent: Vec<u8>,
    pub received: Vec<u8>,
    /// From the connection's opening to the broker's latest bytes.
    pub answered_for: Duration,
}

impl Wiretap {
    pub fn altering_answers(alter: fn(&mut [u8])) -> Self {
        Self { alter_answers: Some(alter), ..Self::default() }
    }

    pub fn on(&self, builder: ClientBuilder) -> ClientBuilder {
        let tap = self.clone();
        builder.connector(move |host, port| tap.clone().open(host, port))
    }

    /// How many connections, open or closed, are as described.
    pub fn count(&self, described: impl Fn(&Recording) -> bool) -> usize {
        self.connections.lock().unwrap().iter().filter(|recording| described(recording)).count()
    }

    pub fn has_sent(&self, text: &str) -> bool {
        self.count(|recording| find(&recording.sent, text.as_bytes()).is_some()) > 0
    }

    async fn open(self, host: String, port: u16) -> io::Result<DuplexStream> {
        let mut broker = TcpStream::connect((host, port)).await?;
        broker.set_nodelay(true)?;
        let (opened, (client_end, tap_end)) = (Instant::now(), tokio::io::duplex(64 * 1024));
        let index = {
            let mut connections = self.connections.lock().unwrap();
            connections.push(Recording::default());
            connections.len() - 1
        };
        tokio::spawn(async move {
            let (from_client, to_client) = tokio::io::split(tap_end);
            let (from_broker, to_broker) = broker.split();
            let on_request =
                |bytes: &mut [u8]| self.connections.lock().unwrap()[index].sent.extend(&*bytes);
            let on_answer = |bytes: &mut [u8]| {
                self.alter_answers.inspect(|alter| alter(bytes));
                let recording = &mut self.connections.lock().unwrap()[index];
                recording.received.extend(&*bytes);
                recording.answered_for = opened.elapsed();
            };
            let _ = tokio::join!(
                relay(from_client, to_broker, on_request),
                relay(from_broker, to_client, on_answer),
            );
        });
        Ok(client_end)
    }
}

impl Recording {
    /// Whether a connection without TLS carried this request after so many logins.
    pub fn carried_after_logins(&self, api: ApiKey, logins: usize) -> bool {
        let (mut rest, mut seen) = (&self.sent[..], 0);
        while let Some((&[a, b, c, d, high, low], _)) = rest.split_first_chunk() {
            let key = i16::from_be_bytes([high, low]);
            seen += usize::from(key == ApiKey::SaslHandshake as i16);
            if key == api as i16 && seen >= logins {
                return true;
            }
            rest = rest.get(4 + u32::from_be_bytes([a, b, c, d]) as usize..).unwrap_or_default();
        }
        false
    }
}

pub fn find(bytes: &[u8], wanted: &[u8]) -> Option<usize> {
    bytes.windows(wanted.len()).position(|window| window == wanted)
}

async fn relay(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    observe: impl Fn(&mut [u8]),
) -> io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    while let Ok(len @ 1..) = from.read(&mut buffer).await {
        observe(&mut buffer[..len]);
        to.write_all(&buffer[..len]).await?;
    }
    to.shutdown().await
}
