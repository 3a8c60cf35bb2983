//! Fetching a token. It needs no broker, and keeps nothing between calls.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::answer::Answer;
use super::claims::Claims;
use super::request::TokenRequest;
use super::{Names, Oidc, Origin, Proof, Timing};
use crate::runtime::{now, wall_clock};
use crate::sasl::Token;
use crate::sasl::renewing::Lease;
use crate::security::Secret;
use crate::security::http::Http;
use crate::transport::Route;
use crate::{Error, ErrorKind, Result};

pub(super) struct TokenSource {
    oidc: Arc<Oidc>,
    http: Http,
}

/// What there is once the files have been read.
enum Prepared {
    Token(Secret),
    Request(Box<TokenRequest>),
}

struct Failure {
    error: Error,
    retry_after: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, retry_after: None }
    }
}

impl TokenSource {
    pub(super) fn new(oidc: Oidc) -> Result<Self> {
        oidc.check()?;
        let source = Self { http: Http::new(oidc.tls.clone()), oidc: oidc.into() };
        let fault = |cause| Error::config(format!("{}: {cause}", source.oidc.names.extensions));
        source.with_extensions("token").first_message().map_err(fault)?;
        Ok(source)
    }

    /// Its error is retriable if the endpoint is down or busy.
    pub(super) async fn fetch(&self, route: &Route) -> Result<Lease<Token>> {
        let Timing { first_backoff, retry_for, longest_lifetime, .. } = self.oidc.timing;
        let (deadline, mut backoff) = (now() + retry_for, first_backoff);
        loop {
            let Failure { error, retry_after } = match self.try_once(route).await {
                Ok((token, lifetime)) => {
                    tracing::debug!(?lifetime, "got an OIDC token");
                    let value = self.with_extensions(token.expose());
                    return Ok(Lease { value, lifetime: lifetime.min(longest_lifetime) });
                }
                Err(failure) => failure,
            };
            let pause = backoff.max(retry_after.unwrap_or_default());
            if !error.is_retriable() || now() + pause >= deadline {
                return Err(error);
            }
            tracing::debug!("{error}; trying again in {pause:?}");
            sleep(pause).await;
            backoff = (backoff * 2).max(Duration::from_millis(1));
        }
    }

    pub(super) fn explain_refusal(&self, token: &str) -> String {
        claims_of(token).explain_refusal(&self.oidc.names.endpoint)
    }

    /// Each try makes its own request, since an endpoint may take an assertion only once.
    async fn try_once(&self, route: &Route) -> Result<(Secret, Duration), Failure> {
        let oidc = self.oidc.clone();
        let prepared = spawn_blocking(move || prepare(&oidc)).await;
        let TokenRequest { http, secrets } =
            match prepared.map_err(|_| Error::task_ended("login"))?? {
                Prepared::Request(request) => *request,
                Prepared::Token(token) => {
                    let lifetime = claims_of(token.expose()).lifetime_when_found();
                    return Ok((token, lifetime));
                }
            };
        let response = self.http.send(route, http, self.oidc.timing.request_timeout).await;
        let answer = Answer::of(&response.map_err(|error| self.unanswered(error))?);
        let Some(token) = answer.token() else {
            let error = self.denied(&answer, &secrets);
            return Err(Failure { error, retry_after: answer.retry_after });
        };
        let lifetime = claims_of(token.expose()).lifetime_when_issued(answer.expires_in());
        Ok((token, lifetime))
    }

    fn with_extensions(&self, token: &str) -> Token {
        let extensions = self.oidc.extensions.iter();
        extensions.fold(Token::new(token), |token, (name, it)| token.extension(name, it.expose()))
    }

    fn unanswered(&self, error: Error) -> Error {
        let Names { endpoint, trust, .. } = &self.oidc.names;
        let (kind, error) = match error.kind() {
            // A client that waits for its cluster soon gives up on errors of TLS.
            ErrorKind::Tls if error.is_retriable() => {
                (ErrorKind::Unreachable, error.with_advice("check that the endpoint speaks HTTPS"))
            }
            ErrorKind::Tls => {
                let advice = format!("the endpoint's TLS is set by {trust}, and not the brokers'");
                (ErrorKind::Tls, error.with_advice(advice))
            }
            kind => (kind, error),
        };
        error.escalate(kind, format!("cannot get a token from {endpoint}"))
    }

    fn denied(&self, answer: &Answer, secrets: &[Secret]) -> Error {
        let (endpoint, complaint) = (&self.oidc.names.endpoint, answer.complaint(secrets));
        let message = format!("cannot get a token from {endpoint}: it answered {complaint}");
        match self.is_outage(answer.status) {
            true => Error::new(ErrorKind::Unreachable, message),
            false => {
                Error::new(ErrorKind::Authentication, message).with_advice(self.advice(answer))
            }
        }
    }

    fn is_outage(&self, status: StatusCode) -> bool {
        match status.as_u16() {
            408 | 429 | 500..600 => true,
            // Azure's metadata service answers so while it is being updated.
            404 | 410 => matches!(self.oidc.origin, Origin::AzureMetadata(_)),
            _ => false,
        }
    }

    fn advice(&self, answer: &Answer) -> String {
        let Oidc { names, proof, grant, .. } = &*self.oidc;
        let Names { client_id, client_secret, url_encoding, .. } = names;
        match (answer.status.as_u16(), answer.error(), proof, grant) {
            (300..400, ..) => "redirects are not followed, so give the final URL".into(),
            (404 | 405, ..) | (200..300, None, ..) => "check that it is the token endpoint".into(),
            (_, Some("invalid_scope"), ..) => format!("check {}", names.scope),
            (_, Some("invalid_grant"), _, Some(grant)) => format!("check {}", grant.suspects()),
            (_, _, Some(Proof::Secret(secret)), _) if self.oidc.encoding_matters(secret) => {
                format!("check {client_id} and {client_secret}, or try changing {url_encoding}")
            }
            (_, _, Some(Proof::Secret(_)), _) => format!("check {client_id} and {client_secret}"),
            (_, _, Some(Proof::Assertion(it)), _) => {
                format!("check {client_id}, {}", it.suspects())
            }
            (_, _, None, Some(grant)) => format!(
                "check {}; the provider may also want {client_id} and {client_secret}",
                grant.suspects()
            ),
            (_, _, None, None) => "check the resource and this machine's managed identity".into(),
        }
    }
}

/// It blocks.
fn prepare(oidc: &Oidc) -> Result<Prepared> {
    Ok(match &oidc.origin {
        Origin::Endpoint(url) => Prepared::Request(oidc.endpoint_request(url.expose())?.into()),
        Origin::AzureMetadata(url) => Prepared::Request(oidc.azure_request(url.expose())?.into()),
        Origin::Given(input) => Prepared::Token(input.token(&oidc.names.endpoint)?),
    })
}

fn claims_of(token: &str) -> Claims {
    Claims::of(token, wall_clock() as f64 / 1000.0)
}
