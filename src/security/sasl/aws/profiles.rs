//! The credentials of a profile.

use std::path::PathBuf;

use tokio::process::Command;

use super::AwsCredentials;
use super::chain::Search;
use super::profile_file::{self, Kind, Sections};
use super::sts::Role;
use crate::Result;
use crate::security::sasl::cloud::{self, Cloud, advising, of, refused, system};

const KEY: [&str; 3] = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
const SINGLE_SIGN_ON: [&str; 2] = ["sso_account_id", "sso_role_name"];
/// Real chains have two or three. The limit also ends a circle.
const MAX_ROLES: usize = 16;

pub(super) struct Profiles(Sections);

impl Profiles {
    pub(super) async fn read(cloud: &Cloud) -> Result<Self> {
        let mut profiles = Sections::new();
        for (kind, variable, usual) in [
            (Kind::Config, "AWS_CONFIG_FILE", "~/.aws/config"),
            (Kind::Credentials, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        ] {
            let given = cloud.variable(variable);
            let name = given.map_or(usual, |_| variable);
            let Some(path) = expanded(given.unwrap_or(usual)) else { continue };
            let text = system::read_if_present(path).await.map_err(of(name))?.unwrap_or_default();
            profile_file::parse(&text, kind, &mut profiles).map_err(|line| {
                refused(format!("{name}: line {line} is neither [name] nor key = value"))
            })?;
        }
        Ok(Self(profiles))
    }

    pub(super) fn has(&self, profile: &str) -> bool {
        self.0.contains_key(profile)
    }

    pub(super) fn get(&self, profile: &str, key: &str) -> Option<&str> {
        self.0.get(profile)?.get(key).map(String::as_str)
    }

    /// Many a default profile holds only a region.
    pub(super) fn names_an_identity(&self, profile: &str) -> bool {
        let others = ["role_arn", "credential_process", "web_identity_token_file", "login_session"];
        let mut keys = KEY[..2].iter().chain(&SINGLE_SIGN_ON).chain(&others);
        keys.any(|key| self.get(profile, key).is_some())
    }

    fn role(&self, profile: &str) -> Result<Option<Role<'_>>> {
        let get = |key| self.get(profile, key);
        let Some(arn) = get("role_arn") else { return Ok(None) };
        if get("mfa_serial").is_some() {
            return Err(refused("it has mfa_serial, and there is nobody to ask for a code")
                .with_advice("use a credential_process that asks"));
        }
        let seconds = get("duration_seconds").map(str::parse).transpose();
        Ok(Some(Role {
            arn,
            session_name: get("role_session_name"),
            external_id: get("external_id"),
            seconds: seconds.map_err(|_| refused("its duration_seconds is not a whole number"))?,
        }))
    }
}

impl Search {
    /// Follows `source_profile` to a profile with credentials of its own, and then assumes each
    /// role on the way back.
    pub(super) async fn profile(&self, profiles: &Profiles, first: &str) -> Result<AwsCredentials> {
        let named = |name: &str| of(format!("the AWS profile {name}"));
        let (mut name, mut roles) = (first, Vec::new());
        let mut credentials = loop {
            // As a source, a profile gives its key and not its role. So it can be its own source.
            let gives_key = !roles.is_empty() && profiles.get(name, KEY[0]).is_some();
            let role = if gives_key { None } else { profiles.role(name).map_err(named(name))? };
            let Some(role) = role else {
                break self.own_credentials(profiles, name).await.map_err(named(name))?;
            };
            let Some(source) = profiles.get(name, "source_profile") else {
                break self
                    .role_without_profile(profiles, name, role)
                    .await
                    .map_err(named(name))?;
            };
            if profiles.get(name, "credential_source").is_some() {
                return Err(named(name)(refused("it has source_profile and credential_source")));
            }
            if roles.len() == MAX_ROLES {
                let message = format!("source_profile runs in a circle, or past {MAX_ROLES} roles");
                return Err(named(first)(refused(message)));
            }
            roles.push((std::mem::replace(&mut name, source), role));
        };
        for (name, role) in roles.into_iter().rev() {
            credentials = self.assume(role, &credentials).await.map_err(named(name))?;
        }
        Ok(credentials)
    }

