//! From a password to the bytes of a key, in each way that OpenSSL and keytool have.

use md5::Md5;
use pbkdf2::pbkdf2_hmac;
use pkcs8::pkcs5::pbes2::{Kdf, Pbkdf2Prf};
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::Locked;

/// A few seconds of work. OpenSSL takes 2,048, and keytool at most 200,000.
pub(super) const MAX_ITERATIONS: u32 = 10_000_000;
/// The memory of scrypt, times its passes. OpenSSL takes 16 MiB, and reads up to 32 MiB.
pub(super) const MAX_SCRYPT_BYTES: u128 = 32 << 20;

pub(super) fn check_iterations(iterations: u32) -> Result<u32, Locked> {
    match iterations {
        0 => Err(Locked::Damaged),
        1..=MAX_ITERATIONS => Ok(iterations),
        _ => Err(Locked::TooCostly),
    }
}

pub(super) fn check_cost(kdf: &Kdf) -> Result<(), Locked> {
    match kdf {
        Kdf::Pbkdf2(given) => check_iterations(given.iteration_count).map(drop),
        Kdf::Scrypt(given) => {
            let passes = u128::from(given.block_size) * u128::from(given.parallelization);
            let bytes = 128 * u128::from(given.cost_parameter) * passes;
            (bytes <= MAX_SCRYPT_BYTES).then_some(()).ok_or(Locked::TooCostly)
        }
        _ => Err(Locked::UnknownScheme),
    }
}

/// PBKDF2 or scrypt, whose cost has been checked.
pub(super) fn by_pbes2(kdf: &Kdf, password: &str, len: usize) -> Result<Vec<u8>, Locked> {
    let (mut key, password) = (vec![0; len], password.as_bytes());
    if let Some(given) = kdf.scrypt() {
        let has_zero = given.block_size == 0 || given.parallelization == 0;
        let log_n = given.cost_parameter.checked_ilog2().filter(|_| !has_zero);
        let (r, p) = (given.block_size.into(), given.parallelization.into());
        let cost = log_n.and_then(|log_n| scrypt::Params::new(log_n as u8, r, p).ok());
        scrypt::scrypt(password, given.salt.as_ref(), &cost.ok_or(Locked::Damaged)?, &mut key)
            .map_err(|_| Locked::Damaged)?;
        return Ok(key);
    }
    let given = kdf.pbkdf2().ok_or(Locked::UnknownScheme)?;
    let derive = match given.prf {
        Pbkdf2Prf::HmacWithSha1 => pbkdf2_hmac::<Sha1>,
        Pbkdf2Prf::HmacWithSha224 => pbkdf2_hmac::<Sha224>,
        Pbkdf2Prf::HmacWithSha256 => pbkdf2_hmac::<Sha256>,
        Pbkdf2Prf::HmacWithSha384 => pbkdf2_hmac::<Sha384>,
        Pbkdf2Prf::HmacWithSha512 => pbkdf2_hmac::<Sha512>,
        _ => return Err(Locked::UnknownScheme),
    };
    derive(password, given.salt.as_ref(), given.iteration_count, &mut key);
    Ok(key)
}

/// Hashes the input, and then each hash in turn. On a password and a salt, this is PBKDF1.
pub(super) fn hash_repeatedly<D: Digest>(input: &[&[u8]], iterations: u32) -> Vec<u8> {
    (1..iterations).fold(D::digest(input.concat()), |hash, _| D::digest(hash)).to_vec()
}

/// OpenSSL's `EVP_BytesToKey`, as its traditional PEM uses it. No key is longer than two hashes.
pub(super) fn by_openssl(password: &str, salt: &[u8]) -> Vec<u8> {
    let first = hash_repeatedly::<Md5>(&[password.as_bytes(), salt], 1);
    let second = hash_repeatedly::<Md5>(&[&first, password.as_bytes(), salt], 1);
    [first, second].concat()
}

/// RFC 7292, appendix B.2, with SHA-1. `purpose` is 1 for a key and 2 for an IV.
pub(super) fn by_pkcs12(
    password: &str,
    salt: &[u8],
    iterations: u32,
    purpose: u8,
    len: usize,
) -> Vec<u8> {
    const BLOCK: usize = 64;
    let fill_blocks = |bytes: &[u8]| {
        Vec::from_iter(bytes.iter().copied().cycle().take(bytes.len().next_multiple_of(BLOCK)))
    };
    let password = Vec::from_iter(password.encode_utf16().chain([0]).flat_map(u16::to_be_bytes));
    let (mut input, mut key) = ([fill_blocks(salt), fill_blocks(&password)].concat(), Vec::new());
    while key.len() < len {
        let hash = hash_repeatedly::<Sha1>(&[&[purpose; BLOCK], &input], iterations);
        // Each block, as one big number, gains the hash and one.
        for block in input.chunks_mut(BLOCK) {
            let mut carry = 1;
            for (byte, added) in block.iter_mut().zip(fill_blocks(&hash)).rev() {
                [carry, *byte] =
                    (u16::from(*byte) + u16::from(added) + u16::from(carry)).to_be_bytes();
            }
        }
        key.extend(hash);
    }
    key.truncate(len);
    key
}
