//! How a host is reached: over TCP, and through a proxy if there is one.

#[cfg(feature = "proxy")]
mod proxy;
mod tcp;

use std::io;
use std::time::Duration;

#[cfg(feature = "proxy")]
pub(crate) use proxy::Proxy;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::{Error, ErrorKind, Result};

/// Well under the shortest idle limit of the clouds' load balancers, which is Azure's 240 s.
const DEFAULT_KEEPALIVE: Duration = Duration::from_secs(60);

/// The way to brokers, and to the servers that a login needs.
#[derive(Debug, Clone)]
pub struct Route {
    pub(crate) keepalive: Option<Duration>,
    pub(crate) buffers: tcp::Buffers,
    #[cfg(feature = "proxy")]
    pub(crate) proxy: Option<Proxy>,
}

impl Default for Route {
    fn default() -> Self {
        Self {
            keepalive: Some(DEFAULT_KEEPALIVE),
            buffers: tcp::Buffers::default(),
            #[cfg(feature = "proxy")]
            proxy: None,
        }
    }
}

impl Route {
    /// Through the proxy at this URL, which is as for `proxy.url`.
    #[cfg(all(feature = "__http", feature = "proxy"))]
    pub fn by_proxy(url: &str) -> Result<Self> {
        Ok(Self { proxy: Some(Proxy::parse(url).map_err(Error::config)?), ..Self::default() })
    }

    /// Opens a TCP stream to the host. It has no time limit of its own.
    #[cfg(any(feature = "__http", feature = "kerberos"))]
    pub(crate) async fn connect(&self, host: &str, port: u16) -> Result<TcpStream> {
        self.connect_with(host, port, |host, port| self.tcp(host, port)).await
    }

    /// As `connect`, where `open` gives the stream to the proxy, or else to the host.
    pub(crate) async fn connect_with<'a, S, Opening>(
        &'a self,
        host: &'a str,
        port: u16,
        open: impl FnOnce(&'a str, u16) -> Opening,
    ) -> Result<S>
    where
        S: AsyncRead + AsyncWrite + Unpin,
        Opening: Future<Output = io::Result<S>>,
    {
        #[cfg(feature = "proxy")]
        if let Some(proxy) = &self.proxy {
            let advice = "check that it is running, and its URL (proxy.url)";
            let stream = open(&proxy.host, proxy.port).await;
            return proxy
                .tunnel(
                    stream.map_err(|cause| {
                        unreachable(proxy, &cause).with_advice(advice).with_source(cause)
                    })?,
                    host,
                    port,
                )
                .await;
        }
        open(host, port)
            .await
            .map_err(|cause| unreachable(authority(host, port), &cause).with_source(cause))
    }

    /// Passes the proxy by.
    pub(crate) async fn tcp(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        tcp::connect(host, port, self.keepalive, self.buffers).await
    }

    /// Ends a sentence about a host that gave no answer.
    pub(crate) fn through(&self) -> String {
        #[cfg(feature = "proxy")]
        if let Some(proxy) = &self.proxy {
            return format!(" through {proxy}");
        }
        String::new()
    }
}

pub(crate) fn unreachable(what: impl ToString, cause: impl ToString) -> Error {
    let message = format!("cannot connect to {}: {}", what.to_string(), cause.to_string());
    Error::new(ErrorKind::Unreachable, message)
}

fn authority(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
