//! JSON Web Signatures (RFC 7518), made by the TLS provider in use.

use pkcs8::der::Decode;
use pkcs8::der::asn1::UintRef;
use rustls::SignatureScheme;

use super::input::Input;
use crate::security::Secret;
use crate::security::tls::{signing_key, signing_key_from_pem};
use crate::{Error, Result};

const ALGORITHMS: [(&str, SignatureScheme); 3] = [
    ("RS256", SignatureScheme::RSA_PKCS1_SHA256),
    ("PS256", SignatureScheme::RSA_PSS_SHA256),
    ("ES256", SignatureScheme::ECDSA_NISTP256_SHA256),
];
const P256_BYTES: usize = 32;

pub(super) struct Signer {
    pub algorithm: &'static str,
    signer: Box<dyn rustls::sign::Signer>,
}

impl Signer {
    /// Takes whichever of the `wanted` algorithms suits the key. It blocks.
    pub(super) fn load(key: &Input, password: Option<&Secret>, wanted: &[&str]) -> Result<Self> {
        let key = match key {
            Input::File(path) => signing_key(path, password)?,
            Input::Text(pem) => signing_key_from_pem(pem.expose(), password)?,
        };
        let signer =
            (ALGORITHMS.into_iter()).filter(|(algorithm, _)| wanted.contains(algorithm)).find_map(
                |(algorithm, it)| Some(Self { algorithm, signer: key.choose_scheme(&[it])? }),
            );
        signer.ok_or_else(|| {
            Error::config(format!("the key does not suit the algorithm {}", wanted.join(" or ")))
                .with_advice("ES256 takes a P-256 key, and the others an RSA key")
        })
    }

    pub(super) fn sign(&self, content: &[u8]) -> Result<Vec<u8>> {
        let signature = self.signer.sign(content).map_err(|it| Error::config(it.to_string()))?;
        if self.signer.scheme() != SignatureScheme::ECDSA_NISTP256_SHA256 {
            return Ok(signature);
        }
        fixed_width(&signature).ok_or_else(|| Error::config("the signature is malformed"))
    }
}

/// TLS has ECDSA's two numbers in DER, and a JWT has them side by side at their full width.
fn fixed_width(der: &[u8]) -> Option<Vec<u8>> {
    let numbers: [UintRef<'_>; 2] = Vec::from_der(der).ok()?.try_into().ok()?;
    let mut signature = Vec::new();
    for number in numbers.iter().map(UintRef::as_bytes) {
        signature.resize(signature.len() + P256_BYTES.checked_sub(number.len())?, 0);
        signature.extend(number);
    }
    Some(signature)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_number_is_padded_and_a_sign_byte_is_dropped() {
        let der = [&[0x30, 38, 0x02, 1, 7, 0x02, 33, 0][..], &[0xff; 32]].concat();
        assert_eq!(fixed_width(&der).unwrap(), [&[0; 31][..], &[7], &[0xff; 32]].concat());
        assert_eq!(fixed_width(&der[..39]), None);
    }
}
