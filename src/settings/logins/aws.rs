//! The JAAS options of AWS's Java library.

use crate::sasl::{Aws, AwsCredentials};
use crate::settings::sasl::JAAS;
use crate::settings::values::choice;
use crate::{Error, Result, Settings};

const PROFILE: &str = "awsProfileName";
const ROLE: &str = "awsRoleArn";
const SESSION_NAME: &str = "awsRoleSessionName";
const EXTERNAL_ID: &str = "awsRoleExternalId";
const KEY_ID: &str = "awsRoleAccessKeyId";
const SECRET_KEY: &str = "awsRoleSecretAccessKey";
const SESSION_TOKEN: &str = "awsRoleSessionToken";
const STS_REGION: &str = "awsStsRegion";
const ADDS_DEFAULTS: &str = "awsAddDefaultProviders";
const USES_FIPS: &str = "awsShouldUseFips";
const REGION_PROVIDER: &str = "awsMskRegionProvider";

const OPTIONS: [&str; 13] = [
    PROFILE,
    ROLE,
    SESSION_NAME,
    EXTERNAL_ID,
    KEY_ID,
    SECRET_KEY,
    SESSION_TOKEN,
    STS_REGION,
    ADDS_DEFAULTS,
    USES_FIPS,
    // These are harmless. The client has retries of its own, and its errors name the source.
    "awsDebugCreds",
    "awsMaxRetries",
    "awsMaxBackOffTimeMs",
];

impl Settings {
    pub(super) fn aws_msk(&self) -> Result<Aws> {
        self.check_aws_option_names()?;
        let mut aws = self.aws_source()?.use_fips(self.aws_flag(USES_FIPS)? == Some(true));
        if let Some(region) = self.aws_option(STS_REGION) {
            aws = aws.sts_region(region);
        }
        let Some(arn) = self.aws_option(ROLE) else {
            for name in [SESSION_NAME, EXTERNAL_ID] {
                if self.aws_option(name).is_some() {
                    tracing::warn!("{}: {name} has no effect without {ROLE}", self.label(JAAS));
                }
            }
            return Ok(aws);
        };
        if let Some(name) = self.aws_option(SESSION_NAME) {
            aws = aws.role_session_name(name);
        }
        if let Some(id) = self.aws_option(EXTERNAL_ID) {
            aws = aws.role_external_id(id);
        }
        Ok(aws.assume_role(arn))
    }

    fn aws_source(&self) -> Result<Aws> {
        let has_role = self.aws_option(ROLE).is_some();
        let adds_defaults = self.aws_flag(ADDS_DEFAULTS)? != Some(false);
        let key = [KEY_ID, SECRET_KEY, SESSION_TOKEN].map(|name| self.aws_option(name));
        match (self.aws_option(PROFILE), key) {
            // Java logs in as the profile, and as the role whenever the profile fails.
            (Some(_), _) if has_role => Err(self
                .aws_fault(&format!("{PROFILE} and {ROLE} name two identities"))
                .with_advice("keep one, or give the profile a role_arn and a source_profile")),
            (Some(profile), [None, None, None]) => Ok(Aws::from_profile(profile)),
            (None, [None, None, None]) if has_role || adds_defaults => Ok(Aws::new()),
            (None, [None, None, None]) => {
                Err(self.aws_fault(&format!("{ADDS_DEFAULTS}=false needs {PROFILE} or {ROLE}")))
            }
            (None, [Some(id), Some(secret), token]) if has_role => {
                let key = AwsCredentials::new(id, secret).session_token(token.unwrap_or_default());
                Ok(Aws::from_credentials(key))
            }
            _ => Err(self
                .aws_fault(&format!("a key needs all of {KEY_ID}, {SECRET_KEY} and {ROLE}"))
                .with_advice("for a key without a role, use a profile or AWS_ACCESS_KEY_ID")),
        }
    }

    /// A misspelt option would end in a login as someone else.
    fn check_aws_option_names(&self) -> Result<()> {
        let is_of_aws =
            |name: &&str| name.get(..3).is_some_and(|it| it.eq_ignore_ascii_case("aws"));
        match self.jaas_option_names().filter(is_of_aws).find(|name| !OPTIONS.contains(name)) {
            Some(REGION_PROVIDER) => Err(self
                .aws_fault(&format!("{REGION_PROVIDER} names a Java class, which cannot run here"))
                .with_advice("remove it, and set AWS_REGION")),
            Some(name) => Err(self
                .aws_fault(&format!("{name} is no option of AWS's"))
                .with_advice(format!("use {}", OPTIONS.join(", ")))),
            None => {
                self.warn_of_what_is_unused("AWS's login", &OPTIONS);
                Ok(())
            }
        }
    }

    fn aws_option(&self, name: &str) -> Option<&str> {
        self.jaas_option(name).map(str::trim).filter(|value| !value.is_empty())
    }

    fn aws_flag(&self, name: &str) -> Result<Option<bool>> {
        let flag = self.aws_option(name).map(choice).transpose();
        flag.map_err(|reason| self.aws_fault(&format!("{name}: {reason}")))
    }

    fn aws_fault(&self, reason: &str) -> Error {
        Error::config(format!("{}: {reason}", self.label(JAAS)))
    }
}
