//! From each type of credentials file to an access token.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::Request;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use percent_encoding::percent_decode_str;
use reqsign_google::{
    Credential, ServiceAccount, ServiceAccountTokenCredentialProvider, StaticCredentialProvider,
};
use serde_json::{Value, json};

use crate::Result;
use crate::security::Secret;
use crate::security::sasl::cloud::{self, Cloud, advising, field, of, optional_field, refused};

pub(super) const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const IMPERSONATION_URL: &str = "service_account_impersonation_url";

pub(super) struct Grant {
    pub access_token: Secret,
    pub expiry: SystemTime,
    pub email: Option<String>,
}

impl Grant {
    pub(super) fn from_oauth(answer: &[u8]) -> Result<Self> {
        let read = || {
            let answer = cloud::json(answer)?;
            let seconds = answer["expires_in"].as_u64().filter(|it| *it <= u32::MAX.into());
            let seconds = seconds.ok_or_else(|| refused("it has no usable expires_in"))?;
            Ok(Self {
                access_token: field(&answer, "access_token")?.into(),
                expiry: SystemTime::now() + Duration::from_secs(seconds),
                email: optional_field(&answer, "id_token").and_then(email_in_id_token),
            })
        };
        read().map_err(of("the answer with the token"))
    }

    fn from_reqsign(Credential { token, signer_email, .. }: Credential) -> Result<Self> {
        let token = token.filter(|token| !token.access_token.is_empty());
        let (expiry, token) = (token.and_then(|it| Some((it.expires_at?, it.access_token))))
            .ok_or_else(|| refused("the answer has no access_token, or no expires_in"))?;
        Ok(Self {
            access_token: token.into(),
            expiry: cloud::system_time(expiry),
            email: signer_email,
        })
    }
}

pub(super) async fn grant(file: &Value, cloud: &Cloud) -> Result<Grant> {
    match optional_field(file, "type") {
        Some("impersonated_service_account") => impersonated(file, cloud).await,
        _ => own_grant(file, cloud).await,
    }
}

async fn own_grant(file: &Value, cloud: &Cloud) -> Result<Grant> {
    match optional_field(file, "type") {
        Some("service_account") => service_account(file, cloud).await,
        Some("authorized_user") => user(file, cloud).await,
        Some("external_account") => external_account(file, cloud).await,
        _ => Err(refused(
            "its type is none of service_account, authorized_user, external_account and \
             impersonated_service_account",
        )),
    }
}

async fn service_account(file: &Value, cloud: &Cloud) -> Result<Grant> {
    let provider = ServiceAccountTokenCredentialProvider::new(ServiceAccount {
        private_key: field(file, "private_key")?.to_owned(),
        client_email: field(file, "client_email")?.to_owned(),
    });
    let asking = cloud.ask(|_| provider.with_scope(SCOPE).with_token_uri(token_url(file)));
    let advice = "check that the key is whole and still enabled, and this machine's clock";
    Grant::from_reqsign(asking.await.map_err(advising(advice))?)
}

/// reqsign's provider drops the ID token, which alone tells the user's address.
async fn user(file: &Value, cloud: &Cloud) -> Result<Grant> {
    let [id, secret, token] =
        ["client_id", "client_secret", "refresh_token"].map(|name| Ok((name, field(file, name)?)));
    let pairs: Result<Vec<_>> =
        [Ok(("grant_type", "refresh_token")), id, secret, token].into_iter().collect();
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs?).finish();
    let request =
        Request::post(token_url(file)).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
    let answer = cloud.call(request.body(form.into())).await;
    Grant::from_oauth(&answer.map_err(advising("run gcloud auth application-default login"))?)
}

async fn external_account(file: &Value, cloud: &Cloud) -> Result<Grant> {
    for name in ["audience", "subject_token_type", "token_url"] {
        field(file, name)?;
    }
    // reqsign would leave these out of the exchange in silence.
    let unsupported = ["workforce_pool_user_project", "client_id"];
    if let Some(name) = unsupported.into_iter().find(|name| optional_field(file, name).is_some()) {
        return Err(refused(format!("an external account with {name} is not supported")));
    }
    let provider = StaticCredentialProvider::new(file.to_string()).with_scope(SCOPE);
    let advice = "check its credential_source, and that the token from there has not expired";
    Grant::from_reqsign(cloud.ask(|_| Ok(provider)).await.map_err(advising(advice))?)
}

/// reqsign's provider takes only a user as the source.
async fn impersonated(file: &Value, cloud: &Cloud) -> Result<Grant> {
    let url = field(file, IMPERSONATION_URL)?;
    let email = url.strip_suffix(":generateAccessToken").and_then(|url| url.rsplit_once('/'));
    let (_, email) =
        email.ok_or_else(|| refused(format!("its {IMPERSONATION_URL} names no account")))?;
    let source = own_grant(&file["source_credentials"], cloud).await;
    let source = source.map_err(of("source_credentials"))?;

    let delegates = file["delegates"].as_array().cloned().unwrap_or_default();
    let body = json!({"delegates": delegates, "scope": [SCOPE], "lifetime": "3600s"});
    let request = Request::post(url)
        .header(AUTHORIZATION, format!("Bearer {}", source.access_token.expose()))
        .header(CONTENT_TYPE, "application/json");
    let advice = "give the source the role roles/iam.serviceAccountTokenCreator on the account";
    let answer = cloud.call(request.body(body.to_string().into())).await;
    let answer = answer.map_err(of(IMPERSONATION_URL)).map_err(advising(advice))?;
    let read = || {
        let answer = cloud::json(&answer)?;
        Ok(Grant {
            access_token: field(&answer, "accessToken")?.into(),
            expiry: cloud::time_field(&answer, "expireTime")?,
            email: Some(percent_decode_str(email).decode_utf8_lossy().into_owned()),
        })
    };
    read().map_err(of("the answer to the impersonation"))
}

fn token_url(file: &Value) -> &str {
    optional_field(file, "token_uri").unwrap_or(TOKEN_URL)
}

/// Its signature is not checked, since the broker checks the address against the access token.
fn email_in_id_token(token: &str) -> Option<String> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    optional_field(&cloud::json(&claims).ok()?, "email").map(str::to_owned)
}
