//! Assertions from files and from keys. OpenSSL verifies the signatures.

use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use gracchus::ErrorKind;
use gracchus::sasl::{Assertion, Oidc};
use serde_json::json;
use test_support::programs::output_of;

use super::endpoint::{Endpoint, issue};
use super::jwt::{good_token, parts};
use super::node::{Node, assert_refused};

on_validating_node!(
    librdkafkas_keys_sign_a_grant_with_each_kind_of_key,
    a_certificate_gives_the_assertion_that_entra_publishes,
    each_try_reads_the_assertion_file_again,
    a_key_or_template_that_will_not_do_is_named,
);

const PREFIX: &str = "sasl.oauthbearer.assertion";

fn bearer_keys(endpoint: &Endpoint, assertion_keys: &[&str]) -> String {
    let keys = String::from_iter(assertion_keys.iter().map(|key| format!("{PREFIX}.{key}\n")));
    format!(
        "{keys}sasl.oauthbearer.method=OIDC\nsasl.oauthbearer.token.endpoint.url={}\n\
         sasl.oauthbearer.grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer",
        endpoint.url
    )
}

fn assert_signed_by(kafka: &Node, jwt: &str, key: &str) {
    let (header, _, mut signature) = parts(jwt);
    let mut openssl = Command::new("openssl");
    openssl.args(["dgst", "-sha256", "-prverify", &format!("{}/{key}.key", kafka.certificates)]);
    if header["alg"] == "PS256" {
        openssl.args(["-sigopt", "rsa_padding_mode:pss", "-sigopt", "rsa_pss_saltlen:32"]);
    } else if header["alg"] == "ES256" {
        let tagged = |tag: u8, content: &[u8]| [&[tag, content.len() as u8], content].concat();
        let integer = |number: &[u8]| {
            let number = &number[number.iter().position(|byte| *byte != 0).unwrap()..];
            tagged(0x02, &[&[0][..usize::from(number[0] >> 7)], number].concat())
        };
        signature = tagged(0x30, &[integer(&signature[..32]), integer(&signature[32..])].concat());
    }
    let content = kafka.write("content", jwt.rsplit_once('.').unwrap().0);
    openssl.args(["-signature", &kafka.write("signature", signature), &content]);
    assert_eq!(output_of(&mut openssl), "Verified OK");
}

async fn librdkafkas_keys_sign_a_grant_with_each_kind_of_key(kafka: &Node) {
    let endpoint = Endpoint::issuing().await;
    let file = |name| format!("private.key.file={}/{name}.key", kafka.certificates);
    let pem = std::fs::read_to_string(format!("{}/client-p256.key", kafka.certificates)).unwrap();
    let pem = format!("private.key.pem={}", pem.replace('\n', "\\n"));
    let template =
        "\u{feff}{\"header\": {\"kid\": \"k\"},\r\n\"payload\": {\"sub\": \"x\", \"n\": 1}}";
    let template = format!("jwt.template.file={}", kafka.write("template", template));
    for (source, detail, algorithm, key) in [
        (file("client-rsa-pkcs1"), "algorithm=RS256", "RS256", "client-rsa"),
        (file("client-rsa-encrypted"), "private.key.passphrase=key-secret", "RS256", "client-rsa"),
        (file("client-p256-sec1"), "algorithm=es256", "ES256", "client-p256"),
        (pem, "claim.jti.include=false", "ES256", "client-p256"),
    ] {
        let keys = bearer_keys(&endpoint, &[&source, detail, &template, "claim.sub=job"]);
        kafka.with_settings(&keys).connect().await.unwrap();
        let assertion = &endpoint.last_request().form["assertion"];
        assert_signed_by(kafka, assertion, key);
        let (header, claims, _) = parts(assertion);
        assert_eq!(header, json!({"alg": algorithm, "typ": "JWT", "kid": "k"}));
        assert_eq!(json!([claims["sub"], claims["n"], claims["jti"]]), json!(["job", 1, null]));
    }
}

async fn a_certificate_gives_the_assertion_that_entra_publishes(kafka: &Node) {
    let (endpoint, identity) =
        (Endpoint::issuing().await, format!("{}/client-rsa", kafka.certificates));
    let certificate = format!("{identity}.pem");
    let assertion =
        Assertion::signed_with(format!("{identity}.key")).certificate_file(&certificate);
    let oidc = Oidc::new(&endpoint.url).client_id("app").client_assertion(assertion);
    kafka.with(oidc.scope("https://ns.test/.default")).connect().await.unwrap();

    let form = endpoint.last_request().form;
    assert_eq!([&form["client_id"], &form["scope"]], ["app", "https://ns.test/.default"]);
    assert_signed_by(kafka, &form["client_assertion"], "client-rsa");
    let arguments = ["x509", "-noout", "-fingerprint", "-sha256", "-in", &certificate];
    let fingerprint = output_of(Command::new("openssl").args(arguments));
    let octets =
        fingerprint.split(['=', ':']).skip(1).map(|it| u8::from_str_radix(it, 16).unwrap());
    let thumbprint = BASE64.encode(Vec::from_iter(octets));
    let (header, claims, _) = parts(&form["client_assertion"]);
    assert_eq!(header, json!({"alg": "PS256", "typ": "JWT", "x5t#S256": thumbprint}));
    assert_eq!([&claims["iss"], &claims["sub"], &claims["aud"]], ["app", "app", &endpoint.url]);
    assert_eq!(claims["jti"].as_str().unwrap().len(), 36);
}

async fn each_try_reads_the_assertion_file_again(kafka: &Node) {
    let file = kafka.write("federated", "first-secret\n");
    let assertion = Assertion::from_file(&file);
    let endpoint = Endpoint::answering(move |count| {
        std::fs::write(&file, "second-secret\r\n").unwrap();
        if count == 0 { ("503 Busy", String::new()) } else { issue(good_token()) }
    });
    let endpoint = endpoint.await;
    kafka.with(Oidc::new(&endpoint.url).client_assertion(assertion)).connect().await.unwrap();
    let sent = endpoint.requests().into_iter().map(|it| it.form["client_assertion"].clone());
    assert_eq!(Vec::from_iter(sent), ["first-secret", "second-secret"]);
}

async fn a_key_or_template_that_will_not_do_is_named(kafka: &Node) {
    let endpoint = Endpoint::issuing().await;
    let template = |name, text: &str| format!("template.file={}", kafka.write(name, text));
    for (key, detail, phrases) in [
        (
            "client-rsa",
            "algorithm=ES256",
            ["private.key.file", "does not suit the algorithm ES256"],
        ),
        ("client-p384", "claim.iss=a", ["private.key.file", "P-256"]),
        ("missing", "claim.iss=a", ["private.key.file", "cannot be read"]),
        ("client-rsa-encrypted", "private.key.passphrase=no-secret", ["passphrase", "password"]),
        ("client-rsa", &template("a", "\"a-secret\""), ["template.file", "not a JSON object"]),
        ("client-rsa", &template("b", r#"{"sub":"a"}"#), ["template.file", "neither a header"]),
        ("client-rsa", &template("c", r#"{"header":1}"#), ["template.file", "not an object"]),
    ] {
        let key = format!("private.key.file={}/{key}.key", kafka.certificates);
        let builder = kafka.with_settings(&bearer_keys(&endpoint, &[&key, detail]));
        assert_refused(builder, ErrorKind::Config, &phrases).await;
    }
    assert_eq!(endpoint.requests(), []);
}
