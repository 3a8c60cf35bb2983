//! From the user's options to a rustls config, and to a new one when their files have changed.

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;

use super::identity::Identities;
use super::provider::provider;
use super::source::Contents;
use super::verifier::Verifier;
use super::{Options, TlsVersion};
use crate::{Error, Result};

/// Its methods read files, so they block.
pub(super) struct Loader {
    options: Options,
    provider: Arc<CryptoProvider>,
    // They are renewed apart, so that a broken key does not keep a dropped authority trusted.
    trust: Loaded<Verifier>,
    identity: Loaded<Identities>,
}

/// The last good value that was made from some files.
struct Loaded<T> {
    value: Arc<T>,
    /// What the files last held, whether that was good or not.
    files: Vec<Contents>,
    last_warning: Option<String>,
}

impl Loader {
    pub(super) fn new(options: Options) -> Result<Self> {
        let provider = Arc::new(provider()?);
        let trust = Loaded::new(options.read_trust()?, |it| options.verifier(it, &provider))?;
        let identity =
            Loaded::new(options.read_identity()?, |it| options.identities(it, &provider))?;
        Ok(Self { options, provider, trust, identity })
    }

    pub(super) fn can_change(&self) -> bool {
        self.trust.files.iter().chain(&self.identity.files).any(Contents::can_change)
    }

    /// Reads the files again, and tells whether there is anything new to use.
    pub(super) fn renew(&mut self) -> bool {
        let Self { options, provider, trust, identity } = self;
        trust.renew(|it| options.verifier(it, provider))
            | identity.renew(|it| options.identities(it, provider))
    }

    /// Each config has a session cache of its own, so no session outlives its certificates.
    pub(super) fn config(&self) -> Result<Arc<ClientConfig>> {
        let versions: Vec<_> = [
            (TlsVersion::V1_3, &rustls::version::TLS13),
            (TlsVersion::V1_2, &rustls::version::TLS12),
        ]
        .into_iter()
        .filter(|(ours, _)| self.options.versions.as_ref().is_none_or(|it| it.contains(ours)))
        .map(|(_, theirs)| theirs)
        .collect();
        let config = ClientConfig::builder_with_provider(self.provider.clone())
            .with_protocol_versions(&versions)
            .map_err(|_| Error::config("the range of TLS versions is empty"))?
            .dangerous()
            .with_custom_certificate_verifier(self.trust.value.clone())
            .with_client_cert_resolver(self.identity.value.clone());
        Ok(Arc::new(config))
    }
}

impl<T> Loaded<T> {
    fn new(files: Vec<Contents>, make: impl FnOnce(&[Contents]) -> Result<T>) -> Result<Self> {
        Ok(Self { value: Arc::new(make(&files)?), files, last_warning: None })
    }

    fn renew(&mut self, make: impl FnOnce(&[Contents]) -> Result<T>) -> bool {
        let outcome = match self.files.iter().map(Contents::read_again).collect() {
            Ok(files) if files == self.files => return false,
            Ok(files) => {
                self.files = files;
                make(&self.files)
            }
            Err(error) => Err(error),
        };
        let warning = outcome.as_ref().err().map(Error::to_string);
        if let Some(warning) = warning.as_ref().filter(|_| warning != self.last_warning) {
            tracing::warn!("{warning}; what was last read from it stays in use");
        }
        self.last_warning = warning;
        let Ok(value) = outcome else { return false };
        tracing::info!("read {} again, which has changed", self.files[0]);
        self.value = Arc::new(value);
        true
    }
}
