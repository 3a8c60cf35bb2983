//! The search for credentials. The first source that is set up decides, even if it fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use reqsign_aws_v4::SSOCredentialProvider;

use super::profiles::Profiles;
use super::sts::Role;
use super::{Aws, AwsCredentials, Source};
use crate::security::Secret;
use crate::security::sasl::cloud::{Cloud, of, refused, system, usable_for};
use crate::security::sasl::renewing::Lease;
use crate::{Error, ErrorKind, Result, Tls};

const KEY: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const WEB_IDENTITY: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
const ROLE: &str = "awsRoleArn (Aws::assume_role)";
/// How long credentials without an end are kept. The file that they came from may change.
const UNDATED_LIFETIME: Duration = Duration::from_secs(300);

pub(super) struct Identity {
    pub credentials: AwsCredentials,
    /// The setting that the credentials came from, for messages.
    pub source: String,
}

pub(super) struct Search {
    pub aws: Arc<Aws>,
    pub cloud: Cloud,
    /// The cluster's.
    pub region: String,
    pub memory: Arc<Memory>,
}

/// What one search leaves for the next.
#[derive(Default)]
pub(super) struct Memory {
    /// It holds the newest refresh token of each single sign-on.
    pub sign_ons: SSOCredentialProvider,
    /// Once it has, a file that goes missing must not lead on to the machine's role.
    has_chosen_profile: AtomicBool,
}

impl Search {
    pub(super) async fn run(mut self) -> Result<Lease<Identity>> {
        if let Some(file) = self.cloud.variable("AWS_CA_BUNDLE") {
            self.cloud = self.cloud.clone().trusting(Tls::new().ca_file(file));
        }
        if let Source::Profile(name) = &self.aws.source {
            // reqsign looks for STS's endpoint in the profile that this names.
            self.cloud = self.cloud.with_variable("AWS_PROFILE", name);
        }
        let lease = self.lease(self.first_identity().await?)?;
        let Some(arn) = &self.aws.role_arn else { return Ok(lease) };
        let role = Role {
            arn,
            session_name: self.aws.role_session_name.as_deref(),
            external_id: self.aws.role_external_id.as_ref().map(Secret::expose),
            seconds: None,
        };
        let Identity { credentials, source } = &lease.value;
        let failed = of(format!("{ROLE}, with the credentials of {source}"));
        self.lease(identity(self.assume(role, credentials).await.map_err(failed)?, ROLE))
    }

    fn lease(&self, identity: Identity) -> Result<Lease<Identity>> {
        let AwsCredentials { key_id, secret_key, expiry, .. } = &identity.credentials;
        let failed = of(format!("the AWS credentials of {}", identity.source));
        if key_id.expose().is_empty() || secret_key.expose().is_empty() {
            return Err(failed(refused("the access key's id or its secret is empty")));
        }
        // Any other source may have newer ones soon.
        let may_change = !matches!(self.aws.source, Source::Fixed(_));
        let lifetime = expiry.map_or(Ok(UNDATED_LIFETIME), usable_for);
        let lifetime = lifetime.map_err(|error| failed(error).retriable(may_change))?;
        Ok(Lease { value: identity, lifetime })
    }

    async fn first_identity(&self) -> Result<Identity> {
        match &self.aws.source {
            Source::Chain => self.chain().await,
            Source::Profile(name) => self.named(&Profiles::read(&self.cloud).await?, name).await,
            Source::Fixed(credentials) => {
                Ok(identity(credentials.clone(), "Aws::from_credentials (awsRoleAccessKeyId)"))
            }
            Source::Provider(provider) => match provider.0().await {
                Ok(credentials) => Ok(identity(credentials, "Aws::from_provider")),
                Err(cause) => Err(Error::new(
                    ErrorKind::Unreachable,
                    format!("the AWS credentials provider failed: {cause}"),
                )
                .with_source(cause)),
            },
        }
    }

    /// The order is that of AWS's Java library.
    async fn chain(&self) -> Result<Identity> {
        if let Some(credentials) = self.environment()? {
            return Ok(identity(credentials, KEY[0]));
        }
        if let Some(file) = self.cloud.variable(WEB_IDENTITY) {
            let credentials = self.web_identity(file).await.map_err(of(WEB_IDENTITY))?;
            return Ok(identity(credentials, WEB_IDENTITY));
        }
        let profiles = Profiles::read(&self.cloud).await?;
        // A profile that is there may be chosen for its region alone.
        let name = self.cloud.variable("AWS_PROFILE").unwrap_or("default");
        let is_set_up =
            profiles.names_an_identity(name) || (name != "default" && !profiles.has(name));
        if self.memory.has_chosen_profile.fetch_or(is_set_up, Relaxed) || is_set_up {
            return self.named(&profiles, name).await;
        }
        if let Some(credentials) = self.container().await? {
            return Ok(identity(credentials, "the container's role"));
        }
        let disabled = || refused("AWS_EC2_METADATA_DISABLED rules out an instance's role");
        match self.instance().await.and_then(|found| found.ok_or_else(disabled)) {
            Ok(credentials) => Ok(identity(credentials, "the EC2 instance's role")),
            Err(error) => Err(of("no AWS credentials were found")(error).with_advice(
                "set AWS_PROFILE or awsProfileName, or AWS_ACCESS_KEY_ID and \
                 AWS_SECRET_ACCESS_KEY, or give this container or instance a role",
            )),
        }
    }

    async fn named(&self, profiles: &Profiles, name: &str) -> Result<Identity> {
        Ok(identity(self.profile(profiles, name).await?, &format!("the profile {name}")))
    }

    pub(super) fn environment(&self) -> Result<Option<AwsCredentials>> {
        AwsCredentials::from_parts(KEY, |name| self.cloud.variable(name))
    }

    async fn web_identity(&self, file: &str) -> Result<AwsCredentials> {
        let role = Role {
            arn: self.cloud.variable("AWS_ROLE_ARN").ok_or(refused("it needs AWS_ROLE_ARN"))?,
            session_name: self.cloud.variable("AWS_ROLE_SESSION_NAME"),
            external_id: None,
            seconds: None,
        };
        self.assume_with_web_identity(role, &system::read(file).await?).await
    }
}

fn identity(credentials: AwsCredentials, source: &str) -> Identity {
    Identity { credentials, source: source.to_owned() }
}
