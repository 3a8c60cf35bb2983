//! Putting TLS on a stream.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::task::spawn_blocking;
use tokio_rustls::client::TlsStream;

use super::config::Loader;
use super::failure::handshake_failure;
use super::{Options, Tls};
use crate::runtime::lock;
use crate::{Error, Result};

/// rustls asks for 4 KiB at a time, which would be a system call each.
const READ_AHEAD_BYTES: usize = 128 * 1024;
/// How long a connection waits for its files to be read again. A network's file system may hang.
const RENEWAL_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct TlsConnector {
    config: Arc<Mutex<Arc<ClientConfig>>>,
    /// There if the config is made from files that can change.
    loader: Option<Arc<tokio::sync::Mutex<Loader>>>,
    server_name: Option<ServerName<'static>>,
}

impl TlsConnector {
    pub(crate) async fn load(Tls { options, rustls, server_name }: Tls) -> Result<Self> {
        let server_name = server_name.as_deref().map(parse_name).transpose()?;
        let (config, loader) = match rustls {
            Some(config) if options == Options::default() => (config, None),
            Some(_) => {
                return Err(Error::config("only server_name can be added to a rustls config"));
            }
            None => {
                let loading = spawn_blocking(move || Loader::new(options));
                let loader =
                    loading.await.map_err(|_| Error::task_ended("certificate loading"))??;
                (loader.config()?, loader.can_change().then(|| Arc::new(loader.into())))
            }
        };
        Ok(Self { config: Arc::new(config.into()), loader, server_name })
    }

    pub(crate) async fn secure<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        stream: S,
        host: &str,
    ) -> Result<impl AsyncRead + AsyncWrite + Unpin + use<S>> {
        let stream = BufReader::with_capacity(READ_AHEAD_BYTES, stream);
        self.shake_hands(stream, host).await?.map_err(handshake_failure)
    }

    /// As `secure`, with errors that speak of a web server and not of a broker.
    #[cfg(feature = "__http")]
    pub(crate) async fn secure_http<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        stream: S,
        host: &str,
    ) -> Result<impl AsyncRead + AsyncWrite + Unpin + use<S>> {
        let outcome = self.shake_hands(stream, host).await?;
        outcome.map_err(|cause| super::failure::web_server_failure(cause, host))
    }

    async fn shake_hands<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        stream: S,
        host: &str,
    ) -> Result<std::io::Result<TlsStream<S>>> {
        let name = self.server_name.clone().map_or_else(|| parse_name(host), Ok)?;
        if tokio::time::timeout(RENEWAL_PATIENCE, self.renew()).await.is_err() {
            tracing::warn!("the TLS files are slow to read, so what they last held is used");
        }
        let config = lock(&self.config).clone();
        Ok(tokio_rustls::TlsConnector::from(config).connect(name, stream).await)
    }

    /// Connections are rare and the files are small, so each connection compares their bytes. That
    /// needs no watcher, and sees a change however it was made.
    async fn renew(&self) {
        let Some(loader) = self.loader.clone() else { return };
        let (mut loader, config) = (loader.lock_owned().await, self.config.clone());
        let renewing = spawn_blocking(move || {
            if let Some(Ok(renewed)) = loader.renew().then(|| loader.config()) {
                *lock(&config) = renewed;
            }
        });
        drop(renewing.await);
    }
}

impl fmt::Debug for TlsConnector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
