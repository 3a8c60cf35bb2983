//! AES with SHA-1 (RFC 3961 and 3962) and with SHA-2 (RFC 8009).

use std::fmt;

use aes::{Aes128, Aes256};
use cts::cipher::BlockCipherEncrypt;
use cts::{CbcCs3, Decrypt, Encrypt, KeyIvInit};
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use sha2::{Sha256, Sha384};
use subtle::ConstantTimeEq;

use crate::{Cause, Error, Result};

const BLOCK: usize = 16;
const ZERO_IV: [u8; BLOCK] = [0; BLOCK];
const KEY_FITS: &str = "a key has the length of its cipher";

/// An encryption type, by its number in the protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cipher {
    Aes128Sha1 = 17,
    Aes256Sha1 = 18,
    Aes128Sha256 = 19,
    Aes256Sha384 = 20,
}

impl Cipher {
    /// In MIT's order of preference.
    pub const ALL: [Self; 4] =
        [Self::Aes256Sha1, Self::Aes128Sha1, Self::Aes256Sha384, Self::Aes128Sha256];

    pub fn number(self) -> i64 {
        self as i64
    }

    pub fn checksum_type(self) -> i64 {
        if self.is_sha1() { self.number() - 2 } else { self.number() }
    }

    fn is_sha1(self) -> bool {
        matches!(self, Self::Aes128Sha1 | Self::Aes256Sha1)
    }

    fn key_length(self) -> usize {
        if matches!(self, Self::Aes128Sha1 | Self::Aes128Sha256) { 16 } else { 32 }
    }

    pub fn mac_length(self) -> usize {
        match self {
            Self::Aes128Sha1 | Self::Aes256Sha1 => 12,
            Self::Aes128Sha256 => 16,
            Self::Aes256Sha384 => 24,
        }
    }

    fn hmac(self, key: &[u8], parts: &[&[u8]], length: usize) -> Vec<u8> {
        fn run<M: Mac + KeyInit>(key: &[u8], parts: &[&[u8]], length: usize) -> Vec<u8> {
            let mut mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
            parts.iter().for_each(|part| mac.update(part));
            mac.finalize().into_bytes()[..length].to_vec()
        }
        match self {
            Self::Aes128Sha1 | Self::Aes256Sha1 => run::<Hmac<Sha1>>(key, parts, length),
            Self::Aes128Sha256 => run::<Hmac<Sha256>>(key, parts, length),
            Self::Aes256Sha384 => run::<Hmac<Sha384>>(key, parts, length),
        }
    }
}

/// Names any encryption type, and says why one that is not AES is of no use.
pub(crate) fn cipher_name(number: i64) -> String {
    match number {
        1..=3 => "des (refused as weak)".into(),
        5 | 7 | 16 => "des3-cbc-sha1 (refused as weak)".into(),
        17 => "aes128-cts-hmac-sha1-96".into(),
        18 => "aes256-cts-hmac-sha1-96".into(),
        19 => "aes128-cts-hmac-sha256-128".into(),
        20 => "aes256-cts-hmac-sha384-192".into(),
        23 | 24 => "arcfour-hmac (RC4, refused as weak)".into(),
        25 | 26 => "camellia (not supported)".into(),
        _ => format!("encryption type {number} (not supported)"),
    }
}

pub(crate) fn cipher_names(numbers: impl IntoIterator<Item = i64>) -> String {
    Vec::from_iter(numbers.into_iter().take(8).map(cipher_name)).join(", ")
}

/// Each kind of message is protected by keys of its own (RFC 4120, section 7.5.1, and RFC 4121).
#[derive(Clone, Copy)]
pub(crate) enum Usage {
    Timestamp = 1,
    InitialReply = 3,
    RequestChecksum = 6,
    KdcAuthenticator = 7,
    TicketReply = 8,
    ServiceAuthenticator = 11,
    ServiceReply = 12,
    AcceptorWrap = 22,
    InitiatorWrap = 24,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Checksum = 0x99,
    Encryption = 0xAA,
    Integrity = 0x55,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Key {
    pub cipher: Cipher,
    bytes: Vec<u8>,
}

impl Key {
    /// There is none for a cipher other than AES, or for bytes of the wrong length.
    pub fn new(cipher_number: i64, bytes: &[u8]) -> Option<Self> {
        let cipher = Cipher::ALL.into_iter().find(|it| it.number() == cipher_number)?;
        (bytes.len() == cipher.key_length()).then(|| Self { cipher, bytes: bytes.to_vec() })
    }

    pub fn random(cipher: Cipher) -> Result<Self> {
        Ok(Self { cipher, bytes: random::<32>()?[..cipher.key_length()].to_vec() })
    }

