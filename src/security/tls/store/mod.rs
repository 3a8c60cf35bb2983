//! Key stores. They are known by their content, since keytool writes PKCS#12 into `.jks` files too.

#[cfg(feature = "key-stores")]
mod jks;
#[cfg(feature = "key-stores")]
mod pkcs12;

use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::source::Contents;
use crate::Result;
use crate::security::Secret;

#[derive(Clone, Copy)]
pub(super) enum StoreFormat {
    /// JCEKS has the same layout.
    Jks,
    Pkcs12,
}

pub(super) struct Password<'a> {
    pub text: Option<&'a Secret>,
    /// The setting that gives it, for errors.
    pub setting: &'static str,
}

#[derive(Default)]
pub(super) struct Store {
    pub keys: Vec<KeyEntry>,
    /// Those that are there to be trusted, and not as a part of a key's chain.
    pub trusted: Vec<CertificateDer<'static>>,
}

pub(super) struct KeyEntry {
    pub key: StoredKey,
    /// The key's own certificate is first.
    pub chain: Vec<CertificateDer<'static>>,
}

#[cfg_attr(not(feature = "key-stores"), expect(dead_code))]
pub(super) enum StoredKey {
    Open(PrivateKeyDer<'static>),
    /// It may have a password of its own.
    Encrypted(Vec<u8>),
}

impl StoreFormat {
    pub(super) fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xfe, 0xed, 0xfe, 0xed, ..] | [0xce, 0xce, 0xce, 0xce, ..] => Some(Self::Jks),
            // A sequence that starts with the version 3.
            [0x30, length @ 0x80..=0x84, rest @ ..] => {
                let content = rest.get(usize::from(length - 0x80)..)?;
                content.starts_with(&[0x02, 0x01, 0x03]).then_some(Self::Pkcs12)
            }
            _ => None,
        }
    }
}

impl Contents {
    /// `None` if it is no store.
    pub(super) fn store(&self, password: Password<'_>) -> Result<Option<Store>> {
        let [bytes] = &self.files[..] else { return Ok(None) };
        StoreFormat::of(bytes).map(|format| self.open(format, bytes, password)).transpose()
    }

    #[cfg(feature = "key-stores")]
    fn open(&self, format: StoreFormat, bytes: &[u8], password: Password<'_>) -> Result<Store> {
        let Password { text, setting } = password;
        let text = text.map(Secret::expose).filter(|text| !text.is_empty());
        let opened = match format {
            StoreFormat::Jks => jks::read(bytes, text),
            StoreFormat::Pkcs12 => pkcs12::read(bytes, text.unwrap_or_default()),
        };
        opened.map_err(|fault| match fault {
            Fault::Password if text.is_none() => {
                self.fault("has a password").with_advice(format!("set {setting}"))
            }
            Fault::Password => (self.fault("does not open with the password, or is damaged"))
                .with_advice(format!("check {setting}")),
            Fault::Other(reason) => self.fault(reason),
        })
    }

    #[cfg(not(feature = "key-stores"))]
    fn open(&self, format: StoreFormat, _: &[u8], password: Password<'_>) -> Result<Store> {
        let Password { text: _text, setting: _setting } = password;
        let name = match format {
            StoreFormat::Jks => "a Java key store",
            StoreFormat::Pkcs12 => "a PKCS#12 store",
        };
        let error = self.fault(format_args!("is {name}, which this build cannot read"));
        Err(error.with_advice("enable the feature \"key-stores\""))
    }
}

#[cfg(feature = "key-stores")]
enum Fault {
    /// A checksum that depends on the password is wrong.
    Password,
    Other(&'static str),
}

#[cfg(feature = "key-stores")]
const DAMAGED: Fault = Fault::Other("is damaged or cut off");
