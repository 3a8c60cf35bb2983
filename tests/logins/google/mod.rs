//! Google's Managed Service for Apache Kafka. No test here has met Google itself.

mod faults;
mod real;
mod sources;

use std::process::Command;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use test_support::programs::output_of;

use crate::cloud::{Machine, Outcome, Request, SECRET, Server, bearer_token, decoded};

const FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const PRINCIPAL: &str = "GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL";
const TARGET: &str = "target@shop.iam.gserviceaccount.com";

/// The file that Google's manual gives, but for TLS.
const PROPERTIES: &str = "bootstrap.servers=broker.test:9092
    security.protocol=SASL_PLAINTEXT
    sasl.mechanism=OAUTHBEARER
    sasl.login.callback.handler.class=com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler
    sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;";

impl Machine {
    fn google(&self) -> Outcome {
        self.log_in(PROPERTIES)
    }

    fn with_file(&self, text: impl ToString) -> Self {
        self.with(FILE, self.write("credentials.json", text))
    }

    fn with_metadata_server(&self, server: &Server) -> Self {
        self.with("GCE_METADATA_HOST", &server.address).with("NO_GCE_CHECK", false)
    }
}

/// The header, the claims and the access token.
fn parts(token: &str) -> (String, Value, String) {
    let [header, claims, token] = Vec::from_iter(token.split('.').map(decoded)).try_into().unwrap();
    (header, claims.parse().unwrap(), token)
}

/// The principal and the access token of a login.
#[track_caller]
fn identity(outcome: Outcome) -> [String; 2] {
    let (_, claims, token) = parts(bearer_token(&outcome.result.unwrap()));
    [claims["sub"].as_str().unwrap().into(), token]
}

/// All of Google's servers in one. Only an impersonation gives another token than `SECRET`.
fn google() -> Server {
    Server::start(|request| {
        let Request { path, .. } = request;
        if path.starts_with("/computeMetadata") && !request.headers.contains_key("metadata-flavor")
        {
            return (403, String::new());
        }
        let answer = match path.rsplit(['/', ':']).next().unwrap() {
            "email" => return (200, "vm@shop.iam.gserviceaccount.com".into()),
            "service-accounts" | "" => {
                json!({"default": {"email": "vm@shop.iam.gserviceaccount.com"}})
            }
            "generateAccessToken" => {
                json!({"accessToken": "hunter2-target", "expireTime": "2100-01-01T00:00:00Z"})
            }
            _ => {
                let mut answer = json!({"access_token": SECRET, "expires_in": 3600,
                    "token_type": "Bearer",
                    "issued_token_type": "urn:ietf:params:oauth:token-type:access_token"});
                if request.parameters.contains_key("refresh_token") {
                    answer["id_token"] = id_token("user@example.com").into();
                }
                answer
            }
        };
        (200, answer.to_string())
    })
}

fn id_token(email: &str) -> String {
    let parts =
        [json!({"alg": "RS256"}), json!({"email": email, "exp": 4_000_000_000_u64}), json!(0)];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".")
}

fn user(server: &Server) -> Value {
    json!({
        "type": "authorized_user", "client_id": "gcloud", "client_secret": "hunter2 &=+",
        "refresh_token": "1//hunter2", "token_uri": format!("{}/token", server.url),
    })
}

fn service_account(server: &Server) -> Value {
    static KEY: LazyLock<String> =
        LazyLock::new(|| output_of(Command::new("openssl").args(["genpkey", "-algorithm", "RSA"])));
    json!({
        "type": "service_account", "client_email": "key@shop.iam.gserviceaccount.com",
        "client_id": "1", "private_key_id": "2", "private_key": *KEY,
        "token_uri": format!("{}/token", server.url),
    })
}

fn impersonation_url(server: &Server) -> String {
    format!("{}/v1/projects/-/serviceAccounts/{TARGET}:generateAccessToken", server.url)
}

fn impersonation(server: &Server, source: Value) -> Value {
    json!({
        "type": "impersonated_service_account", "source_credentials": source,
        "delegates": ["projects/-/serviceAccounts/between@shop.iam.gserviceaccount.com"],
        "service_account_impersonation_url": impersonation_url(server),
    })
}

fn external_account(machine: &Machine, server: &Server) -> Value {
    json!({
        "type": "external_account", "token_url": format!("{}/v1/token", server.url),
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "credential_source": {"file": machine.write("subject", "hunter2-subject")},
    })
}

fn with(mut file: Value, name: &str, value: impl Into<Value>) -> Value {
    file[name] = value.into();
    file
}
