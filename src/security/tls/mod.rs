//! TLS, on rustls.

mod certificate;
mod config;
mod connector;
mod der;
mod encrypted;
mod failure;
mod identity;
mod pem;
mod provider;
mod source;
mod store;
mod trust;
mod verifier;

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use connector::TlsConnector;
pub(crate) use failure::tls_failure;
#[cfg(feature = "__cloud")]
pub(crate) use provider::provider;
use source::Source;

use super::Secret;

/// A version of the TLS protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum TlsVersion {
    /// TLS 1.2.
    V1_2,
    /// TLS 1.3.
    V1_3,
}

/// How connections are encrypted. Give it to [`ClientBuilder::tls`](crate::ClientBuilder::tls).
///
/// Everything is checked when the client connects. Files are read again for each new connection, so
/// renewed certificates need no restart. While one is missing or damaged, what it last held is used.
#[derive(Clone, Default)]
#[must_use]
pub struct Tls {
    options: Options,
    rustls: Option<Arc<rustls::ClientConfig>>,
    server_name: Option<String>,
}

/// What a rustls config is made from.
#[derive(Debug, Clone, Default, PartialEq)]
struct Options {
    authorities: Vec<Source>,
    trust_store_password: Option<Secret>,
    keep_system_roots: bool,
    certificate: Option<Source>,
    key: Option<Source>,
    key_password: Option<Secret>,
    key_store_password: Option<Secret>,
    any_host_name: bool,
    versions: Option<RangeInclusive<TlsVersion>>,
}

impl Tls {
    /// Trusts the system's roots, verifies host names, and offers no client certificate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses a config of your own, as for revocation lists or a key in hardware. Only
    /// [`server_name`](Self::server_name) can be added to it.
    #[cfg(feature = "rustls-023")]
    pub fn from_rustls(config: impl Into<Arc<rustls::ClientConfig>>) -> Self {
        Self { rustls: Some(config.into()), ..Self::default() }
    }

    /// Trusts the certificates in a PEM file, or in a directory of them, in place of the system's
    /// roots. Each call adds more.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.authorities.push(Source::File(path.into()));
        self
    }

    /// As [`ca_file`](Self::ca_file), from memory.
    pub fn ca_pem(mut self, pem: impl AsRef<[u8]>) -> Self {
        self.options.authorities.push(Source::Memory(pem.as_ref().into()));
        self
    }

    /// Trusts the system's roots as well as the certificates given.
    pub fn system_roots(mut self) -> Self {
        self.options.keep_system_roots = true;
        self
    }

    /// The client's certificate for mutual TLS, followed by any intermediate ones, as PEM.
    pub fn certificate_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.certificate = Some(Source::File(path.into()));
        self
    }

    /// As [`certificate_file`](Self::certificate_file), from memory.
    pub fn certificate_pem(mut self, pem: impl AsRef<[u8]>) -> Self {
        self.options.certificate = Some(Source::Memory(pem.as_ref().into()));
        self
    }

    /// The key of the client's certificate, as PEM. It may be in the certificate's file.
    pub fn key_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.key = Some(Source::File(path.into()));
        self
    }

    /// As [`key_file`](Self::key_file), from memory.
    pub fn key_pem(mut self, pem: impl AsRef<[u8]>) -> Self {
        self.options.key = Some(Source::Memory(pem.as_ref().into()));
        self
    }

    /// Trusts the certificates in a PKCS#12, JKS or JCEKS store, in place of the system's roots.
    #[cfg(feature = "key-stores")]
    pub fn trust_store(self, path: impl Into<PathBuf>) -> Self {
        self.ca_file(path)
    }

    /// Opens the [`trust_store`](Self::trust_store). One in JKS opens without it too.
    #[cfg(feature = "key-stores")]
    pub fn trust_store_password(mut self, password: impl Into<String>) -> Self {
        self.options.trust_store_password = Some(password.into().into());
        self
    }

    /// The client's key and certificates for mutual TLS, in a PKCS#12, JKS or JCEKS store. Of several
    /// keys, a broker is shown one from an authority that it asks for.
    #[cfg(feature = "key-stores")]
    pub fn key_store(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.key = None;
        self.certificate_file(path)
    }

    /// Opens the [`key_store`](Self::key_store), and its keys unless they have a
    /// [`key_password`](Self::key_password).
    #[cfg(feature = "key-stores")]
    pub fn key_store_password(mut self, password: impl Into<String>) -> Self {
        self.options.key_store_password = Some(password.into().into());
        self
    }

    /// Opens an encrypted key.
    pub fn key_password(mut self, password: impl Into<String>) -> Self {
        self.options.key_password = Some(password.into().into());
        self
    }

    /// The name to ask every broker for and to expect in its certificate, in place of its host.
    pub fn server_name(mut self, name: impl Into<String>) -> Self {
        self.server_name = Some(name.into());
        self
    }

    /// Whether a broker's certificate must name its host. The default is `true`. Without it, anyone
    /// with a certificate from a trusted authority can pose as a broker.
    pub fn verify_host_name(mut self, verify: bool) -> Self {
        self.options.any_host_name = !verify;
        self
    }

    /// The protocol versions to offer. The default is 1.2 and 1.3.
    pub fn versions(mut self, versions: RangeInclusive<TlsVersion>) -> Self {
        self.options.versions = Some(versions);
        self
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls")
            .field("options", &self.options)
            .field("own_rustls_config", &self.rustls.is_some())
            .field("server_name", &self.server_name)
            .finish()
    }
}

/// Opens a key in any form that a client's key may have. It reads a file, so it blocks.
#[cfg(feature = "oidc")]
pub(crate) fn signing_key(path: &std::path::Path, password: Option<&Secret>) -> SigningKey {
    open_signing_key(&Source::File(path.to_owned()), password)
}

#[cfg(feature = "oidc")]
pub(crate) fn signing_key_from_pem(pem: &str, password: Option<&Secret>) -> SigningKey {
    open_signing_key(&Source::Memory(pem.as_bytes().into()), password)
}

#[cfg(feature = "oidc")]
type SigningKey = crate::Result<Arc<dyn rustls::sign::SigningKey>>;

#[cfg(feature = "oidc")]
fn open_signing_key(source: &Source, password: Option<&Secret>) -> SigningKey {
    let file = source.read("the key")?;
    identity::signer(file.key(password)?, &file, &provider::provider()?)
}
