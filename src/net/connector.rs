//! Where byte streams come from.

use std::io;
use std::net::SocketAddr;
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
            let stream = connect_to_any(lookup_host((&*host, port)).await?.collect()).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream) as Box<dyn Stream>)
        })
    }
}

async fn connect_to_any(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let attempts = addresses.into_iter().map(TcpStream::connect).collect();
    first_success(attempts, ADDRESS_HEAD_START).await.map_err(|failures| {
        // A family that this machine lacks says less about the broker than a refusal.
        let telling = failures
            .into_iter()
            .max_by_key(|error| error.kind() == io::ErrorKind::ConnectionRefused);
        telling.unwrap_or_else(|| io::Error::other("the name has no address"))
    })
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv6Addr, TcpListener};

    use super::*;

    #[tokio::test]
    async fn a_name_with_both_families_connects_to_the_one_that_listens() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let listening = listener.local_addr().unwrap();
        let silent = (Ipv6Addr::LOCALHOST, listening.port()).into();
        for addresses in [[silent, listening], [listening, silent]] {
            let stream = connect_to_any(addresses.into()).await.unwrap();
            assert_eq!(stream.peer_addr().unwrap(), listening);
        }
    }
}