    pub fn expose(&self) -> &[u8] {
        &self.bytes
    }

    /// The message must not be empty, since `cts` does not treat a lone block as Kerberos does.
    pub fn encrypt(&self, usage: Usage, message: &[u8]) -> Result<Vec<u8>> {
        let plain = [&random::<BLOCK>()?, message].concat();
        let (key, mut sealed) = (self.derive(usage, Purpose::Encryption), plain.clone());
        let outcome = match key.len() {
            16 => stealing::<Aes128>(&key).encrypt(&mut sealed),
            _ => stealing::<Aes256>(&key).encrypt(&mut sealed),
        };
        outcome.expect("the random prefix fills a block");
        sealed.extend(self.integrity(usage, &plain, &sealed));
        Ok(sealed)
    }

    /// Gives nothing unless the message was encrypted with this key for this usage.
    pub fn decrypt(&self, usage: Usage, message: &[u8]) -> Option<Vec<u8>> {
        let length =
            message.len().checked_sub(self.cipher.mac_length()).filter(|it| *it > BLOCK)?;
        let (sealed, mac) = message.split_at(length);
        let (key, mut plain) = (self.derive(usage, Purpose::Encryption), sealed.to_vec());
        match key.len() {
            16 => stealing::<Aes128>(&key).decrypt(&mut plain).ok()?,
            _ => stealing::<Aes256>(&key).decrypt(&mut plain).ok()?,
        }
        bool::from(self.integrity(usage, &plain, sealed).ct_eq(mac)).then(|| plain.split_off(BLOCK))
    }

    pub fn checksum(&self, usage: Usage, parts: &[&[u8]]) -> Vec<u8> {
        self.cipher.hmac(&self.derive(usage, Purpose::Checksum), parts, self.cipher.mac_length())
    }

    pub fn verifies(&self, usage: Usage, parts: &[&[u8]], checksum: &[u8]) -> bool {
        self.checksum(usage, parts).ct_eq(checksum).into()
    }

    fn integrity(&self, usage: Usage, plain: &[u8], sealed: &[u8]) -> Vec<u8> {
        let parts: &[&[u8]] = if self.cipher.is_sha1() { &[plain] } else { &[&ZERO_IV, sealed] };
        self.cipher.hmac(&self.derive(usage, Purpose::Integrity), parts, self.cipher.mac_length())
    }

    fn derive(&self, usage: Usage, purpose: Purpose) -> Vec<u8> {
        let label = [0, 0, 0, usage as u8, purpose as u8];
        if !self.cipher.is_sha1() {
            let is_whole = purpose == Purpose::Encryption;
            let length = if is_whole { self.bytes.len() } else { self.cipher.mac_length() };
            let bits = (length as u32 * 8).to_be_bytes();
            return self.cipher.hmac(&self.bytes, &[&[0, 0, 0, 1], &label, &[0], &bits], length);
        }
        let (mut block, mut derived) = (fold(label).into(), Vec::new());
        while derived.len() < self.bytes.len() {
            match self.bytes.len() {
                16 => {
                    Aes128::new_from_slice(&self.bytes).expect(KEY_FITS).encrypt_block(&mut block)
                }
                _ => Aes256::new_from_slice(&self.bytes).expect(KEY_FITS).encrypt_block(&mut block),
            }
            derived.extend_from_slice(&block);
        }
        derived
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Key").field("cipher", &self.cipher).finish_non_exhaustive()
    }
}

/// CBC with ciphertext stealing.
fn stealing<C: BlockCipherEncrypt + KeyInit>(key: &[u8]) -> CbcCs3<C> {
    CbcCs3::new_from_slices(key, &ZERO_IV).expect(KEY_FITS)
}

/// RFC 3961's n-fold, from 40 bits to 128: sixteen copies, each turned 13 bits further to the
/// right, are cut into blocks, and those are added with the carry going round.
fn fold(label: [u8; 5]) -> [u8; BLOCK] {
    let label = label.iter().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
    let copies = Vec::from_iter((0..BLOCK).flat_map(|index| {
        let turn = 13 * index % 40;
        (label >> turn | label << (40 - turn)).to_be_bytes().into_iter().skip(3)
    }));
    let sum = copies.as_chunks().0.iter().fold(0u128, |sum, block| {
        let (sum, carry) = sum.overflowing_add(u128::from_be_bytes(*block));
        sum + u128::from(carry)
    });
    sum.to_be_bytes()
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|cause| {
        Error::new(Cause::Outage, format!("the system gives no random numbers: {cause}"))
    })?;
    Ok(bytes)
}

/// For nonces and sequence numbers, which some programs read as signed and count up from.
pub(crate) fn random_number() -> Result<u32> {
    Ok(u32::from_be_bytes(random()?) >> 2)
}
