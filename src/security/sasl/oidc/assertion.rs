//! The JWTs that a client shows to a token endpoint (RFC 7523).

use std::fmt;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::input::{self, Input};
use super::signing::Signer;
use crate::runtime::wall_clock;
use crate::security::Secret;
use crate::{Error, ErrorKind, Result};

type Fields = Map<String, Value>;

/// A JWT for [`Oidc::client_assertion`](super::Oidc::client_assertion) or
/// [`Oidc::jwt_bearer`](super::Oidc::jwt_bearer). Its files are read anew for each token.
///
/// ```
/// use gracchus::sasl::{Assertion, Oidc};
///
/// let assertion = Assertion::signed_with("billing.key").key_id("2026");
/// let oidc = Oidc::new("https://id.example/token").client_id("billing").client_assertion(assertion);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Assertion {
    input: Input,
    /// Whether the input is a key to sign with, and not the assertion itself.
    is_signed_here: bool,
    key_password: Option<Secret>,
    certificate: Option<PathBuf>,
    template: Option<PathBuf>,
    header: Fields,
    claims: Fields,
    pub(crate) details: Details,
}

/// What only settings can change.
#[derive(Clone)]
pub(crate) struct Details {
    /// Without one, the key decides.
    pub algorithm: Option<&'static str>,
    pub seconds_valid_before: i64,
    pub seconds_valid_after: i64,
    pub has_unique_id: bool,
    /// Java lets a template's claims replace those of the settings, and librdkafka does the opposite.
    pub template_wins: bool,
    /// What errors call the settings.
    pub input_name: String,
    pub password_name: String,
    pub template_name: String,
}

impl Assertion {
    /// One that another program writes to a file, as Kubernetes does for a service account.
    pub fn from_file(path: impl Into<PathBuf>) -> Self {
        Self::new(Input::File(path.into()), false, "Assertion::from_file")
    }

    /// One that is signed with the PEM key in this file: by RS256 with an RSA key, and by ES256 with
    /// a P-256 key. Each has a `jti` of its own, and lasts five minutes.
    pub fn signed_with(key_file: impl Into<PathBuf>) -> Self {
        Self::new(Input::File(key_file.into()), true, "Assertion::signed_with")
    }

    /// Opens an encrypted key.
    pub fn key_password(mut self, password: impl Into<String>) -> Self {
        self.key_password = Some(password.into().into());
        self
    }

    /// Names the key in the header `kid`.
    pub fn key_id(mut self, id: impl Into<String>) -> Self {
        self.header.insert("kid".into(), id.into().into());
        self
    }