    async fn role_without_profile(
        &self,
        profiles: &Profiles,
        name: &str,
        role: Role<'_>,
    ) -> Result<AwsCredentials> {
        if let Some(file) = profiles.get(name, "web_identity_token_file") {
            let token = system::read(file).await.map_err(of("web_identity_token_file"))?;
            return self.assume_with_web_identity(role, &token).await;
        }
        let source = profiles.get(name, "credential_source").unwrap_or_default();
        let credentials = match source.to_ascii_lowercase().as_str() {
            "environment" => self.environment()?,
            "ecscontainer" => self.container().await?,
            "ec2instancemetadata" => self.instance().await?,
            _ => {
                return Err(refused(
                    "its role_arn needs source_profile, web_identity_token_file, or a \
                     credential_source of Environment, EcsContainer or Ec2InstanceMetadata",
                ));
            }
        };
        let lacking = || refused(format!("its credential_source, {source}, is not set up here"));
        self.assume(role, &credentials.ok_or_else(lacking)?).await
    }

    /// The order is that of AWS's Java SDK.
    async fn own_credentials(&self, profiles: &Profiles, name: &str) -> Result<AwsCredentials> {
        let get = |key: &str| profiles.get(name, key);
        if SINGLE_SIGN_ON.iter().any(|key| get(key).is_some()) {
            return self.single_sign_on(name).await;
        }
        if let Some(command) = get("credential_process") {
            return run_process(command).await.map_err(of("credential_process"));
        }
        AwsCredentials::from_parts(KEY, get)?.ok_or_else(|| match profiles.has(name) {
            true => refused("it has no key, role_arn, credential_process or sso_account_id"),
            false => refused("it is in neither ~/.aws/config nor ~/.aws/credentials").with_advice(
                "check awsProfileName or AWS_PROFILE, and AWS_CONFIG_FILE and \
                 AWS_SHARED_CREDENTIALS_FILE, which name other files",
            ),
        })
    }

    async fn single_sign_on(&self, profile: &str) -> Result<AwsCredentials> {
        let mut provider = self.memory.sign_ons.clone().with_profile(profile);
        let names = ["AWS_ENDPOINT_URL_SSO", "AWS_ENDPOINT_URL"];
        let url = names.into_iter().find_map(|name| self.cloud.variable(name));
        if let Some(url) = url.filter(|_| !self.cloud.is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"))
        {
            let url = url.trim_end_matches('/');
            provider = provider.with_endpoint(format!("{url}/federation/credentials"));
        }
        let found = self.cloud.ask(|_| Ok(provider)).await.map(AwsCredentials::from_reqsign);
        found.map_err(|error| match error.to_string().contains("aws sso login") {
            true => error,
            false => advising("run aws sso login for it")(error),
        })
    }
}

/// A shell runs it, as in AWS's Java SDK. reqsign would log the command, which may hold a secret.
async fn run_process(command: &str) -> Result<AwsCredentials> {
    let [shell, flag] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
    let (status, output) = system::run(Command::new(shell).args([flag, command])).await?;
    if !status.success() {
        // Such a program mostly asks a server, which may be down.
        let error = refused(format!("it ended with {status}")).retriable(true);
        return Err(error.with_advice("run it by hand to see why"));
    }
    let output = output.as_bytes();
    match cloud::json(output).map_err(of("its output"))?["Version"] == 1 {
        true => AwsCredentials::from_json(output).map_err(of("its output")),
        false => Err(refused("the Version of its output is not 1")),
    }
}

fn expanded(path: &str) -> Option<PathBuf> {
    path.strip_prefix("~/").map_or_else(|| Some(path.into()), cloud::in_home)
}
