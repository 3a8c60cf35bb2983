//! The keys of the logins that each have a Cargo feature.

#[cfg(feature = "aws-msk")]
mod aws;
#[cfg(feature = "__cloud")]
mod cloud;
#[cfg(feature = "gcp")]
mod google;
#[cfg(feature = "kerberos")]
mod kerberos;
#[cfg(feature = "oidc")]
mod oidc;

use super::Settings;
use super::sasl::MECHANISM;
use crate::{Error, Result, Sasl};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Login {
    Oidc,
    AwsMskIam,
    AwsMskOAuthBearer,
    Google,
    Kerberos,
}

impl Settings {
    pub(super) fn log_in_by(&self, login: Login) -> Result<Sasl> {
        let (what, feature) = match login {
            Login::Oidc => ("OIDC", "oidc"),
            Login::AwsMskIam | Login::AwsMskOAuthBearer => ("AWS IAM", "aws-msk"),
            Login::Google => ("Google's login", "gcp"),
            Login::Kerberos => ("GSSAPI (Kerberos)", "kerberos"),
        };
        match login {
            #[cfg(feature = "oidc")]
            Login::Oidc => self.oidc().map(Sasl::oidc),
            #[cfg(feature = "aws-msk")]
            Login::AwsMskIam => self.aws_msk().map(Sasl::aws_msk_iam),
            #[cfg(feature = "aws-msk")]
            Login::AwsMskOAuthBearer => self.aws_msk().map(Sasl::aws_msk_oauth_bearer),
            #[cfg(feature = "gcp")]
            Login::Google => self.google(),
            #[cfg(feature = "kerberos")]
            Login::Kerberos => self.kerberos(),
            #[allow(unreachable_patterns, reason = "a build may have every feature")]
            _ => {
                let mechanism = self.label(MECHANISM);
                let message = format!("{mechanism} asks for {what}, which this build lacks");
                Err(Error::config(message).with_advice(format!("enable the feature \"{feature}\"")))
            }
        }
    }
}
