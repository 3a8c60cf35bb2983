//! Logging in to Amazon MSK with IAM.

mod chain;
mod credentials;
mod hosted;
mod login;
mod profile_file;
mod profiles;
mod region;
mod signature;
mod sts;

use std::fmt;
use std::sync::Arc;

pub use credentials::AwsCredentials;
use futures_util::future::BoxFuture;
use login::{Form, Msk};

use super::{BoxError, Sasl};
use crate::security::Secret;
use crate::{Error, Result};

/// Whom to log in to Amazon MSK as. Give it to [`Sasl::aws_msk_iam`].
///
/// ```no_run
/// # async fn run() -> gracchus::Result<()> {
/// use gracchus::sasl::Aws;
/// use gracchus::{Client, Sasl, Tls};
///
/// let aws = Aws::new().assume_role("arn:aws:iam::123456789012:role/billing");
/// let client = Client::builder("b-1.orders.abc123.c2.kafka.eu-west-1.amazonaws.com:9098")
///     .tls(Tls::new())
///     .sasl(Sasl::aws_msk_iam(aws))
///     .connect()
///     .await?;
/// # Ok(()) }
/// ```
///
/// All connections share the credentials, which are renewed before they expire.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Aws {
    source: Source,
    region: Option<String>,
    role_arn: Option<String>,
    role_session_name: Option<String>,
    role_external_id: Option<Secret>,
    sts_region: Option<String>,
    uses_fips: bool,
}

#[derive(Debug, Clone, Default)]
enum Source {
    #[default]
    Chain,
    Profile(String),
    Fixed(AwsCredentials),
    Provider(Provider),
}

#[derive(Clone)]
struct Provider(Arc<dyn Fn() -> Providing + Send + Sync>);

type Providing = BoxFuture<'static, Result<AwsCredentials, BoxError>>;

impl Aws {
    /// Takes the first of these that is set up: `AWS_ACCESS_KEY_ID`, `AWS_WEB_IDENTITY_TOKEN_FILE`,
    /// the profile `AWS_PROFILE` or `default`, the role of an ECS or EKS container, and that of an
    /// EC2 instance. If that one fails, no later one is tried.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes one profile of `~/.aws/config` and `~/.aws/credentials`, and nothing else.
    pub fn from_profile(name: impl Into<String>) -> Self {
        Self { source: Source::Profile(trimmed(name)), ..Self::default() }
    }

    /// Takes credentials that never change.
    pub fn from_credentials(credentials: AwsCredentials) -> Self {
        Self { source: Source::Fixed(credentials), ..Self::default() }
    }

    /// Takes credentials from a function, such as one that asks the AWS SDK.
    ///
    /// It is called again when they near [their end](AwsCredentials::expires_at), or after a few
    /// minutes if they have none. Its failure counts as an outage, so a running client tries again.
    pub fn from_provider<F, Fetching, E>(provider: F) -> Self
    where
        F: Fn() -> Fetching + Send + Sync + 'static,
        Fetching: Future<Output = Result<AwsCredentials, E>> + Send + 'static,
        E: Into<BoxError>,
    {
        let provider = move || -> Providing {
            let fetching = provider();
            Box::pin(async { fetching.await.map_err(Into::into) })
        };
        Self { source: Source::Provider(Provider(Arc::new(provider))), ..Self::default() }
    }

    /// The cluster's region. By default it is the one in the broker's host name, or else that of
    /// `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile.
    pub fn region(self, region: impl Into<String>) -> Self {
        Self { region: Some(trimmed(region)), ..self }
    }

    /// Uses the credentials only to assume this role, and logs in as the role.
    pub fn assume_role(self, arn: impl Into<String>) -> Self {
        Self { role_arn: Some(trimmed(arn)), ..self }
    }

    /// The session's name for [`assume_role`](Self::assume_role). The default is that of AWS's
    /// Java library, `aws-msk-iam-auth`.
    pub fn role_session_name(self, name: impl Into<String>) -> Self {
        Self { role_session_name: Some(trimmed(name)), ..self }
    }

    /// The external id for [`assume_role`](Self::assume_role), if the role demands one.
    pub fn role_external_id(self, id: impl Into<String>) -> Self {
        Self { role_external_id: Some(trimmed(id).into()), ..self }
    }

    /// The region whose STS is asked for roles, or `aws-global`. By default it is that of
    /// `AWS_REGION` or `AWS_DEFAULT_REGION`, or else the cluster's.
    pub fn sts_region(self, region: impl Into<String>) -> Self {
        Self { sts_region: Some(trimmed(region)), ..self }
    }

    pub(crate) fn use_fips(self, uses_fips: bool) -> Self {
        Self { uses_fips, ..self }
    }

    fn check(&self) -> Result<()> {
        if let Some(name) = &self.region {
            region::checked(name, "Aws::region")?;
        }
        if let Some(name) = self.sts_region.as_ref().filter(|name| *name != sts::GLOBAL) {
            region::checked(name, "awsStsRegion, or Aws::sts_region,")?;
        }
        let has_role_options = self.role_session_name.is_some() || self.role_external_id.is_some();
        if has_role_options && self.role_arn.is_none() {
            return Err(Error::config("role_session_name and role_external_id need assume_role"));
        }
        Ok(())
    }

    fn into_sasl(self, form: Form) -> Sasl {
        self.check().map_or_else(Sasl::invalid, |()| Sasl::custom(Msk::new(self, form)))
    }
}

impl Sasl {
    /// The AWS_MSK_IAM mechanism of Amazon MSK.
    pub fn aws_msk_iam(aws: Aws) -> Self {
        aws.into_sasl(Form::Iam)
    }

    /// As [`aws_msk_iam`](Self::aws_msk_iam), over OAUTHBEARER. MSK offers both on one port.
    pub fn aws_msk_oauth_bearer(aws: Aws) -> Self {
        aws.into_sasl(Form::OAuthBearer)
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

fn trimmed(text: impl Into<String>) -> String {
    text.into().trim().to_owned()
}
