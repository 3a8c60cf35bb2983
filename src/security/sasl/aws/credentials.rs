//! An access key, in the forms in which AWS hands one out.

use std::time::SystemTime;

use reqsign_aws_v4::Credential;

use super::trimmed;
use crate::Result;
use crate::security::Secret;
use crate::security::sasl::cloud::{self, field, optional_field, refused};

/// An access key of AWS, for [`Aws`](super::Aws).
#[derive(Debug, Clone)]
#[must_use]
pub struct AwsCredentials {
    pub(super) key_id: Secret,
    pub(super) secret_key: Secret,
    pub(super) session_token: Option<Secret>,
    pub(super) expiry: Option<SystemTime>,
}

impl AwsCredentials {
    /// White space around either part is dropped.
    pub fn new(access_key_id: impl Into<String>, secret_access_key: impl Into<String>) -> Self {
        Self {
            key_id: trimmed(access_key_id).into(),
            secret_key: trimmed(secret_access_key).into(),
            session_token: None,
            expiry: None,
        }
    }

    /// The token that temporary credentials come with. An empty one counts as none.
    pub fn session_token(self, token: impl Into<String>) -> Self {
        let token = Some(trimmed(token)).filter(|token| !token.is_empty());
        Self { session_token: token.map(Secret::from), ..self }
    }

    /// When temporary credentials end.
    pub fn expires_at(self, time: SystemTime) -> Self {
        Self { expiry: Some(time), ..self }
    }

    /// Looks the three parts up by their names. Half a key is an error, and not a lack of one.
    pub(super) fn from_parts<'a>(
        [id, secret, token]: [&str; 3],
        get: impl Fn(&str) -> Option<&'a str>,
    ) -> Result<Option<Self>> {
        match (get(id), get(secret)) {
            (Some(id), Some(secret)) => {
                Ok(Some(Self::new(id, secret).session_token(get(token).unwrap_or_default())))
            }
            (Some(_), None) => Err(refused(format!("{id} is set, but not {secret}"))),
            (None, Some(_)) => Err(refused(format!("{secret} is set, but not {id}"))),
            (None, None) => Ok(None),
        }
    }

    /// As a container's agent or a `credential_process` gives them.
    pub(super) fn from_json(text: &[u8]) -> Result<Self> {
        let object = cloud::json(text)?;
        let token = optional_field(&object, "SessionToken").or(optional_field(&object, "Token"));
        let credentials =
            Self::new(field(&object, "AccessKeyId")?, field(&object, "SecretAccessKey")?)
                .session_token(token.unwrap_or_default());
        match object["Expiration"].is_null() {
            true => Ok(credentials),
            false => Ok(credentials.expires_at(cloud::time_field(&object, "Expiration")?)),
        }
    }

    pub(super) fn from_reqsign(found: Credential) -> Self {
        let credentials = Self::new(found.access_key_id, found.secret_access_key)
            .session_token(found.session_token.unwrap_or_default());
        Self { expiry: found.expires_in.map(cloud::system_time), ..credentials }
    }
}
