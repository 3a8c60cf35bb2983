//! A load balancer that forgets idle connections, and tells neither side.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use gracchus::ClientBuilder;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};

const BUFFER_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub struct LoadBalancer {
    idle_limit: Duration,
    forgotten: Arc<AtomicUsize>,
}

impl LoadBalancer {
    pub fn new(idle_limit: Duration) -> Self {
        Self { idle_limit, forgotten: Arc::default() }
    }

    /// Stands between the client and the streams that `connect` opens.
    pub fn before<S, Connecting>(
        &self,
        client: ClientBuilder,
        connect: impl Fn(String, u16) -> Connecting + Send + Sync + 'static,
    ) -> ClientBuilder
    where
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
        Connecting: Future<Output = io::Result<S>> + Send + 'static,
    {
        let balancer = self.clone();
        client.connector(move |host, port| {
            let (connecting, balancer) = (connect(host, port), balancer.clone());
            async move {
                let (client_end, our_end) = tokio::io::duplex(BUFFER_BYTES);
                tokio::spawn(balancer.relay(our_end, connecting.await?));
                Ok(client_end)
            }
        })
    }

    /// How many connections reached the idle limit.
    pub fn forgotten(&self) -> usize {
        self.forgotten.load(Ordering::Relaxed)
    }

    async fn relay(
        self,
        mut client: DuplexStream,
        mut broker: impl AsyncRead + AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let (mut request, mut answer) = (vec![0; BUFFER_BYTES], vec![0; BUFFER_BYTES]);
        loop {
            tokio::select! {
                biased;
                len = client.read(&mut request) => match len? {
                    0 => return Ok(()),
                    len => broker.write_all(&request[..len]).await?,
                },
                len = broker.read(&mut answer) => match len? {
                    0 => return Ok(()),
                    len => client.write_all(&answer[..len]).await?,
                },
                () = tokio::time::sleep(self.idle_limit) => break,
            }
        }
        self.forgotten.fetch_add(1, Ordering::Relaxed);
        tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop)
    }
}
