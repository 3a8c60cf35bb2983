//! The OIDC login against Keycloak, whose tokens a real Kafka node validates. `realm.json` has the
//! clients, and `run` starts the servers.

#[path = "../../logins/oidc/node.rs"]
#[expect(dead_code, reason = "Keycloak comes with certificates of its own")]
mod node;

use std::time::{Duration, Instant};

use gracchus::ErrorKind::{self, Authentication};
use gracchus::Tls;
use gracchus::sasl::{Assertion, Oidc};
use node::{JAAS, JAVA_HANDLER, Node, STRIMZI_HANDLER, assert_carries_traffic, assert_refused};

fn file(name: &str) -> String {
    let directory = std::env::var("GRACCHUS_KEYCLOAK").expect("run tests/long/keycloak/run");
    format!("{directory}/{name}")
}

fn read(name: &str) -> String {
    std::fs::read_to_string(file(name)).unwrap().trim().into()
}

fn run(test: impl AsyncFnOnce(&Node)) {
    node::run(&read("cluster"), test);
}

fn url() -> String {
    read("issuer") + "/protocol/openid-connect/token"
}

fn client(id: &str) -> Oidc {
    Oidc::new(url()).tls(Tls::new().ca_file(file("server.pem"))).client_id(id)
}

fn oauth_keys(keys: &[&str]) -> String {
    let keys = String::from_iter(keys.iter().map(|key| format!("sasl.oauthbearer.{key}\n")));
    format!("{keys}sasl.oauthbearer.token.endpoint.url={}\nsasl.oauthbearer.scope=kafka\n", url())
}

fn java(options: &str, keys: &[&str]) -> String {
    let trust = format!("ssl.truststore.type=PEM ssl.truststore.location='{}'", file("server.pem"));
    format!("{}{JAVA_HANDLER}\n{JAAS} {trust} {options};", oauth_keys(keys))
}

fn librdkafka(keys: &[&str]) -> String {
    let trust = format!("https.ca.location={}", file("server.pem"));
    format!("{}sasl.oauthbearer.method=oidc\n{trust}", oauth_keys(keys))
}

#[test]
fn a_secret_logs_in_from_the_file_of_each_client() {
    let strimzi = format!(
        "{STRIMZI_HANDLER}\n{JAAS} oauth.token.endpoint.uri='{}' oauth.client.id=billing \
         oauth.client.secret=billing-secret oauth.scope=kafka oauth.ssl.truststore.type=PEM \
         oauth.ssl.truststore.location='{}';",
        url(),
        file("server.pem")
    );
    let logins = [
        java("clientId=billing clientSecret=billing-secret", &[]),
        java("clientId='odd:id' clientSecret='a+b%41:c'", &["header.urlencode=true"]),
        librdkafka(&["client.id=billing", "client.secret=billing-secret"]),
        strimzi,
    ];
    run(async |kafka| {
        for login in logins {
            let client = kafka.with_settings(&login).connect().await.unwrap();
            assert_carries_traffic(&client, || true).await;
        }
    });
}

#[test]
fn a_client_assertion_logs_in_by_each_algorithm() {
    run(async |kafka| {
        for (id, algorithm) in [("rsa", "RS256"), ("ec", "ES256")] {
            let login = java(
                "",
                &[
                    &format!("assertion.private.key.file={}", file(&format!("{id}.key"))),
                    &format!("assertion.algorithm={algorithm}"),
                    &format!("assertion.claim.iss={id}"),
                    &format!("assertion.claim.sub={id}"),
                    &format!("assertion.claim.aud={}", read("issuer")),
                    "assertion.claim.jti.include=true",
                ],
            );
            kafka.with_settings(&login).connect().await.unwrap();
        }
        let by_ps256 = Assertion::signed_with(file("rsa.key")).certificate_file(file("rsa.pem"));
        kafka
            .with(client("rsa").scope("kafka").client_assertion(by_ps256))
            .connect()
            .await
            .unwrap();
    });
}

#[test]
fn a_jwt_bearer_grant_logs_in_from_the_file_of_each_client() {
    run(async |kafka| {
        let template = r#"{"header": {"kid": "partner"}, "payload": {"sub": "job"}}"#;
        let template = kafka.write("template", template);
        let key = format!("assertion.private.key.file={}", file("partner.key"));
        let common = [
            &key,
            "assertion.claim.iss=https://partner.test",
            "assertion.claim.jti.include=true",
            "client.credentials.client.id=delegate",
            "client.credentials.client.secret=delegate-secret",
        ];
        let javas = [
            "jwt.retriever.class=org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever",
            &format!("assertion.template.file={template}"),
        ];
        let librdkafkas = [
            "grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer",
            &format!("assertion.jwt.template.file={template}"),
        ];
        for login in [
            java("", &[&common[..], &javas].concat()),
            librdkafka(&[&common[..], &librdkafkas].concat()),
        ] {
            kafka.with_settings(&login).connect().await.unwrap();
        }
    });
}

#[test]
fn traffic_outlives_tokens_of_four_seconds() {
    run(async |kafka| {
        let oidc = client("brief").client_secret("brief-secret").scope("kafka");
        let (client, began) = (kafka.with(oidc).connect().await.unwrap(), Instant::now());
        assert_carries_traffic(&client, || began.elapsed() > Duration::from_secs(15)).await;
        let log = kafka.trace.text();
        let fetches = log.matches("got an OIDC token").count();
        assert!((4..=9).contains(&fetches) && !log.contains("refused"), "{fetches} fetches");
    });
}

#[test]
fn each_refusal_is_prompt_and_names_its_cause() {
    let billing = || client("billing").client_secret("billing-secret");
    let foreign_key = Assertion::signed_with(file("partner.key"));
    let stranger = foreign_key.clone().key_id("partner").claim("iss", "https://partner.test");
    let delegate = client("delegate").client_secret("delegate-secret");
    let refusals = [
        (billing().client_secret("no-secret"), ["Invalid client credentials", "client_secret"]),
        (billing().scope("unknown"), ["invalid_scope", "check scope"]),
        (billing(), ["invalid_token", "the audience none"]),
        (client("odd:id").client_secret("a+b%41:c"), ["401", "url_encode_credentials"]),
        (client("rsa").client_assertion(foreign_key), ["invalid_client", "signed_with"]),
        (delegate.jwt_bearer(stranger.claim("sub", "nobody")), ["User not found", "the claims"]),
    ];
    run(async |kafka| {
        for (oidc, phrases) in refusals {
            assert_refused(kafka.with(oidc), Authentication, &phrases).await;
        }
        let untrusting = billing().tls(Tls::new().ca_file(file("rsa.pem")));
        assert_refused(kafka.with(untrusting), ErrorKind::Tls, &["Oidc::tls"]).await;
    });
}
