//! The cryptography that reqsign asks for.

use hmac::{Hmac, KeyInit, Mac};
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{Error, Result};
use rustls::SignatureScheme;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::security::tls::provider;

#[derive(Debug)]
pub(super) struct Crypto;

pub(crate) fn hmac_sha256(key: &[u8], input: &[u8]) -> [u8; 32] {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(input).finalize().into_bytes().into()
}

impl CryptoProvider for Crypto {
    /// It names the file in which AWS's command line keeps a single sign-on.
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        Ok(Sha1::digest(input).into())
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        Ok(Sha256::digest(input).into())
    }

    fn hmac_sha1(&self, _: &[u8], _: &[u8]) -> Result<[u8; 20]> {
        Err(Error::unexpected("neither AWS nor Google signs with HMAC-SHA1"))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        Ok(hmac_sha256(key, input))
    }

    fn rsa_pkcs1v15_sha256_sign(&self, key_pem: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        let keys = provider().map_err(|cause| Error::unexpected(cause.to_string()))?.key_provider;
        let key = PrivateKeyDer::from_pem_slice(key_pem).ok();
        key.and_then(|key| keys.load_private_key(key).ok())
            .and_then(|key| key.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256]))
            .and_then(|signer| signer.sign(message).ok())
            .ok_or_else(|| {
                Error::config_invalid(
                    "its private_key is not an RSA key of 2048 bits or more in PEM",
                )
            })
    }
}
