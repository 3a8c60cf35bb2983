//! Private keys under a password. Weak ciphers are read too: they guard a file that is there
//! already, and have no part in a connection.

mod cipher;
mod derive;
#[cfg(feature = "key-stores")]
mod java;

use std::fmt;

pub(super) use cipher::Cipher;
use md5::Md5;
use pkcs8::ObjectIdentifier;
use pkcs8::der::{Decode, Tag};
use pkcs8::pkcs5::pbes2::{self, Kdf};
use sha1::Sha1;

use super::der;

/// Why a key did not open.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Locked {
    WrongPassword,
    Damaged,
    TooCostly,
    UnknownScheme,
    /// The cipher's name.
    LeftOut(&'static str),
}

pub(super) fn is_pkcs8(encoded: &[u8]) -> bool {
    parts(encoded).is_some()
}

/// Decrypts an `EncryptedPrivateKeyInfo`.
pub(super) fn open_pkcs8(encoded: &[u8], password: &str) -> Result<Vec<u8>, Locked> {
    let (scheme, parameters, data) = parts(encoded).ok_or(Locked::Damaged)?;
    let by_pbkdf1 = |cipher, hash: fn(&[&[u8]], u32) -> Vec<u8>| {
        let (salt, iterations) = salt_and_iterations(parameters)?;
        let bytes = hash(&[password.as_bytes(), salt], iterations);
        Cipher::named(cipher)?.decrypt(&bytes[..8], &bytes[8..16], data)
    };
    let by_pkcs12 = |cipher| {
        let (cipher, (salt, iterations)) =
            (Cipher::named(cipher)?, salt_and_iterations(parameters)?);
        let derive = |purpose, len| derive::by_pkcs12(password, salt, iterations, purpose, len);
        cipher.decrypt(&derive(1, cipher.key_len), &derive(2, cipher.iv_len), data)
    };
    match &*scheme {
        "1.2.840.113549.1.5.13" => open_pbes2(parameters, data, password),
        "1.2.840.113549.1.5.3" => by_pbkdf1("DES-CBC", derive::hash_repeatedly::<Md5>),
        "1.2.840.113549.1.5.6" => by_pbkdf1("RC2-64-CBC", derive::hash_repeatedly::<Md5>),
        "1.2.840.113549.1.5.10" => by_pbkdf1("DES-CBC", derive::hash_repeatedly::<Sha1>),
        "1.2.840.113549.1.5.11" => by_pbkdf1("RC2-64-CBC", derive::hash_repeatedly::<Sha1>),
        "1.2.840.113549.1.12.1.3" => by_pkcs12("DES-EDE3-CBC"),
        "1.2.840.113549.1.12.1.4" => by_pkcs12("DES-EDE-CBC"),
        "1.2.840.113549.1.12.1.5" => by_pkcs12("RC2-CBC"),
        "1.2.840.113549.1.12.1.6" => by_pkcs12("RC2-40-CBC"),
        #[cfg(feature = "key-stores")]
        "1.3.6.1.4.1.42.2.17.1.1" => java::open_jks(data, password),
        #[cfg(feature = "key-stores")]
        "1.3.6.1.4.1.42.2.19.1" => {
            java::open_jceks(salt_and_iterations(parameters)?, data, password)
        }
        _ => Err(Locked::UnknownScheme),
    }
}

/// Decrypts the body of a PEM key with `Proc-Type: 4,ENCRYPTED`.
pub(super) fn open_traditional(
    cipher: &Cipher,
    iv: &[u8],
    data: &[u8],
    password: &str,
) -> Result<Vec<u8>, Locked> {
    cipher.decrypt(&derive::by_openssl(password, &iv[..8])[..cipher.key_len], iv, data)
}

fn open_pbes2(parameters: &[u8], data: &[u8], password: &str) -> Result<Vec<u8>, Locked> {
    let Some(&[kdf, cipher]) = der::items(parameters, Tag::Sequence).as_deref() else {
        return Err(Locked::Damaged);
    };
    let kdf = Kdf::from_der(kdf).map_err(|_| Locked::UnknownScheme)?;
    derive::check_cost(&kdf)?;
    let (oid, iv) = algorithm(cipher).ok_or(Locked::Damaged)?;
    let Ok(cipher) = Cipher::with_oid(&oid) else {
        // This leaves AES-GCM.
        let scheme = pbes2::Parameters::from_der(parameters).ok().filter(|_| kdf.is_pbkdf2());
        let scheme = scheme.ok_or(Locked::UnknownScheme)?;
        return scheme.decrypt(password, data).map_err(|_| Locked::WrongPassword);
    };
    let iv = der::inside(iv, Tag::OctetString).ok_or(Locked::Damaged)?;
    cipher.decrypt(&derive::by_pbes2(&kdf, password, cipher.key_len)?, iv, data)
}

/// The scheme's OID, its parameters and the encrypted bytes.
fn parts(encoded: &[u8]) -> Option<(String, &[u8], &[u8])> {
    let [scheme, data] = der::items(encoded, Tag::Sequence)?[..] else { return None };
    let (oid, parameters) = algorithm(scheme)?;
    Some((oid, parameters, der::inside(data, Tag::OctetString)?))
}

fn algorithm(encoded: &[u8]) -> Option<(String, &[u8])> {
    let items = der::items(encoded, Tag::Sequence)?;
    let oid: ObjectIdentifier = Decode::from_der(items.first()?).ok()?;
    Some((oid.to_string(), items.get(1).copied().unwrap_or_default()))
}

fn salt_and_iterations(parameters: &[u8]) -> Result<(&[u8], u32), Locked> {
    let Some(&[salt, iterations]) = der::items(parameters, Tag::Sequence).as_deref() else {
        return Err(Locked::Damaged);
    };
    let iterations = u32::from_der(iterations).map_err(|_| Locked::Damaged)?;
    let salt = der::inside(salt, Tag::OctetString).filter(|salt| salt.len() <= 1024);
    Ok((salt.ok_or(Locked::Damaged)?, derive::check_iterations(iterations)?))
}

impl fmt::Display for Locked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongPassword => f.write_str("does not open with the password"),
            Self::Damaged => f.write_str("is damaged"),
            Self::TooCostly => write!(
                f,
                "asks for more than {} iterations or {} MiB to be opened",
                derive::MAX_ITERATIONS,
                derive::MAX_SCRYPT_BYTES >> 20
            ),
            Self::UnknownScheme => f.write_str("is encrypted in a way that is not supported"),
            Self::LeftOut(cipher) => {
                write!(f, "is encrypted with {cipher}, which needs the feature \"key-stores\"")
            }
        }
    }
}
