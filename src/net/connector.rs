//! Where byte streams come from.

use std::io;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};

use super::Address;
use crate::runtime::first_success;

/// How long one address of a name has before the next is tried too (RFC 8305).
const ADDRESS_HEAD_START: Duration = Duration::from_millis(250);

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub(crate) trait Connector: Send + Sync {
    fn connect(&self, address: &Address) -> BoxFuture<'static, io::Result<Box<dyn Stream>>>;
}

impl<F, Connecting, S> Connector for F
where
    F: Fn(String, u16) -> Connecting + Send + Sync,
    Connecting: Future<Output = io::Result<S>> + Send + 'static,
    S: Stream + 'static,
{
    fn connect(&self, address: &Address) -> BoxFuture<'static, io::Result<Box<dyn Stream>>> {
        let connecting = self(address.host.to_string(), address.port);
        Box::pin(async { Ok(Box::new(connecting.await?) as Box<dyn Stream>) })
    }
}

pub(crate) struct TcpConnector;

impl Connector for TcpConnector {
    fn connect(&self, address: &Address) -> BoxFuture<'static, io::Result<Box<dyn Stream>>> {
        let Address { host, port } = address.clone();
        Box::pin(async move {
            let attempts = lookup_host((&*host, port)).await?.map(TcpStream::connect).collect();
            let stream = first_success(attempts, ADDRESS_HEAD_START).await.map_err(|failures| {
                // A family that this machine lacks says less about the broker than a refusal.
                let telling = failures
                    .into_iter()
                    .max_by_key(|error| error.kind() == io::ErrorKind::ConnectionRefused);
                telling.unwrap_or_else(|| io::Error::other("the name has no address"))
            })?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream) as Box<dyn Stream>)
        })
    }
}
