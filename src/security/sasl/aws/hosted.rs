//! The roles that AWS gives to containers and to instances.

use std::net::IpAddr;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Request, Uri};
use reqsign_aws_v4::IMDSv2CredentialProvider;

use super::AwsCredentials;
use super::chain::Search;
use crate::Result;
use crate::security::sasl::cloud::{of, refused, system};

const RELATIVE_URI: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
/// The agent of ECS, and that of EKS Pod Identity under both its addresses.
const AGENTS: [&str; 3] = ["169.254.170.2", "169.254.170.23", "fd00:ec2::23"];

impl Search {
    /// reqsign's provider would send the token anywhere, and log the URL, which ECS keeps secret.
    pub(super) async fn container(&self) -> Result<Option<AwsCredentials>> {
        let (name, url) = match [RELATIVE_URI, FULL_URI].map(|name| self.cloud.variable(name)) {
            [Some(path), _] => (RELATIVE_URI, format!("http://{}{path}", AGENTS[0])),
            [None, Some(url)] => (FULL_URI, url.to_owned()),
            [None, None] => return Ok(None),
        };
        self.ask_agent(&url).await.map(Some).map_err(of(name))
    }

    async fn ask_agent(&self, url: &str) -> Result<AwsCredentials> {
        if !may_carry_credentials(url) {
            return Err(refused(
                "it is neither https, nor on loopback, nor the agent of ECS or EKS",
            ));
        }
        let token = match self.cloud.variable(TOKEN_FILE) {
            Some(file) => Some(system::read(file).await.map_err(of(TOKEN_FILE))?),
            None => self.cloud.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN").map(str::to_owned),
        };
        let mut request = Request::get(url);
        if let Some(token) = token {
            request = request.header(AUTHORIZATION, token.trim());
        }
        let answer = self.cloud.call(request.body(Bytes::new())).await?;
        AwsCredentials::from_json(&answer).map_err(of("its answer"))
    }

    pub(super) async fn instance(&self) -> Result<Option<AwsCredentials>> {
        if self.cloud.is_on("AWS_EC2_METADATA_DISABLED") {
            return Ok(None);
        }
        let mut provider = IMDSv2CredentialProvider::new();
        if let Some(url) = self.cloud.variable("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
            provider = provider.with_endpoint(url.trim_end_matches('/'));
        }
        let found = self.cloud.for_metadata_server().ask(|_| Ok(provider)).await;
        found.map(AwsCredentials::from_reqsign).map(Some).map_err(of("EC2's metadata server"))
    }
}

fn may_carry_credentials(url: &str) -> bool {
    let Ok(url) = url.parse::<Uri>() else { return false };
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    url.scheme_str() == Some("https")
        || host == "localhost"
        || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        || AGENTS.contains(&host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_agent_on_this_machine_is_asked_without_tls() {
        for host in ["localhost:80", "127.0.0.2", "[::1]", "169.254.170.23", "[fd00:ec2::23]"] {
            assert!(may_carry_credentials(&format!("http://{host}/v1")), "{host}");
        }
        for host in ["example.com", "10.0.0.1", "169.254.170.2.example.com", "localhost@a.test"] {
            assert!(!may_carry_credentials(&format!("http://{host}/v1")), "{host}");
        }
        assert!(may_carry_credentials("https://example.com/v1"));
    }
}
