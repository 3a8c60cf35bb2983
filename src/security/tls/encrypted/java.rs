//! The two schemes of Java's own with which JKS and JCEKS guard their keys.

use md5::Md5;
use sha1::{Digest, Sha1};

use super::{Cipher, Locked};

const HASH_LEN: usize = 20;

/// The data is a salt, the key under a stream of SHA-1 hashes, and a checksum.
pub(super) fn open_jks(data: &[u8], password: &str) -> Result<Vec<u8>, Locked> {
    let (salt, rest) = data.split_first_chunk::<HASH_LEN>().ok_or(Locked::Damaged)?;
    let (encrypted, checksum) = rest.split_last_chunk::<HASH_LEN>().ok_or(Locked::Damaged)?;
    let password = Vec::from_iter(password.encode_utf16().flat_map(u16::to_be_bytes));
    let hash = |bytes: &[u8]| Sha1::new_with_prefix(&password).chain_update(bytes).finalize();
    let stream = std::iter::successors(Some(hash(salt)), |last| Some(hash(last))).flatten();
    let key = Vec::from_iter(encrypted.iter().zip(stream).map(|(byte, mask)| byte ^ mask));
    if hash(&key)[..] == checksum[..] { Ok(key) } else { Err(Locked::WrongPassword) }
}

/// `PBEWithMD5AndTripleDES`: each half of the salt gives half of the key and the IV.
pub(super) fn open_jceks(
    (salt, iterations): (&[u8], u32),
    data: &[u8],
    password: &str,
) -> Result<Vec<u8>, Locked> {
    let mut salt: [u8; 8] = salt.try_into().map_err(|_| Locked::Damaged)?;
    if salt[..4] == salt[4..] {
        salt[..4].reverse();
    }
    let stretch = |half: &[u8]| {
        let hash = |last: &[u8]| Md5::new_with_prefix(last).chain_update(password).finalize();
        (1..iterations).fold(hash(half), |last, _| hash(&last))
    };
    let bytes = Vec::from_iter(salt.chunks(4).flat_map(stretch));
    Cipher::named("DES-EDE3-CBC")?.decrypt(&bytes[..24], &bytes[24..], data)
}
