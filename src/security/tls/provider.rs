//! The cryptography under rustls. No provider is ever installed for the whole process.

use rustls::crypto::CryptoProvider;

use crate::Result;

/// What to do about a key or a cipher that the provider in use lacks.
pub(super) const WIDER_PROVIDER: &str = if cfg!(feature = "tls-aws-lc-rs") {
    "use RSA of 2048 bits or more, P-256, P-384, P-521 or Ed25519"
} else if cfg!(feature = "tls-ring") {
    "use RSA of 2048 bits or more, P-256, P-384 or Ed25519, or build with the tls-aws-lc-rs \
     feature. ring cannot read keytool's EC keys, which lack their public half"
} else {
    "use RSA of 2048 bits or more, P-256 or P-384, or build with the tls-aws-lc-rs feature, \
     which adds P-521 and Ed25519"
};

#[cfg(feature = "tls-aws-lc-rs")]
pub(crate) fn provider() -> Result<CryptoProvider> {
    Ok(rustls::crypto::aws_lc_rs::default_provider())
}

#[cfg(all(feature = "tls-ring", not(feature = "tls-aws-lc-rs")))]
#[allow(deprecated, reason = "rustls prefers post-quantum providers, but the user chose this one")]
pub(crate) fn provider() -> Result<CryptoProvider> {
    Ok(rustls::crypto::ring::default_provider())
}

#[cfg(not(any(feature = "tls-ring", feature = "tls-aws-lc-rs")))]
pub(crate) fn provider() -> Result<CryptoProvider> {
    // It panics on a CPU that lacks its instructions.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    if graviola::util::is_cpu_supported() {
        return Ok(rustls_graviola::default_provider());
    }
    let message = "the default TLS provider needs a recent x86_64 or aarch64 CPU";
    Err(crate::Error::new(crate::ErrorKind::Unsupported, message)
        .with_advice("build with the tls-ring or the tls-aws-lc-rs feature"))
}
