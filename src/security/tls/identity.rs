//! The certificates and keys with which a client proves who it is.

use std::sync::Arc;

use rustls::client::ResolvesClientCert;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SigningKey};
use rustls::{InconsistentKeys, SignatureScheme};

use super::certificate::{Certificate, readable};
use super::provider::WIDER_PROVIDER;
use super::source::Contents;
use super::store::{KeyEntry, Password, StoredKey};
use super::{Options, encrypted};
use crate::{Error, ErrorKind, Result};

/// Each key of a store is stretched from its password apart, which takes time.
const MAX_KEYS: usize = 100;

/// Only a key store can hold more than one.
#[derive(Debug, Default)]
pub(super) struct Identities(Vec<Arc<CertifiedKey>>);

impl Options {
    /// The certificate if there is one, and then the key if it is apart.
    pub(super) fn read_identity(&self) -> Result<Vec<Contents>> {
        if self.certificate.is_none() && self.key.is_some() {
            return Err(Error::config("the client key has no certificate"));
        }
        let certificate = self.certificate.iter().map(|it| it.read("the client certificate"));
        certificate.chain(self.key.iter().map(|it| it.read("the client key"))).collect()
    }

    pub(super) fn identities(
        &self,
        files: &[Contents],
        provider: &CryptoProvider,
    ) -> Result<Identities> {
        let [certificate, apart @ ..] = files else { return Ok(Identities::default()) };
        let text = self.key_store_password.as_ref().or(self.key_password.as_ref());
        let password = Password { text, setting: "key_store_password (ssl.keystore.password)" };
        let file = certificate.with_role("the key store");
        if let Some(store) = file.store(password)? {
            if let Some(key) = apart.first() {
                return Err(file.fault(format_args!("has its own keys, so {key} is one too many")));
            }
            return self.identities_in_store(&file, store.keys, provider);
        }
        let chain = certificate.certificates()?;
        let file =
            apart.first().cloned().unwrap_or_else(|| certificate.with_role("the client key"));
        let signer = signer(file.key(self.key_password.as_ref())?, &file, provider)?;
        Ok(Identities(vec![pair(chain, signer, certificate)?]))
    }

    fn identities_in_store(
        &self,
        file: &Contents,
        entries: Vec<KeyEntry>,
        provider: &CryptoProvider,
    ) -> Result<Identities> {
        if entries.len() > MAX_KEYS {
            return Err(file.fault(format_args!("holds over {MAX_KEYS} keys")));
        }
        let password = self.key_password.as_ref().or(self.key_store_password.as_ref());
        let (mut usable, mut unsupported) = (Vec::new(), None);
        for KeyEntry { key, chain } in entries {
            let key = match key {
                StoredKey::Open(key) => key,
                StoredKey::Encrypted(der) => file
                    .with_role("a key in the key store")
                    .unlock(password, |password| encrypted::open_pkcs8(&der, password))?,
            };
            match signer(key, file, provider) {
                Ok(signer) => usable.push(pair(chain, signer, file)?),
                Err(error) => unsupported = Some(error),
            }
        }
        match unsupported {
            Some(error) if usable.is_empty() => return Err(error),
            Some(error) => tracing::warn!("{error}"),
            // Files that name the trust store twice work in Java.
            None if usable.is_empty() => tracing::warn!("{file} holds no key, so none is offered"),
            None => {}
        }
        Ok(Identities(usable))
    }
}

pub(super) fn signer(
    key: PrivateKeyDer<'static>,
    file: &Contents,
    provider: &CryptoProvider,
) -> Result<Arc<dyn SigningKey>> {
    provider.key_provider.load_private_key(key).map_err(|_| {
        let message = format!("{file} is damaged, or has a key of an unsupported type");
        Error::new(ErrorKind::Unsupported, message).with_advice(WIDER_PROVIDER)
    })
}

fn pair(
    chain: Vec<CertificateDer<'static>>,
    signer: Arc<dyn SigningKey>,
    file: &Contents,
) -> Result<Arc<CertifiedKey>> {
    let own = chain.first().ok_or_else(|| file.fault("has a key without a certificate"))?;
    match CertifiedKey::new(vec![readable(own).into()], signer.clone()).keys_match() {
        Ok(()) | Err(rustls::Error::InconsistentKeys(InconsistentKeys::Unknown)) => {
            Ok(Arc::new(CertifiedKey::new(chain, signer)))
        }
        Err(rustls::Error::InconsistentKeys(_)) => Err(file
            .fault("does not belong to the client key")
            .with_advice("put the client's own certificate first")),
        Err(cause) => Err(file.fault(format_args!("is invalid: {cause}")).with_source(cause)),
    }
}

impl ResolvesClientCert for Identities {
    /// As in Java, the first that has an issuer whom the broker names. Failing that, the broker is
    /// left to judge the first of all.
    fn resolve(&self, issuers: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let suits = |identity: &&Arc<CertifiedKey>| {
            let mut chain = identity.cert.iter().filter_map(|it| Certificate::parse(it));
            identity.key.choose_scheme(schemes).is_some()
                && (issuers.is_empty() || chain.any(|it| issuers.contains(&it.issuer())))
        };
        self.0.iter().find(suits).or(self.0.first()).cloned()
    }

    fn has_certs(&self) -> bool {
        !self.0.is_empty()
    }
}
