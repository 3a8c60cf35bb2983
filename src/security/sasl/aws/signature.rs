//! The request that a login signs (Signature Version 4), and the two messages that carry it.
//!
//! reqsign cannot make it, since it signs no hash of the body into a URL.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqsign_core::time::Timestamp;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::AwsCredentials;
use crate::security::sasl::cloud::crypto::hmac_sha256;

pub(super) const VERSION: &str = "2020_10_22";
const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const AGENT: &str = concat!("gracchus/", env!("CARGO_PKG_VERSION"));
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

type Parameters = Vec<(&'static str, String)>;

/// The one message of AWS_MSK_IAM.
pub(super) fn iam_message(credentials: &AwsCredentials, region: &str, host: &str) -> String {
    let mut parameters = signed(credentials, region, host);
    parameters.extend([("version", VERSION), ("host", host), ("user-agent", AGENT)].map(owned));
    let fields = parameters.into_iter().map(|(name, value)| (name.to_lowercase(), value.into()));
    Value::Object(Map::from_iter(fields)).to_string()
}

/// The token for OAUTHBEARER, which names the region's service in place of the broker.
pub(super) fn bearer_token(credentials: &AwsCredentials, region: &str) -> String {
    let host = format!("kafka.{region}.amazonaws.com");
    let mut parameters = signed(credentials, region, &host);
    parameters.push(("User-Agent", AGENT.into()));
    BASE64_URL_SAFE_NO_PAD.encode(format!("https://{host}/?{}", query(&parameters)))
}

fn signed(credentials: &AwsCredentials, region: &str, host: &str) -> Parameters {
    let now = Timestamp::now();
    let (day, time) = (now.format_date(), now.format_iso8601());
    let scope_parts = [&day, region, "kafka-cluster", "aws4_request"];
    let scope = scope_parts.join("/");
    let mut parameters = Vec::from(
        [
            ("Action", "kafka-cluster:Connect"),
            ("X-Amz-Algorithm", ALGORITHM),
            ("X-Amz-Credential", &format!("{}/{scope}", credentials.key_id.expose())),
            ("X-Amz-Date", &time),
            ("X-Amz-Expires", "900"),
            ("X-Amz-SignedHeaders", "host"),
        ]
        .map(owned),
    );
    let token = credentials.session_token.as_ref();
    parameters.extend(token.map(|token| ("X-Amz-Security-Token", token.expose().to_owned())));
    parameters.sort();

    let empty_body = hex(&Sha256::digest(""));
    let request = format!("GET\n/\n{}\nhost:{host}\n\nhost\n{empty_body}", query(&parameters));
    let text = format!("{ALGORITHM}\n{time}\n{scope}\n{}", hex(&Sha256::digest(request)));
    let secret = format!("AWS4{}", credentials.secret_key.expose()).into_bytes();
    let key =
        scope_parts.iter().fold(secret, |key, part| hmac_sha256(&key, part.as_bytes()).into());
    parameters.push(("X-Amz-Signature", hex(&hmac_sha256(&key, text.as_bytes()))));
    parameters
}

fn owned((name, value): (&'static str, &str)) -> (&'static str, String) {
    (name, value.to_owned())
}

fn query(parameters: &Parameters) -> String {
    let pair =
        |(name, value): &(_, String)| format!("{name}={}", utf8_percent_encode(value, ESCAPED));
    Vec::from_iter(parameters.iter().map(pair)).join("&")
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
