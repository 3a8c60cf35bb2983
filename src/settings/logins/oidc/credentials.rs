//! What the client shows to the token endpoint, and what it asks for.

use super::given::Given;
use super::{METHOD, one_of, with_form};
use crate::sasl::{Assertion, Oidc};
use crate::settings::values::{choice, number, positive};
use crate::{Error, Result};

const CLIENT_ID: &[&str] = &[
    "oauth.client.id",
    "sasl.oauthbearer.client.credentials.client.id",
    "sasl.oauthbearer.client.id",
    "clientId",
];
const CLIENT_SECRET: &[&str] = &[
    "oauth.client.secret",
    "sasl.oauthbearer.client.credentials.client.secret",
    "sasl.oauthbearer.client.secret",
    "clientSecret",
];
const SCOPE: &[&str] = &["oauth.scope", "sasl.oauthbearer.scope", "scope"];
const AUDIENCE: &str = "oauth.audience";
const URL_ENCODE: &str = "sasl.oauthbearer.header.urlencode";

const ASSERTION_FILE: &str = "sasl.oauthbearer.assertion.file";
const ASSERTION_TEXT: &str = "oauth.client.assertion";
const ASSERTION: &[&str] = &["oauth.client.assertion.location", ASSERTION_TEXT, ASSERTION_FILE];
const KEY_FILE: &str = "sasl.oauthbearer.assertion.private.key.file";
const KEY_PEM: &str = "sasl.oauthbearer.assertion.private.key.pem";
const PASSPHRASE: &str = "sasl.oauthbearer.assertion.private.key.passphrase";
const ALGORITHM: &str = "sasl.oauthbearer.assertion.algorithm";
const JAVA_TEMPLATE: &str = "sasl.oauthbearer.assertion.template.file";
const TEMPLATE: &[&str] = &[JAVA_TEMPLATE, "sasl.oauthbearer.assertion.jwt.template.file"];
const ISSUER: &str = "sasl.oauthbearer.assertion.claim.iss";
const CLAIMS: &[&str] =
    &[ISSUER, "sasl.oauthbearer.assertion.claim.sub", "sasl.oauthbearer.assertion.claim.aud"];

/// Those that say who the client is.
pub(super) const NAMES: &[&[&str]] =
    &[CLIENT_ID, CLIENT_SECRET, SCOPE, ASSERTION, TEMPLATE, CLAIMS, &[AUDIENCE, KEY_FILE, KEY_PEM]];

impl Given<'_> {
    pub(super) fn with_credentials(&self, mut oidc: Oidc, is_bearer: bool) -> Result<Oidc> {
        for names in [CLIENT_ID, CLIENT_SECRET] {
            self.check_agreement(names[1], names[2])?;
        }
        let name = |names: &[&'static str]| self.peek(names).map_or(names[1].into(), |it| it.label);
        (oidc.names.client_id, oidc.names.client_secret) = (name(CLIENT_ID), name(CLIENT_SECRET));
        (oidc.names.scope, oidc.names.url_encoding) = (name(SCOPE), URL_ENCODE.into());
        if let Some(id) = self.take(CLIENT_ID) {
            oidc = oidc.client_id(id.value);
        }
        let asserts_client = !is_bearer && self.prefers_assertion();
        if is_bearer {
            oidc = oidc.jwt_bearer(self.assertion()?);
        }
        if asserts_client {
            oidc = oidc.client_assertion(self.assertion()?);
        } else if let Some(secret) = self.take(CLIENT_SECRET) {
            oidc = oidc.client_secret(secret.value);
        }
        if let Some(audience) = self.take(&[AUDIENCE]) {
            oidc = oidc.parameter("audience", audience.value);
        }
        let encodes = self.parsed(&[URL_ENCODE], choice)?.unwrap_or(false);
        oidc = oidc.url_encode_credentials(encodes);
        Ok(match self.take(SCOPE) {
            Some(it) if encodes || is_bearer || asserts_client || it.is_strimzis() => {
                oidc.scope(it.value)
            }
            // Java and librdkafka put this one in the form as it is. Files that work with them
            // may have it encoded already, or have further parameters after it.
            Some(scope) => with_form(oidc, &format!("scope={}", scope.value)),
            None => oidc,
        })
    }

    /// Given both a secret and an assertion, Java sends the assertion, and the others the secret.
    fn prefers_assertion(&self) -> bool {
        let is_asked_for = self.peek(ASSERTION).or(self.peek(&[ISSUER])).is_some();
        match self.peek(CLIENT_SECRET) {
            Some(secret) => is_asked_for && !secret.is_strimzis() && self.peek(&[METHOD]).is_none(),
            None => is_asked_for || self.peek(&[KEY_FILE, KEY_PEM]).is_some(),
        }
    }

    fn assertion(&self) -> Result<Assertion> {
        let Some(input) = self.take(ASSERTION).or_else(|| self.take(&[KEY_FILE, KEY_PEM])) else {
            return Err(Error::config(format!(
                "an assertion needs {ASSERTION_FILE} or {KEY_FILE}"
            )));
        };
        let mut assertion = match input.name {
            KEY_FILE => self.with_signing(Assertion::signed_with(input.value))?,
            KEY_PEM => self.with_signing(Assertion::signed_with_pem(input.value))?,
            ASSERTION_TEXT => Assertion::from_text(input.value),
            _ => Assertion::from_file(input.value),
        };
        assertion.details.input_name = input.label;
        Ok(assertion)
    }

    fn with_signing(&self, mut assertion: Assertion) -> Result<Assertion> {
        if let Some(passphrase) = self.take(&[PASSPHRASE]) {
            assertion = assertion.key_password(passphrase.value);
        }
        for claim in CLAIMS.iter().filter_map(|key| self.take(&[key])) {
            assertion =
                assertion.claim(claim.name.rsplit('.').next().unwrap_or_default(), claim.value);
        }
        if let Some(template) = self.take(TEMPLATE) {
            assertion = assertion.template_file(template.value);
            assertion.details.template_wins = template.name == JAVA_TEMPLATE;
            assertion.details.template_name = template.label;
        }
        let details = &mut assertion.details;
        details.password_name = self.settings.label(PASSPHRASE).to_string();
        details.algorithm = self.parsed(&[ALGORITHM], |name| one_of(name, &["RS256", "ES256"]))?;
        let has_id = self.parsed(&["sasl.oauthbearer.assertion.claim.jti.include"], choice)?;
        details.has_unique_id = has_id.unwrap_or(false);
        if let Some(it) = self.parsed(&["sasl.oauthbearer.assertion.claim.nbf.seconds"], number)? {
            details.seconds_valid_before = it as i64;
        }
        if let Some(it) =
            self.parsed(&["sasl.oauthbearer.assertion.claim.exp.seconds"], positive)?
        {
            details.seconds_valid_after = it as i64;
        }
        Ok(assertion)
    }
}
