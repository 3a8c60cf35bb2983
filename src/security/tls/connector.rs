//! Putting TLS on a stream.

use std::sync::Arc;

use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};

use super::failure::handshake_failure;
use super::{Options, Tls};
use crate::{Error, Result};

/// rustls asks for 4 KiB at a time, which would be a system call each.
const READ_AHEAD_BYTES: usize = 128 * 1024;

#[derive(Clone)]
pub(crate) struct TlsConnector {
    connector: tokio_rustls::TlsConnector,
    server_name: Option<ServerName<'static>>,
}

impl TlsConnector {
    pub(crate) async fn load(Tls { options, rustls, server_name }: Tls) -> Result<Self> {
        let server_name = server_name.as_deref().map(parse_name).transpose()?;
        let config = match rustls {
            Some(config) if options == Options::default() => config,
            Some(_) => {
                return Err(Error::config("only server_name can be added to a rustls config"));
            }
            None => {
                let loading = tokio::task::spawn_blocking(move || options.load());
                Arc::new(loading.await.map_err(|_| Error::task_ended("certificate loading"))??)
            }
        };
        Ok(Self { connector: config.into(), server_name })
    }

    pub(crate) async fn secure<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        stream: S,
        host: &str,
    ) -> Result<impl AsyncRead + AsyncWrite + Unpin + use<S>> {
        let name = self.server_name.clone().map_or_else(|| parse_name(host), Ok)?;
        let stream = BufReader::with_capacity(READ_AHEAD_BYTES, stream);
        self.connector.connect(name, stream).await.map_err(|cause| handshake_failure(&cause))
    }
}

impl TlsConnector {
    #[cfg(feature = "__http")]
    pub(crate) async fn secure_http<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        stream: S,
        host: &str,
    ) -> Result<impl AsyncRead + AsyncWrite + Unpin + use<S>> {
        self.secure(stream, host).await
    }
}

impl std::fmt::Debug for TlsConnector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TlsConnector").finish_non_exhaustive()
    }
}

/// Certificates have neither a name's trailing dot nor an address's zone.
fn parse_name(host: &str) -> Result<ServerName<'static>> {
    let bare = host.trim().split('%').next().unwrap_or(host).trim_end_matches('.');
    ServerName::try_from(bare.to_owned()).map_err(|_| {
        Error::config(format!("{host:?} is not a name that a certificate can hold"))
            .with_advice("set server_name to a host name or an address, without a port")
    })
}
