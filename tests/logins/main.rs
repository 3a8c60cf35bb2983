//! Logins that need more than a password, each against its real counterpart.

#[cfg(feature = "aws-msk")]
mod aws;
#[cfg(any(feature = "aws-msk", feature = "gcp"))]
mod cloud;
#[cfg(feature = "gcp")]
mod google;
#[cfg(feature = "kerberos")]
mod kerberos;
#[cfg(feature = "oidc")]
mod oidc;
