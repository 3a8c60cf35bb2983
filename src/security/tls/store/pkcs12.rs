//! PKCS#12: bags of keys and of certificates, which are put together here.

use p12_keystore::error::Error;
use p12_keystore::{CertificateBag, Pkcs12Archive, Pkcs12Limits, PrivateKeyBag};
use pkcs8::der::ErrorKind::OidUnknown;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{DAMAGED, Fault, KeyEntry, Store, StoredKey};

/// TLS libraries follow no longer chain.
const MAX_CHAIN: usize = 10;
/// Each key is looked for among all certificates.
const MAX_KEYS: usize = 1000;
const UNSUPPORTED: Fault =
    Fault::Other("is damaged, or has a cipher that is not supported; export it again with AES");

pub(super) fn read(bytes: &[u8], password: &str) -> Result<Store, Fault> {
    // Under scrypt the file would decide how much memory is taken.
    let limits = Pkcs12Limits::default().allow_scrypt(false);
    let archive = Pkcs12Archive::from_pkcs12_with_limits(bytes, password, &limits);
    let Pkcs12Archive { keys, certs, .. } = archive.map_err(|error| match error {
        Error::MacError(_) | Error::UnpadError | Error::Pkcs5Error(_) => Fault::Password,
        Error::InvalidParameters => {
            Fault::Other("asks for scrypt, or for over 1,000,000 iterations, to be opened")
        }
        Error::UnsupportedEncryptionScheme | Error::UnsupportedMacAlgorithm => UNSUPPORTED,
        Error::DerError(cause) if matches!(cause.kind(), OidUnknown { .. }) => UNSUPPORTED,
        // Only some libraries write lengths that are left open.
        _ if bytes.get(1) == Some(&0x80) => {
            Fault::Other("is in BER, which is not read; copy it with keytool -importkeystore")
        }
        _ => DAMAGED,
    })?;
    if keys.len() > MAX_KEYS {
        return Err(Fault::Other("holds over 1,000 keys"));
    }
    // keytool marks what is to be trusted. OpenSSL does not, but its trust stores hold no key.
    let trusted = certs.iter().filter(|bag| bag.trusted || keys.is_empty()).map(encoded).collect();
    let entry = |bag: &PrivateKeyBag| KeyEntry {
        key: StoredKey::Open(PrivateKeyDer::Pkcs8(bag.key.as_der().to_vec().into())),
        chain: chain_of(bag, &certs),
    };
    Ok(Store { keys: keys.iter().map(entry).collect(), trusted })
}

fn chain_of(key: &PrivateKeyBag, bags: &[CertificateBag]) -> Vec<CertificateDer<'static>> {
    let id = key.local_key_id.as_ref().map(AsRef::as_ref);
    let own = bags.iter().find(|bag| bag.local_key_id.as_deref() == id && !bag.trusted);
    let chain = std::iter::successors(own, |bag| {
        let issuer = Some(bag.cert.issuer()).filter(|issuer| *issuer != bag.cert.subject())?;
        bags.iter().find(|other| other.cert.subject() == issuer)
    });
    chain.take(MAX_CHAIN).map(encoded).collect()
}

fn encoded(bag: &CertificateBag) -> CertificateDer<'static> {
    bag.cert.as_der().to_vec().into()
}
