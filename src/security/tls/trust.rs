//! Whom a client trusts.

use rustls::RootCertStore;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;

use super::Options;
use super::certificate::Certificate;
use super::source::Contents;
use super::store::Password;
use super::verifier::Verifier;
use crate::{Error, Result};

impl Options {
    pub(super) fn read_trust(&self) -> Result<Vec<Contents>> {
        self.authorities.iter().map(|source| source.read("the CA bundle")).collect()
    }

    pub(super) fn verifier(
        &self,
        bundles: &[Contents],
        provider: &CryptoProvider,
    ) -> Result<Verifier> {
        let (mut roots, mut given) = (RootCertStore::empty(), Vec::new());
        for bundle in bundles {
            let certificates = self.trusted_in(bundle)?;
            // Real bundles carry relics that nobody needs.
            match RootCertStore::empty().add_parsable_certificates(certificates.iter().cloned()) {
                (0, _) => return Err(bundle.fault("holds no valid certificate")),
                (_, 0) => {}
                (_, invalid) => tracing::warn!(invalid, "passed over certificates in {bundle}"),
            }
            // A broker's own certificate vouches for that broker alone.
            let may_issue = |it: &&CertificateDer<'_>| {
                !Certificate::parse(it).is_some_and(|it| it.is_end_entity())
            };
            roots.add_parsable_certificates(certificates.iter().filter(may_issue).cloned());
            given.extend(certificates);
        }
        if bundles.is_empty() || self.keep_system_roots {
            let system = rustls_native_certs::load_native_certs();
            roots.add_parsable_certificates(system.certs);
            if roots.is_empty() && given.is_empty() {
                let cause = system.errors.first().map(ToString::to_string);
                return Err(Error::config("this system has no root certificates")
                    .with_detail(cause.as_deref())
                    .with_advice("install them, or give a ca_file"));
            }
        }
        let algorithms = provider.signature_verification_algorithms;
        Ok(Verifier { roots, given, algorithms, any_host_name: self.any_host_name })
    }

    fn trusted_in(&self, bundle: &Contents) -> Result<Vec<CertificateDer<'static>>> {
        let setting = "trust_store_password (ssl.truststore.password)";
        let password = Password { text: self.trust_store_password.as_ref(), setting };
        let Some(store) = bundle.with_role("the trust store").store(password)? else {
            return bundle.certificates();
        };
        // Of a key's chain, Java trusts the key's own certificate and no other.
        let own = store.keys.into_iter().filter_map(|entry| entry.chain.into_iter().next());
        Ok(store.trusted.into_iter().chain(own).collect())
    }
}
