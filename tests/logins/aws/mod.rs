//! Amazon MSK. No test here has met AWS itself.

mod chain;
mod options;
mod profiles;
mod real;
mod refusals;
mod roles;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::cloud::{Machine, Outcome, Request, SECRET, Server, bearer_token, decoded};

/// It is only ever given to a broker in memory.
const HOST: &str = "b-1.orders.abc123.c2.kafka.eu-west-1.amazonaws.com";
const ROLE: &str = "arn:aws:iam::123456789012:role";
const FAR_FUTURE: &str = "2100-01-01T00:00:00Z";

/// The file that AWS's manual gives, but for TLS.
fn properties(options: &str) -> String {
    format!(
        "bootstrap.servers={HOST}:9098
         security.protocol=SASL_PLAINTEXT
         sasl.mechanism=AWS_MSK_IAM
         sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required {options};
         sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler"
    )
}

/// What a message of either form says, by names in lower case.
fn fields(message: &str) -> BTreeMap<String, String> {
    if let Ok(fields) = serde_json::from_str(message) {
        return fields;
    }
    let url = decoded(bearer_token(message));
    let pairs = form_urlencoded::parse(url.split_once('?').unwrap().1.as_bytes());
    pairs.map(|(name, value)| (name.to_lowercase(), value.into())).collect()
}

/// The access key's id, the day and the region.
fn scope(message: &str) -> Vec<String> {
    fields(message)["x-amz-credential"].split('/').map(str::to_owned).collect()
}

impl Machine {
    fn aws(&self, options: &str) -> Outcome {
        self.log_in(&properties(options))
    }

    /// The id of the key that signs a login.
    #[track_caller]
    fn key_id(&self, options: &str) -> String {
        scope(&self.aws(options).result.unwrap()).remove(0)
    }

    fn with_key(&self, id: &str) -> Self {
        self.with("AWS_ACCESS_KEY_ID", id).with("AWS_SECRET_ACCESS_KEY", SECRET)
    }

    fn with_instance(&self, server: &Server) -> Self {
        self.with("AWS_EC2_METADATA_SERVICE_ENDPOINT", &server.url)
            .with("AWS_EC2_METADATA_DISABLED", false)
    }
}

fn key_lines(id: &str) -> String {
    format!("aws_access_key_id = {id}\naws_secret_access_key = {SECRET}\n")
}

fn key_json(id: &str) -> Value {
    json!({
        "Version": 1, "Code": "Success", "AccessKeyId": id, "SecretAccessKey": SECRET,
        "Token": format!("{SECRET}-token"), "Expiration": FAR_FUTURE,
    })
}

/// EC2's metadata server, which demands a token of its own.
fn instance() -> Server {
    Server::start(|request| {
        let has_token = request.headers.get("x-aws-ec2-metadata-token").is_some_and(|it| it == "t");
        match (request.method.as_str(), request.path.as_str()) {
            ("PUT", "/latest/api/token") => (200, "t".into()),
            _ if !has_token => (401, String::new()),
            (_, "/latest/meta-data/iam/security-credentials/") => (200, "worker".into()),
            (_, "/latest/meta-data/iam/security-credentials/worker") => {
                (200, key_json("INSTANCE").to_string())
            }
            _ => (404, String::new()),
        }
    })
}

/// An STS that gives any role, with a key that is named after it.
fn sts() -> Server {
    Server::start(|request| {
        let action = &request.parameters["Action"];
        let id = key_of_role(request.parameters["RoleArn"].rsplit('/').next().unwrap());
        let credentials = format!(
            "<AccessKeyId>{id}</AccessKeyId><SecretAccessKey>{SECRET}</SecretAccessKey>\
             <SessionToken>{SECRET}-token</SessionToken><Expiration>{FAR_FUTURE}</Expiration>"
        );
        let result =
            format!("<{action}Result><Credentials>{credentials}</Credentials></{action}Result>");
        (200, format!("<{action}Response>{result}</{action}Response>"))
    })
}

fn key_of_role(name: &str) -> String {
    format!("{name:_<16}")
}

/// The key's id and the region with which a request to STS was signed.
fn signer(request: &Request) -> (&str, &str) {
    let credential = request.headers["authorization"].split_once("Credential=").unwrap().1;
    let parts = Vec::from_iter(credential.split('/'));
    (parts[0], parts[2])
}
