//! The HTTP client of the logins and of the schema registry. Each request has a connection of its
//! own, since they are rare.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use http::header::{HOST, USER_AGENT};
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::{Tls, TlsConnector};
use crate::transport::{Route, unreachable};
use crate::{Error, ErrorKind, Result};

/// A token's answer is a few KiB.
const DEFAULT_MAX_BODY_BYTES: usize = 1 << 20;
const AGENT: &str = concat!("gracchus/", env!("CARGO_PKG_VERSION"));

/// It follows no redirect, so a secret goes only to the host that it was meant for.
#[derive(Debug)]
pub struct Http {
    tls: Tls,
    max_body_bytes: usize,
    /// Loaded for the first `https` request, so that plain ones need no roots.
    connector: OnceCell<TlsConnector>,
}

impl Http {
    /// `tls` says whom to trust. The brokers' own settings do not apply here.
    pub fn new(tls: Tls) -> Self {
        Self { tls, max_body_bytes: DEFAULT_MAX_BODY_BYTES, connector: OnceCell::new() }
    }

    /// A longer answer is an error.
    pub fn with_max_body_bytes(self, max_body_bytes: usize) -> Self {
        Self { max_body_bytes, ..self }
    }

    /// Fails as `send` would on a URL that it cannot use.
    pub fn check_url(url: &Uri) -> Result<()> {
        Server::of(url).map(drop)
    }

    /// Any status is `Ok`. Errors name the host, and never the path or the query.
    pub async fn send(
        &self,
        route: &Route,
        request: Request<Bytes>,
        limit: Duration,
    ) -> Result<Response<Bytes>> {
        let server = Server::of(request.uri())?;
        timeout(limit, self.send_to(&server, route, request)).await.map_err(|_| {
            Error::new(ErrorKind::Timeout, format!("{} did not answer in {limit:?}", server.name))
        })?
    }

    async fn send_to(
        &self,
        server: &Server,
        route: &Route,
        request: Request<Bytes>,
    ) -> Result<Response<Bytes>> {
        let Server { host, port, name, .. } = server;
        let stream = match is_local(host) {
            true => route
                .tcp(host, *port)
                .await
                .map_err(|cause| unreachable(name, &cause).with_source(cause))?,
            false => route.connect(host, *port).await?,
        };
        if !server.is_secure {
            return exchange(stream, request, name, self.max_body_bytes).await;
        }
        let tls = self.connector.get_or_try_init(|| TlsConnector::load(self.tls.clone())).await?;
        exchange(tls.secure_http(stream, host).await?, request, name, self.max_body_bytes).await
    }
}

struct Server {
    host: String,
    port: u16,
    /// The host and any port, as the URL has them.
    name: String,
    is_secure: bool,
}

impl Server {
    fn of(url: &Uri) -> Result<Self> {
        let (Some(scheme @ ("http" | "https")), Some(name)) = (url.scheme_str(), url.authority())
        else {
            return Err(Error::config("the URL starts with neither https:// nor http://"));
        };
        if name.as_str().contains('@') {
            return Err(Error::config("the URL holds a user name, which is not supported"));
        }
        let (host, is_secure) = (name.host(), scheme == "https");
        let port = match name.port_u16() {
            Some(port) => port,
            None if name.as_str().trim_end_matches(':') == host => {
                [80, 443][usize::from(is_secure)]
            }
            None => return Err(Error::config("the URL's port is not a number up to 65535")),
        };
        Ok(Self {
            host: host.trim_matches(['[', ']']).into(),
            port,
            name: name.to_string(),
            is_secure,
        })
    }
}

/// A proxy would reach its own machine at these addresses, and get that machine's credentials.
fn is_local(host: &str) -> bool {
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    match host.parse().map(|ip: IpAddr| ip.to_canonical()) {
        Ok(IpAddr::V4(ip)) => ip.is_loopback() || ip.is_link_local(),
        Ok(IpAddr::V6(ip)) => ip.is_loopback() || ip.segments()[..2] == [0xfd00, 0xec2],
        Err(_) => ["localhost", "metadata.google.internal"].contains(&&*host),
    }
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    mut request: Request<Bytes>,
    server: &str,
    max_body_bytes: usize,
) -> Result<Response<Bytes>> {
    let failed = |cause: Box<dyn std::error::Error + Send + Sync>| {
        let error = Error::new(ErrorKind::Unreachable, format!("HTTP to {server} failed: {cause}"));
        error.with_detail(cause.source().map(ToString::to_string).as_deref()).with_source(cause)
    };
    let host = HeaderValue::from_str(server).map_err(|cause| failed(cause.into()))?;
    request.headers_mut().entry(HOST).or_insert(host);
    request.headers_mut().entry(USER_AGENT).or_insert(HeaderValue::from_static(AGENT));
    // Only a proxy is sent the whole URL.
    *request.uri_mut() =
        request.uri().path_and_query().cloned().map_or_else(Uri::default, Uri::from);
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(|cause| failed(cause.into()))?;
    let answer = async {
        let response = sender.send_request(request.map(Full::new)).await;
        let (head, body) = response.map_err(|cause| failed(cause.into()))?.into_parts();
        let body = Limited::new(body, max_body_bytes).collect().await;
        let body = body.map_err(|cause| match cause.is::<LengthLimitError>() {
            true => failed(cause).escalate(
                ErrorKind::LimitExceeded,
                format!("an answer is over {max_body_bytes} bytes"),
            ),
            false => failed(cause),
        });
        Ok(Response::from_parts(head, body?.to_bytes()))
    };
    tokio::select! {
        answer = answer => answer,
        // The connection's failure reaches the answer, which may also be complete by then.
        never = async { drop(connection.await); std::future::pending().await } => never,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_and_metadata_addresses_are_local_however_they_are_written() {
        for host in ["LocalHost.", "127.0.0.2", "::1", "::ffff:169.254.170.2", "fd00:ec2::23"] {
            assert!(is_local(host), "{host}");
        }
        assert!(!is_local("localhost.example") && !is_local("10.0.0.1"));
    }
}
