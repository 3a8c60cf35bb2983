//! From the user's options to a rustls config.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, InconsistentKeys, RootCertStore};

use super::provider::{WIDER_PROVIDER, provider};
use super::verifier::{Verifier, is_version_1};
use super::{Options, TlsVersion};
use crate::{Error, ErrorKind, Result};

impl Options {
    /// Reads files, so it blocks.
    pub(super) fn load(&self) -> Result<ClientConfig> {
        let provider = Arc::new(provider()?);
        let versions: Vec<_> = [
            (TlsVersion::V1_3, &rustls::version::TLS13),
            (TlsVersion::V1_2, &rustls::version::TLS12),
        ]
        .into_iter()
        .filter(|(ours, _)| self.versions.as_ref().is_none_or(|range| range.contains(ours)))
        .map(|(_, theirs)| theirs)
        .collect();
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions)
            .map_err(|_| Error::config("the range of TLS versions is empty"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self.verifier(&provider)?));
        Ok(match self.identity(&provider)? {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        })
    }

    fn verifier(&self, provider: &CryptoProvider) -> Result<Verifier> {
        let (mut roots, mut given) = (RootCertStore::empty(), Vec::new());
        for source in &self.authorities {
            let certificates = source.certificates("the CA bundle")?;
            // Real bundles carry relics that nobody needs.
            match roots.add_parsable_certificates(certificates.iter().cloned()) {
                (0, _) => return Err(source.fault("the CA bundle", "holds no valid certificate")),
                (_, 0) => {}
                (_, invalid) => tracing::warn!(?source, invalid, "passed over CA certificates"),
            }
            given.extend(certificates);
        }
        if self.authorities.is_empty() || self.keep_system_roots {
            let system = rustls_native_certs::load_native_certs();
            roots.add_parsable_certificates(system.certs);
            if roots.is_empty() {
                let error = Error::config("this system has no root certificates");
                let error = system
                    .errors
                    .iter()
                    .take(1)
                    .fold(error, |error, cause| error.with_detail(Some(&cause.to_string())));
                return Err(error.with_advice("install them, or give a ca_file"));
            }
        }
        let algorithms = provider.signature_verification_algorithms;
        Ok(Verifier { roots, given, algorithms, any_host_name: self.any_host_name })
    }

    fn identity(&self, provider: &CryptoProvider) -> Result<Option<CertifiedKey>> {
        let role = "the client certificate";
        let (certificate, key) = match (&self.certificate, &self.key) {
            (None, None) => return Ok(None),
            (None, Some(_)) => return Err(Error::config("the client key has no certificate")),
            (Some(certificate), key) => (certificate, key.as_ref().unwrap_or(certificate)),
        };
        let chain = certificate.certificates(role)?;
        let signer = provider.key_provider.load_private_key(key.key(self.key_password.as_ref())?);
        let signer = signer.map_err(|_| {
            let message = format!("the client key {key:?} is damaged, or of an unsupported type");
            Error::new(ErrorKind::Unsupported, message).with_advice(WIDER_PROVIDER)
        })?;
        let identity = CertifiedKey::new(chain, signer);
        match identity.keys_match() {
            Ok(()) | Err(rustls::Error::InconsistentKeys(InconsistentKeys::Unknown)) => {}
            // rustls cannot read it, but only the broker has to.
            Err(rustls::Error::InvalidCertificate(fault)) if is_version_1(&fault) => {}
            Err(rustls::Error::InconsistentKeys(_)) => {
                return Err(certificate
                    .fault(role, "does not belong to the client key")
                    .with_advice("put the client's own certificate first"));
            }
            Err(cause) => return Err(certificate.fault(role, format_args!("is invalid: {cause}"))),
        }
        Ok(Some(identity))
    }
}