    /// Names the key by its PEM certificate, as Microsoft Entra asks: the thumbprint goes in the
    /// header `x5t#S256`, and an RSA key signs by PS256.
    pub fn certificate_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.certificate = Some(path.into());
        self
    }

    /// Sets a claim, such as `iss`, `sub` or `aud`.
    pub fn claim(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.claims.insert(name.into(), value.into().into());
        self
    }

    /// Starts from the objects `header` and `payload` of a JSON file.
    pub fn template_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.template = Some(path.into());
        self
    }

    pub(crate) fn from_text(assertion: &str) -> Self {
        Self::new(Input::Text(assertion.into()), false, "the assertion")
    }

    pub(crate) fn signed_with_pem(key: &str) -> Self {
        Self::new(Input::Text(key.into()), true, "the key")
    }

    fn new(input: Input, is_signed_here: bool, input_name: &str) -> Self {
        Self {
            input,
            is_signed_here,
            key_password: None,
            certificate: None,
            template: None,
            header: Fields::new(),
            claims: Fields::new(),
            details: Details {
                algorithm: None,
                seconds_valid_before: 60,
                seconds_valid_after: 300,
                has_unique_id: true,
                template_wins: false,
                input_name: input_name.into(),
                password_name: "key_password".into(),
                template_name: "template_file".into(),
            },
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let has_files = self.certificate.is_some() || self.template.is_some();
        let has_fields = !self.header.is_empty() || !self.claims.is_empty();
        if !self.is_signed_here && (has_files || has_fields || self.key_password.is_some()) {
            return Err(Error::config("nothing can be added to an assertion from a file")
                .with_advice("use Assertion::signed_with"));
        }
        Ok(())
    }

    /// What to look at when the endpoint refuses it.
    pub(super) fn suspects(&self) -> String {
        match self.is_signed_here {
            true => format!("{}, the claims and this machine's clock", self.details.input_name),
            false => self.details.input_name.clone(),
        }
    }

    /// `defaults` are the claims to use where none is given. It blocks.
    pub(super) fn make(&self, defaults: &[(&str, &str)]) -> Result<Secret> {
        if !self.is_signed_here {
            return self.input.token(&self.details.input_name);
        }
        let (mut header, template_claims) = self.read_template()?;
        let claims = self.all_claims(defaults, template_claims)?;
        let algorithms: &[&str] = match (&self.details.algorithm, &self.certificate) {
            (Some(algorithm), _) => &[algorithm],
            (None, Some(_)) => &["PS256", "ES256"],
            (None, None) => &["RS256", "ES256"],
        };
        let signer = Signer::load(&self.input, self.key_password.as_ref(), algorithms);
        let signer = signer.map_err(|error| self.blame_key(error))?;
        header.extend(self.header.clone());
        header.extend(self.thumbprint()?.map(|it| ("x5t#S256".into(), it.into())));
        header.extend([("alg".into(), signer.algorithm.into()), ("typ".into(), "JWT".into())]);
        let parts = [header, claims].map(|part| BASE64.encode(Value::Object(part).to_string()));
        let content = parts.join(".");
        let signature = signer.sign(content.as_bytes()).map_err(|error| self.blame_key(error))?;
        Ok(format!("{content}.{}", BASE64.encode(signature)).into())
    }

    fn blame_key(&self, error: Error) -> Error {
        let Details { input_name, password_name, .. } = &self.details;
        let summary = match self.key_password {
            Some(_) => format!("cannot sign with {input_name} and {password_name}"),
            None => format!("cannot sign with {input_name} (and no {password_name})"),
        };
        let kind = error.kind();
        error.escalate(kind, summary)
    }

    fn all_claims(&self, defaults: &[(&str, &str)], template: Fields) -> Result<Fields> {
        let mut claims = Fields::from_iter(defaults.iter().map(|&(k, v)| (k.into(), v.into())));
        claims.extend(match self.details.template_wins {
            true => self.claims.clone().into_iter().chain(template),
            false => template.into_iter().chain(self.claims.clone()),
        });
        let now = wall_clock() / 1000;
        claims.insert("iat".into(), now.into());
        claims.insert("nbf".into(), (now - self.details.seconds_valid_before).into());
        claims.insert("exp".into(), (now + self.details.seconds_valid_after).into());
        if self.details.has_unique_id {
            claims.insert("jti".into(), random_uuid()?.into());
        }
        Ok(claims)
    }

    fn read_template(&self) -> Result<(Fields, Fields)> {
        let Some(path) = &self.template else { return Ok(Default::default()) };
        let name = &self.details.template_name;
        parse_template(&input::read(path, name)?)
            .map_err(|reason| Error::config(format!("the file of {name} {reason}")))
    }

    fn thumbprint(&self) -> Result<Option<String>> {
        let Some(path) = &self.certificate else { return Ok(None) };
        let pem = input::read(path, "certificate_file")?;
        let certificate = CertificateDer::from_pem_slice(pem.as_bytes())
            .map_err(|_| Error::config("the file of certificate_file holds no PEM CERTIFICATE"))?;
        Ok(Some(BASE64.encode(Sha256::digest(certificate))))
    }
}

impl fmt::Debug for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assertion").finish_non_exhaustive()
    }
}

/// The parser's own messages are left out, since they can quote the file.
fn parse_template(text: &str) -> Result<(Fields, Fields), String> {
    let mut template: Fields = serde_json::from_str(text)
        .map_err(|cause| format!("is not a JSON object, from line {} on", cause.line()))?;
    match ["header", "payload"].map(|name| template.remove(name)) {
        [None, None] if !template.is_empty() => Err("has neither a header nor a payload".into()),
        parts => match parts.map(|part| part.unwrap_or_else(|| Fields::new().into())) {
            [Value::Object(header), Value::Object(payload)] => Ok((header, payload)),
            _ => Err("has a header or a payload that is not an object".into()),
        },
    }
}

fn random_uuid() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::new(ErrorKind::Io, format!("no random numbers: {cause}")))?;
    // These bits mark version 4 of RFC 9562.
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    Ok([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
}
