//! What OAUTHBEARER and mechanisms of your own are made with. [`Sasl`] has the built-in ones.

#[cfg(feature = "aws-msk")]
mod aws;
#[cfg(feature = "__cloud")]
mod cloud;
#[cfg(feature = "gcp")]
mod google;
#[cfg(feature = "kerberos")]
mod kerberos;
mod mechanism;
mod oauth;
#[cfg(feature = "oidc")]
pub(crate) mod oidc;
mod plain;
#[cfg(any(feature = "oidc", feature = "__cloud", feature = "kerberos"))]
mod renewing;
mod replaceable;
mod scram;

use std::fmt;
use std::sync::Arc;

#[cfg(feature = "aws-msk")]
pub use aws::{Aws, AwsCredentials};
#[cfg(feature = "gcp")]
pub use google::Google;
#[cfg(feature = "kerberos")]
pub use kerberos::Kerberos;
pub(crate) use mechanism::Courier;
use mechanism::DynMechanism;
pub use mechanism::{BoxError, Exchange, Mechanism};
use oauth::OAuthBearer;
pub use oauth::Token;
#[cfg(feature = "oidc")]
pub use oidc::{Assertion, Oidc};
use plain::Plain;
pub(crate) use replaceable::Replaceable;
pub(crate) use scram::Hash;
use scram::Scram;

use super::Secret;
use crate::transport::Route;
use crate::{Error, ErrorKind, Result};

/// How a client proves who it is. Give it to [`ClientBuilder::sasl`](crate::ClientBuilder::sasl).
///
/// SASL does not encrypt. Without TLS, PLAIN's password and OAUTHBEARER's token go in the clear.
#[derive(Clone)]
pub struct Sasl(Result<Arc<dyn DynMechanism>>);

impl Sasl {
    /// The PLAIN mechanism.
    pub fn plain(username: impl Into<String>, password: impl Into<String>) -> Self {
        Self::with_login(username.into(), password.into(), Plain)
    }

    /// The SCRAM-SHA-256 mechanism. The broker has to prove that it knows the password too.
    pub fn scram_sha_256(username: impl Into<String>, password: impl Into<String>) -> Self {
        Self::with_login(username.into(), password.into(), |login| Scram::new(Hash::Sha256, login))
    }

    /// The SCRAM-SHA-512 mechanism. The broker has to prove that it knows the password too.
    pub fn scram_sha_512(username: impl Into<String>, password: impl Into<String>) -> Self {
        Self::with_login(username.into(), password.into(), |login| Scram::new(Hash::Sha512, login))
    }

    /// A delegation token (KIP-48) over SCRAM-SHA-256. `hmac` is in base64, as Kafka's tools print it.
    pub fn delegation_token_sha_256(token_id: impl Into<String>, hmac: impl Into<String>) -> Self {
        Self::with_login(token_id.into(), hmac.into(), |it| Scram::new(Hash::Sha256, it).of_token())
    }

    /// As [`delegation_token_sha_256`](Self::delegation_token_sha_256), over SCRAM-SHA-512.
    pub fn delegation_token_sha_512(token_id: impl Into<String>, hmac: impl Into<String>) -> Self {
        Self::with_login(token_id.into(), hmac.into(), |it| Scram::new(Hash::Sha512, it).of_token())
    }

    /// The OAUTHBEARER mechanism.
    ///
    /// `provider` is called whenever a connection authenticates, unless its last token is still
    /// [good](Token::valid_for). It has the connect timeout to answer. Its failure counts as an
    /// outage, so a running client tries again. Its future is dropped if it takes longer.
    pub fn oauth_bearer<F, Fetching, E>(provider: F) -> Self
    where
        F: Fn() -> Fetching + Send + Sync + 'static,
        Fetching: Future<Output = Result<Token, E>> + Send + 'static,
        E: Into<BoxError>,
    {
        Self::custom(OAuthBearer::new(provider))
    }

    /// A mechanism of your own.
    pub fn custom(mechanism: impl Mechanism) -> Self {
        Self(Ok(Arc::new(mechanism)))
    }

    /// A login that cannot work. `connect` reports the error before it opens any connection.
    pub(crate) fn invalid(error: Error) -> Self {
        Self(Err(error))
    }

    fn with_login<M: Mechanism>(
        username: String,
        password: String,
        mechanism: impl FnOnce(Login) -> M,
    ) -> Self {
        for (name, text) in [("user name", &username), ("password", &password)] {
            if text.is_empty() || text.contains('\0') {
                let message = format!("the SASL {name} is empty, or holds a zero byte");
                return Self::invalid(Error::config(message));
            }
        }
        Self::custom(mechanism(Login { username, password: password.into() }))
    }

    /// The mechanism's name, or what is wrong with the credentials.
    pub(crate) fn name(&self) -> Result<&str> {
        self.0.as_ref().map(|mechanism| mechanism.name()).map_err(Error::clone)
    }

    /// Runs the mechanism's whole exchange with one broker.
    pub(crate) async fn authenticate(
        &self,
        host: &str,
        port: u16,
        route: &Route,
        courier: &mut dyn Courier,
    ) -> Result<()> {
        let mechanism = self.0.as_ref().map_err(Error::clone)?;
        let mut exchange = Exchange::new(host, port, route, courier);
        let outcome = mechanism.authenticate(&mut exchange).await;
        // A mechanism that overlooks the broker's refusal has not got in for that.
        exchange.into_outcome()?;
        outcome.map_err(|cause| match cause.downcast::<Error>() {
            Ok(error) => *error,
            Err(cause) => {
                let message = format!("{} authentication failed: {cause}", mechanism.name());
                Error::new(ErrorKind::Authentication, message).with_source(cause)
            }
        })
    }
}

impl fmt::Debug for Sasl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mechanism = self.name().unwrap_or("invalid");
        f.debug_struct("Sasl").field("mechanism", &mechanism).finish_non_exhaustive()
    }
}

/// Kafka takes both as UTF-8, without SASLprep.
struct Login {
    username: String,
    password: Secret,
}
