//! From the same file, gracchus asks for a token as the Java client and Strimzi's handler do.

use std::process::Command;

use serde_json::{Value, json};
use test_support::programs::{in_repository, output_of};

use super::endpoint::{Endpoint, Request};
use super::jwt::parts;
use super::node::{JAAS, JAVA_HANDLER, Node, STRIMZI_HANDLER};

on_validating_node!(the_same_file_gives_the_same_request);

async fn the_same_file_gives_the_same_request(kafka: &Node) {
    let endpoint = Endpoint::issuing().await;
    let logins =
        [javas_logins(kafka, &endpoint.url), strimzis_logins(kafka, &endpoint.url)].concat();
    let mut java = Command::new(in_repository("tests/java/oidc/log-in"));
    for (index, login) in logins.iter().enumerate() {
        java.arg(kafka.write(&format!("{index}.properties"), kafka.properties(login)));
    }
    tokio::task::spawn_blocking(move || output_of(&mut java)).await.unwrap();
    let theirs = endpoint.requests();
    assert_eq!(theirs.len(), logins.len());
    for (login, theirs) in logins.iter().zip(theirs) {
        kafka.with_settings(login).connect().await.unwrap();
        assert_eq!(essence(endpoint.last_request()), essence(theirs), "{login}");
    }
}

fn javas_logins(kafka: &Node, url: &str) -> Vec<String> {
    let login = |options: &str, keys: &[&str]| {
        let keys = String::from_iter(keys.iter().map(|key| format!("sasl.oauthbearer.{key}\n")));
        format!(
            "{JAVA_HANDLER}\n{JAAS} {options};\n{keys}sasl.oauthbearer.token.endpoint.url={url}"
        )
    };
    let odd = r"clientId='a b' clientSecret='%+/\u00e9~*-secret'";
    let id = "client.credentials.client.id=app";
    let bearer =
        "jwt.retriever.class=org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever";
    let file = format!("assertion.file={}", kafka.write("assertion", "e30.e30.AAAA\n"));
    let key = |name| format!("assertion.private.key.file={}/{name}.key", kafka.certificates);
    let template = r#"{"header": {"kid": "k", "alg": "none"}, "payload": {"sub": "x", "exp": 1}}"#;
    let template = format!("assertion.template.file={}", kafka.write("template", template));
    let claims = "assertion.claim.iss=i\nsasl.oauthbearer.assertion.claim.sub=s\n\
                  sasl.oauthbearer.assertion.claim.aud=a";
    let times = ["assertion.claim.exp.seconds=77", "assertion.claim.nbf.seconds=0"];
    let (es256, jti) = ("assertion.algorithm=ES256", "assertion.claim.jti.include=true");
    vec![
        login("clientId=app clientSecret=' a-secret '", &[]),
        login(&format!("{odd} scope='a b%3Ac&audience=d'"), &[]),
        login(odd, &["header.urlencode=true", "scope=a+b c&d"]),
        login("clientId=old clientSecret=old-secret", &[id, "client.credentials.client.secret=b"]),
        login("clientSecret=a-secret", &[id, &file, "scope=a+b c"]),
        login("", &[id, &key("client-rsa"), claims, &template]),
        login("", &[&key("client-p256"), claims, es256, jti, times[0], times[1]]),
        login("", &[bearer, &file, "scope=a b"]),
        login("", &[bearer, &key("client-rsa"), claims, jti]),
    ]
}

fn strimzis_logins(kafka: &Node, url: &str) -> Vec<String> {
    let file = kafka.write("strimzis-assertion", "e30.e30.AAAA");
    let common = format!("oauth.token.endpoint.uri=\"{url}\" oauth.client.id=app");
    let options = [
        "oauth.client.secret='%+-secret' oauth.scope='a+b c' oauth.audience='d&e'".to_owned(),
        format!("oauth.client.assertion.location='{file}' oauth.username.claim=sub"),
        "oauth.client.assertion='e30.e30.AAAA' oauth.client.secret=a-secret".to_owned(),
    ];
    options.map(|options| format!("{STRIMZI_HANDLER}\n{JAAS} {common} {options};")).into()
}

/// All that an endpoint goes by, less what differs each time.
fn essence(Request { line, headers, form }: Request) -> Value {
    let mut form = json!(form);
    for field in ["assertion", "client_assertion"] {
        let Some(jwt) = form.get(field).and_then(Value::as_str) else { continue };
        let (header, mut claims, signature) = parts(jwt);
        if let Some(issued) = claims["iat"].as_i64() {
            for time in ["iat", "nbf", "exp"] {
                claims[time] = (claims[time].as_i64().unwrap() - issued).into();
            }
            claims["jti"] = claims["jti"].as_str().map(str::len).into();
        }
        form[field] = json!([header, claims, signature.len()]);
    }
    let headers = ["authorization", "content-type", "accept"].map(|name| headers.get(name));
    json!([line, headers, form])
}
