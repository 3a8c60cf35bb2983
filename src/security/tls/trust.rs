//! Whom a client trusts.

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;

use super::Options;
use super::certificate::Certificate;
use super::source::Contents;
use super::store::Password;
use crate::{Error, Result};

pub(super) type Certificates = Vec<CertificateDer<'static>>;

impl Options {
    /// Only a store can be whole and still hold none.
    pub(super) fn trusted_in(&self, bundle: &Contents) -> Result<Certificates> {
        let setting = "trust_store_password (ssl.truststore.password)";
        let password = Password { text: self.trust_store_password.as_ref(), setting };
        let certificates = match bundle.with_role("the trust store").store(password)? {
            None => bundle.certificates()?,
            Some(store) => {
                // Of a key's chain, Java trusts the key's own certificate and no other.
                let own = store.keys.into_iter().filter_map(|it| it.chain.into_iter().next());
                store.trusted.into_iter().chain(own).collect()
            }
        };
        // Real bundles carry relics that nobody needs.
        match RootCertStore::empty().add_parsable_certificates(certificates.iter().cloned()) {
            (_, 0) => {}
            (0, _) => return Err(bundle.fault("holds no valid certificate")),
            (_, invalid) => tracing::warn!(invalid, "passed over certificates in {bundle}"),
        }
        Ok(certificates)
    }

    /// It is empty if they are not asked for.
    pub(super) fn system_roots(&self) -> Result<RootCertStore> {
        let mut roots = RootCertStore::empty();
        if self.authorities.is_empty() || self.keep_system_roots {
            let system = rustls_native_certs::load_native_certs();
            roots.add_parsable_certificates(system.certs);
            if roots.is_empty() && self.authorities.is_empty() {
                let cause = system.errors.first().map(ToString::to_string);
                return Err(Error::config("this system has no root certificates")
                    .with_detail(cause.as_deref())
                    .with_advice("install them, or give a ca_file"));
            }
        }
        Ok(roots)
    }
}

/// Adds those that may issue others. A broker's own certificate vouches for that broker alone.
pub(super) fn with_authorities(mut roots: RootCertStore, given: &Certificates) -> RootCertStore {
    let may_issue =
        |it: &&CertificateDer<'_>| !Certificate::parse(it).is_some_and(|it| it.is_end_entity());
    roots.add_parsable_certificates(given.iter().filter(may_issue).cloned());
    roots
}
