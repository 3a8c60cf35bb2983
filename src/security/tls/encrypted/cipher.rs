//! The ciphers that keys are encrypted with, all in CBC mode.

use aes::{Aes128, Aes192, Aes256};
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockCipherDecrypt, BlockModeDecrypt, InnerIvInit, KeyInit};
use des::{Des, TdesEde2, TdesEde3};

use super::Locked;

/// Takes the key, the IV and the data.
type Decrypt = fn(&[u8], &[u8], &[u8]) -> Option<Vec<u8>>;

pub(in super::super) struct Cipher {
    /// OpenSSL's.
    name: &'static str,
    oid: &'static str,
    pub key_len: usize,
    pub iv_len: usize,
    /// `None` if this build lacks it.
    decrypt: Option<Decrypt>,
}

/// Hardly anyone chooses these, so the default build does without their crates.
macro_rules! rare {
    ($cipher:ty) => {{
        #[cfg(feature = "key-stores")]
        let decrypt: Option<Decrypt> = Some(decrypt::<$cipher>);
        #[cfg(not(feature = "key-stores"))]
        let decrypt = None;
        decrypt
    }};
}

macro_rules! ciphers {
    ($($name:literal, $oid:literal, $key_len:literal, $iv_len:literal, $decrypt:expr;)+) => {
        &[$(Cipher { name: $name, oid: $oid, key_len: $key_len, iv_len: $iv_len, decrypt: $decrypt }),+]
    };
}

static CIPHERS: &[Cipher] = ciphers! {
    "AES-128-CBC", "2.16.840.1.101.3.4.1.2", 16, 16, Some(decrypt::<Aes128>);
    "AES-192-CBC", "2.16.840.1.101.3.4.1.22", 24, 16, Some(decrypt::<Aes192>);
    "AES-256-CBC", "2.16.840.1.101.3.4.1.42", 32, 16, Some(decrypt::<Aes256>);
    "DES-CBC", "1.3.14.3.2.7", 8, 8, Some(decrypt::<Des>);
    "DES-EDE-CBC", "", 16, 8, Some(decrypt::<TdesEde2>);
    "DES-EDE3-CBC", "1.2.840.113549.3.7", 24, 8, Some(decrypt::<TdesEde3>);
    "ARIA-128-CBC", "1.2.410.200046.1.1.2", 16, 16, rare!(aria::Aria128);
    "ARIA-192-CBC", "1.2.410.200046.1.1.7", 24, 16, rare!(aria::Aria192);
    "ARIA-256-CBC", "1.2.410.200046.1.1.12", 32, 16, rare!(aria::Aria256);
    "CAMELLIA-128-CBC", "1.2.392.200011.61.1.1.1.2", 16, 16, rare!(camellia::Camellia128);
    "CAMELLIA-192-CBC", "1.2.392.200011.61.1.1.1.3", 24, 16, rare!(camellia::Camellia192);
    "CAMELLIA-256-CBC", "1.2.392.200011.61.1.1.1.4", 32, 16, rare!(camellia::Camellia256);
    "RC2-40-CBC", "", 5, 8, rare!(rc2::Rc2);
    "RC2-64-CBC", "", 8, 8, rare!(rc2::Rc2);
    "RC2-CBC", "", 16, 8, rare!(rc2::Rc2);
};

impl Cipher {
    pub(in super::super) fn named(name: &str) -> Result<&'static Self, Locked> {
        let cipher = CIPHERS.iter().find(|cipher| cipher.name.eq_ignore_ascii_case(name));
        cipher.ok_or(Locked::UnknownScheme)
    }

    pub(super) fn with_oid(oid: &str) -> Result<&'static Self, Locked> {
        CIPHERS.iter().find(|cipher| cipher.oid == oid).ok_or(Locked::UnknownScheme)
    }

    pub(super) fn decrypt(&self, key: &[u8], iv: &[u8], data: &[u8]) -> Result<Vec<u8>, Locked> {
        let decrypt = self.decrypt.ok_or(Locked::LeftOut(self.name))?;
        if iv.len() != self.iv_len || !data.len().is_multiple_of(self.iv_len) {
            return Err(Locked::Damaged);
        }
        decrypt(key, iv, data).ok_or(Locked::WrongPassword)
    }
}

fn decrypt<C: BlockCipherDecrypt + KeyInit>(key: &[u8], iv: &[u8], data: &[u8]) -> Option<Vec<u8>> {
    let mode = cbc::Decryptor::inner_iv_slice_init(C::new_from_slice(key).ok()?, iv).ok()?;
    mode.decrypt_padded_vec::<Pkcs7>(data).ok()
}
