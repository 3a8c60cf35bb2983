//! From the user's options to a rustls config, and to a new one when their files have changed.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};

use super::identity::Identities;
use super::provider::provider;
use super::source::{Contents, Source};
use super::trust::{Certificates, with_authorities};
use super::verifier::Verifier;
use super::{Options, TlsVersion};
use crate::{Error, Result};

/// Its methods read files, so they block.
pub(super) struct Loader {
    options: Options,
    provider: Arc<CryptoProvider>,
    system_roots: RootCertStore,
    // Each is renewed apart, so that one broken file does not keep a dropped authority trusted.
    bundles: Vec<Loaded<Certificates>>,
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
        let load_bundle = |source: &Source| {
            let file = source.read("the CA bundle")?;
            let loaded = Loaded::new(vec![file], |it| options.trusted_in(&it[0]))?;
            match loaded.value.is_empty() {
                true => Err(loaded.files[0].fault("holds no certificate")),
                false => Ok(loaded),
            }
        };
        let bundles = options.authorities.iter().map(load_bundle).collect::<Result<_>>()?;
        let system_roots = options.system_roots()?;
        let identity =
            Loaded::new(options.read_identity()?, |it| options.identities(it, &provider))?;
        Ok(Self { options, provider, system_roots, bundles, identity })
    }

    pub(super) fn can_change(&self) -> bool {
        let bundles = self.bundles.iter().flat_map(|bundle| &bundle.files);
        bundles.chain(&self.identity.files).any(Contents::can_change)
    }

    /// Reads the files again, and tells whether there is anything new to use.
    pub(super) fn renew(&mut self) -> bool {
        let Self { options, provider, bundles, identity, .. } = self;
        let mut is_new = identity.renew(|it| options.identities(it, provider));
        for bundle in bundles {
            is_new |= bundle.renew(|it| options.trusted_in(&it[0]));
        }
        is_new
    }

    fn verifier(&self) -> Verifier {
        let given = self.bundles.iter().flat_map(|bundle| bundle.value.iter().cloned()).collect();
        Verifier {
            roots: with_authorities(self.system_roots.clone(), &given),
            given,
            algorithms: self.provider.signature_verification_algorithms,
            any_host_name: self.options.any_host_name,
        }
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
            .with_custom_certificate_verifier(Arc::new(self.verifier()))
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
            Ok(files) if files == self.files => {
                self.last_warning = None;
                return false;
            }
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
