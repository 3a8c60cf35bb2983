//! OAUTHBEARER (RFC 7628), with Kafka's extensions (KIP-342).

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;

#[cfg(feature = "oidc")]
use super::renewing::{Lease, Renewing};
use super::{BoxError, Exchange, Mechanism};
use crate::runtime::{FOREVER, now};
use crate::security::Secret;
use crate::{Error, ErrorKind};

const SEPARATOR: char = '\u{1}';

/// A bearer token, as a provider for [`Sasl::oauth_bearer`](super::Sasl::oauth_bearer) gives it.
#[derive(Clone)]
#[must_use]
pub struct Token {
    value: Secret,
    extensions: BTreeMap<String, String>,
    valid_for: Duration,
}

impl Token {
    /// The token itself, without `Bearer`. White space around it is dropped.
    pub fn new(value: impl AsRef<str>) -> Self {
        let value = value.as_ref().trim_start_matches('\u{feff}').trim().into();
        Self { value, extensions: BTreeMap::new(), valid_for: Duration::ZERO }
    }

    /// Adds a SASL extension, such as `logicalCluster`.
    pub fn extension(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.extensions.insert(name.into(), value.into());
        self
    }

    /// How long the token lasts. All connections then share it for the first half of that time, or
    /// until a broker refuses it. By default each authentication asks for a token of its own.
    pub fn valid_for(mut self, lifetime: Duration) -> Self {
        self.valid_for = lifetime.min(FOREVER);
        self
    }

    pub(super) fn first_message(&self) -> Result<String, BoxError> {
        let value = self.value.expose();
        if value.is_empty() || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("the token is empty, or holds spaces or other than ASCII".into());
        }
        let mut message = format!("n,,{SEPARATOR}auth=Bearer {value}{SEPARATOR}");
        for (name, value) in &self.extensions {
            if name.is_empty() || name == "auth" || !name.bytes().all(|b| b.is_ascii_alphabetic()) {
                return Err(format!("{name:?} is no extension name: use letters, not auth").into());
            }
            let is_allowed = |byte: u8| byte.is_ascii_graphic() || b" \t\r\n".contains(&byte);
            if value.is_empty() || !value.bytes().all(is_allowed) {
                return Err(format!("the extension {name} is empty, or not printable ASCII").into());
            }
            message += &format!("{name}={value}{SEPARATOR}");
        }
        message.push(SEPARATOR);
        Ok(message)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("extensions", &self.extensions.keys()).finish_non_exhaustive()
    }
}

type Provider = dyn Fn() -> BoxFuture<'static, Result<Token, BoxError>> + Send + Sync;

pub(super) struct OAuthBearer {
    provider: Box<Provider>,
    /// Locked while the provider runs, so that connections that open together share one call.
    shared: Mutex<Option<(Token, Instant)>>,
}

impl OAuthBearer {
    pub(super) fn new<F, Fetching, E>(provider: F) -> Self
    where
        F: Fn() -> Fetching + Send + Sync + 'static,
        Fetching: Future<Output = Result<Token, E>> + Send + 'static,
        E: Into<BoxError>,
    {
        let provider = move || -> BoxFuture<'static, _> {
            let fetching = provider();
            Box::pin(async { fetching.await.map_err(Into::into) })
        };
        Self { provider: Box::new(provider), shared: Mutex::new(None) }
    }

    async fn token(&self) -> Result<Token, Error> {
        let mut shared = self.shared.lock().await;
        if let Some((token, _)) = shared.as_ref().filter(|(_, until)| now() < *until) {
            return Ok(token.clone());
        }
        let asked = now();
        let token = (self.provider)().await.map_err(|cause| {
            let message = format!("the OAUTHBEARER token provider failed: {cause}");
            Error::new(ErrorKind::Authentication, message).retriable(true).with_source(cause)
        })?;
        *shared = Some((token.clone(), asked + token.valid_for / 2));
        Ok(token)
    }
}

impl Mechanism for OAuthBearer {
    fn name(&self) -> &str {
        "OAUTHBEARER"
    }

    async fn authenticate(&self, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
        let outcome = present(&self.token().await?, broker).await;
        if outcome.is_err() {
            *self.shared.lock().await = None;
        }
        outcome
    }
}

/// The token of a built-in login, which all connections share until it is renewed or refused.
#[cfg(feature = "oidc")]
#[derive(Default)]
pub(super) struct SharedToken(Renewing<Token>);

#[cfg(feature = "oidc")]
impl SharedToken {
    pub(super) async fn text<F>(&self, fetch: impl FnOnce() -> F) -> Result<String, Error>
    where
        F: Future<Output = Result<Lease<Token>, Error>> + Send + 'static,
    {
        Ok(self.0.get(fetch).await?.value.value.expose().to_owned())
    }

    /// Shows the token to a broker. `explain` says why a broker may have refused a token's text.
    ///
    /// A token that was kept may have been revoked, or signed with a key that is no longer in use.
    /// Its refusal is therefore retriable, and the next connection fetches a new one.
    pub(super) async fn log_in<F>(
        &self,
        broker: &mut Exchange<'_>,
        fetch: impl FnOnce() -> F,
        explain: impl FnOnce(&str) -> String,
    ) -> Result<(), BoxError>
    where
        F: Future<Output = Result<Lease<Token>, Error>> + Send + 'static,
    {
        let token = self.0.get(fetch).await?;
        let outcome = present(&token.value, broker).await;
        let is_refused = broker.amend_refusal(|refusal| {
            refusal.with_advice(explain(token.value.value.expose())).retriable(token.is_reused)
        });
        // A connection that merely broke says nothing against the token.
        if is_refused {
            self.0.discard(&token);
        }
        outcome
    }
}

pub(super) async fn present(token: &Token, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
    let objection = broker.send(token.first_message()?.as_bytes()).await?;
    if objection.is_empty() {
        return Ok(());
    }
    // The broker gives its refusal once the objection has been acknowledged.
    broker.send(&[SEPARATOR as u8]).await?;
    Err(format!("the broker objects: {:?}", String::from_utf8_lossy(&objection)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_message_has_the_token_and_its_extensions() {
        let token = Token::new(" a.b.c\r\n").extension("b", "2").extension("a", "x y");
        assert_eq!(
            token.first_message().unwrap(),
            "n,,\x01auth=Bearer a.b.c\x01a=x y\x01b=2\x01\x01"
        );
    }

    #[test]
    fn nothing_can_add_a_field_of_its_own() {
        for token in [
            Token::new(""),
            Token::new("hunter2\x01a=b"),
            Token::new("Bearer hunter2"),
            Token::new("t").extension("auth", "hunter2"),
            Token::new("t").extension("a=b", "c"),
            Token::new("t").extension("a", "hunter2\x01b=c"),
        ] {
            assert!(!token.first_message().unwrap_err().to_string().contains("hunter2"));
            assert!(!format!("{token:?}").contains("hunter2"));
        }
    }
}
