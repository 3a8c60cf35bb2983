//! Which region a login is signed for.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::profiles::Profiles;
use super::{Aws, Source};
use crate::security::sasl::cloud::{Cloud, refused};
use crate::{Error, Result};

/// Only AWS's own prefixes count, so that a host such as `db-east-1` names no region.
static IN_HOST: LazyLock<Regex> = LazyLock::new(|| {
    let area = "af|ap|ca|cn|eu|eusc-de|il|me|mx|sa|us";
    let direction = "central|east|west|(north|south)(east|west)?";
    Regex::new(&format!(r"\b({area})(-gov|-iso[a-z]?)?-({direction})-\d+")).expect("it is valid")
});

pub(super) async fn of_broker(aws: &Aws, host: &str, cloud: &Cloud) -> Result<String> {
    if let Some(region) = aws.region.clone().or_else(|| in_host(host)) {
        return Ok(region);
    }
    if let Some(region) = in_environment(cloud)? {
        return Ok(region);
    }
    let profiles = Profiles::read(cloud).await?;
    let profile = match &aws.source {
        Source::Profile(name) => name,
        _ => cloud.variable("AWS_PROFILE").unwrap_or("default"),
    };
    let region = profiles.get(profile, "region").ok_or_else(|| {
        refused(format!("the host name {host} does not tell its AWS region"))
            .with_advice("set AWS_REGION, or in code call Aws::region")
    })?;
    checked(region, &format!("the region of the AWS profile {profile}")).map_err(as_lockout)
}

pub(super) fn in_environment(cloud: &Cloud) -> Result<Option<String>> {
    let mut names = ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter();
    let region = names.find_map(|name| Some(checked(cloud.variable(name)?, name)));
    region.transpose().map_err(as_lockout)
}

/// A region becomes part of host names, so it may hold nothing that would end one.
pub(super) fn checked(region: &str, setting: &str) -> Result<String> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphabetic());
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    match region.rsplit_once('-') {
        Some((words, number)) if words.split('-').all(is_word) && is_number(number) => {
            Ok(region.to_ascii_lowercase())
        }
        _ => Err(Error::config(format!("{setting} is not a region such as eu-west-1"))),
    }
}

fn as_lockout(error: Error) -> Error {
    refused(error.to_string())
}

/// The last one counts, since a cluster's own name comes first and may hold another.
fn in_host(host: &str) -> Option<String> {
    IN_HOST.find_iter(&host.to_ascii_lowercase()).last().map(|found| found.as_str().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_name_tells_its_region() {
        for (host, region) in [
            ("b-1.orders.abc123.c2.kafka.eu-west-1.amazonaws.com", Some("eu-west-1")),
            ("b-1.us-east-1.abc.c2.kafka.ap-southeast-2.amazonaws.com.", Some("ap-southeast-2")),
            ("boot-abc.c1.kafka-serverless.us-gov-west-1.amazonaws.com", Some("us-gov-west-1")),
            ("b-2.orders.abc.c3.kafka.cn-northwest-1.amazonaws.com.cn", Some("cn-northwest-1")),
            ("KAFKA-EU-CENTRAL-2.example.com", Some("eu-central-2")),
            ("db-east-1.example.com", None),
            ("campus-west-1.example.com", None),
            ("127.0.0.1", None),
        ] {
            assert_eq!(in_host(host).as_deref(), region, "{host}");
        }
    }

    #[test]
    fn a_region_cannot_name_another_host() {
        assert_eq!(checked("US-East-1", "it").unwrap(), "us-east-1");
        for region in ["", "-1", "us-east1", "us-east-1a", "example.com/us-east-1", "us--1"] {
            assert!(checked(region, "it").is_err(), "{region}");
        }
    }
}
