//! ACLs, quotas, SCRAM users and delegation tokens.

mod acls;
mod faults;
mod quotas;
mod tokens;
mod users;

use std::sync::LazyLock;

use gracchus::admin::{Admin, ScramMechanism};
use gracchus::{Client, Sasl};
use serde_json::{Value, json};
use test_support::kafka::oracle;
use test_support::programs::ask_secure_cluster;

/// The secure node's listener without a login, where everything is allowed.
static OPEN: LazyLock<String> = LazyLock::new(|| ask_secure_cluster("bootstrap"));
static WITH_LOGIN: LazyLock<String> =
    LazyLock::new(|| ask_secure_cluster("address sasl_plaintext"));

async fn superuser() -> Admin {
    Client::connect(&*OPEN).await.unwrap().admin()
}

async fn log_in(sasl: Sasl) -> gracchus::Result<Admin> {
    Ok(Client::builder(&*WITH_LOGIN).sasl(sasl).connect().await?.admin())
}

/// A login that the node takes for a user of any name, who has no rights.
fn unsigned(user: &str) -> (Sasl, Value) {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
    let now = oracle::now_millis() / 1000;
    let parts = [json!({"alg": "none"}), json!({"sub": user, "iat": now - 60, "exp": now + 3600})];
    let token = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".") + ".";
    let ours = Sasl::oauth_bearer(move || {
        std::future::ready(Ok::<_, std::io::Error>(gracchus::sasl::Token::new(token.clone())))
    });
    let module = "oauthbearer.OAuthBearerLoginModule";
    (ours, java_login("OAUTHBEARER", module, &format!("unsecuredLoginStringClaim_sub=\"{user}\"")))
}

fn java_scram(mechanism: ScramMechanism, user: &str, password: &str, more: &str) -> Value {
    let options = format!("username=\"{user}\" password=\"{password}\" {more}");
    java_login(&mechanism.to_string(), "scram.ScramLoginModule", &options)
}

fn java_login(mechanism: &str, module: &str, options: &str) -> Value {
    json!({
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": mechanism,
        "sasl.jaas.config": format!("org.apache.kafka.common.security.{module} required {options};"),
    })
}

async fn java_can_log_in(login: Value) -> bool {
    match oracle::try_ask(&WITH_LOGIN, "log_in", json!({"client": login})).await {
        Ok(_) => true,
        Err(exception) if exception.starts_with("SaslAuthentication") => false,
        Err(exception) => panic!("{exception}"),
    }
}
