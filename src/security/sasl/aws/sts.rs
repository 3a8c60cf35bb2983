//! Assuming roles through STS, AWS's service for temporary credentials.

use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, RequestSigner,
    StaticCredentialProvider,
};
use reqsign_core::Signer;

use super::chain::Search;
use super::{AwsCredentials, region};
use crate::security::sasl::cloud::{advising, of};
use crate::{Error, Result};

pub(super) const GLOBAL: &str = "aws-global";
/// It is part of the principal, which a broker lets no renewal of a session change. Policies that
/// name it were written for AWS's Java library.
const SESSION_NAME: &str = "aws-msk-iam-auth";

pub(super) struct Role<'a> {
    pub arn: &'a str,
    pub session_name: Option<&'a str>,
    pub external_id: Option<&'a str>,
    pub seconds: Option<u32>,
}

/// Where STS is asked, unless `AWS_ENDPOINT_URL` or the like says otherwise.
struct Endpoint {
    region: String,
    url: Option<String>,
    is_regional: bool,
}

/// reqsign's two providers have the same methods, but share no trait.
macro_rules! configured {
    ($provider:expr, $role:ident, $endpoint:ident) => {{
        let mut provider = $provider
            .with_role_session_name($role.session_name.unwrap_or(SESSION_NAME).to_owned())
            .with_region($endpoint.region.clone());
        if let Some(seconds) = $role.seconds {
            provider = provider.with_duration_seconds(seconds);
        }
        match &$endpoint.url {
            Some(url) => provider.with_sts_endpoint(url),
            None if $endpoint.is_regional => provider.with_regional_sts_endpoint(),
            None => provider,
        }
    }};
}

impl Search {
    pub(super) async fn assume(
        &self,
        role: Role<'_>,
        caller: &AwsCredentials,
    ) -> Result<AwsCredentials> {
        let endpoint = self.endpoint()?;
        let mut key =
            StaticCredentialProvider::new(caller.key_id.expose(), caller.secret_key.expose());
        if let Some(token) = &caller.session_token {
            key = key.with_session_token(token.expose());
        }
        let asking = self.cloud.ask(|context| {
            let signer =
                Signer::new(context.clone(), key, RequestSigner::new("sts", &endpoint.region));
            let mut provider = AssumeRoleCredentialProvider::new(role.arn.to_owned(), signer);
            if let Some(id) = role.external_id {
                provider = provider.with_external_id(id.to_owned());
            }
            Ok(configured!(provider, role, endpoint))
        });
        asking.await.map(AwsCredentials::from_reqsign).map_err(explain)
    }

    pub(super) async fn assume_with_web_identity(
        &self,
        role: Role<'_>,
        token: &str,
    ) -> Result<AwsCredentials> {
        let endpoint = self.endpoint()?;
        let provider = AssumeRoleWithWebIdentityCredentialProvider::new()
            .with_role_arn(role.arn)
            .with_subject_token(token.trim());
        let asking = self.cloud.ask(|_| Ok(configured!(provider, role, endpoint)));
        asking.await.map(AwsCredentials::from_reqsign).map_err(explain)
    }

    fn endpoint(&self) -> Result<Endpoint> {
        let region = match self.aws.sts_region.as_deref() {
            Some(GLOBAL) => "us-east-1".to_owned(),
            Some(region) => region.to_ascii_lowercase(),
            None => region::in_environment(&self.cloud)?.unwrap_or_else(|| self.region.clone()),
        };
        let is_given = |name| self.cloud.variable(name).is_some();
        let needs_fips = (self.aws.uses_fips || self.cloud.is_on("AWS_USE_FIPS_ENDPOINT"))
            && !(is_given("AWS_ENDPOINT_URL_STS") || is_given("AWS_ENDPOINT_URL"));
        Ok(Endpoint {
            url: needs_fips.then(|| fips_url(&region)),
            is_regional: self.aws.sts_region.as_deref() != Some(GLOBAL),
            region,
        })
    }
}

fn fips_url(region: &str) -> String {
    // GovCloud's usual endpoints are its FIPS ones.
    let service = if region.starts_with("us-gov-") { "sts" } else { "sts-fips" };
    format!("https://{service}.{region}.amazonaws.com")
}

fn explain(error: Error) -> Error {
    let text = error.to_string();
    let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let advice = if says(&["Signature expired", "not yet current", "RequestExpired"]) {
        "check this machine's clock"
    } else if says(&["ExpiredToken", "IdentityToken"]) {
        "renew the token that asks for the role"
    } else if says(&["InvalidClientTokenId", "SignatureDoesNotMatch"]) {
        "check the access key that asks for the role"
    } else if says(&["AccessDenied"]) {
        "check the role's trust policy and its external id"
    } else {
        "check the role's ARN, its session name and its external id"
    };
    advising(advice)(of("cannot assume the role")(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fips_endpoints_have_the_names_that_aws_publishes() {
        assert_eq!(fips_url("us-east-2"), "https://sts-fips.us-east-2.amazonaws.com");
        assert_eq!(fips_url("us-gov-west-1"), "https://sts.us-gov-west-1.amazonaws.com");
    }
}
