//! Each mistake in connecting fails promptly, and with its cause.

use std::convert::Infallible;
use std::time::Duration;

use gracchus::ErrorKind::{self, Authentication, Config};
use gracchus::sasl::Token;
use gracchus::{Sasl, Tls};

use super::cluster::{Secure, assert_refused, assert_says, prompt_error};
use super::credentials::*;
use super::wiretap::{Wiretap, find};

on_secure_cluster!(
    a_wrong_password_is_refused_and_not_tried_again,
    a_token_that_is_expired_or_cannot_be_had_is_named,
    a_mechanism_that_is_not_enabled_is_named_with_those_that_are,
    a_scram_server_with_a_false_signature_is_refused,
    sasl_on_one_side_only_is_named,
    tls_on_one_side_only_is_named,
    a_brokers_certificate_is_refused_with_its_fault,
    a_missing_or_untrusted_client_certificate_is_named,
    a_client_key_that_cannot_be_used_is_named,
);

async fn a_wrong_password_is_refused_and_not_tried_again(kafka: &Secure) {
    let mechanisms = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"];
    for username in ["alice", "stranger"] {
        for (sasl, mechanism) in with_password(username, WRONG_PASSWORD).into_iter().zip(mechanisms)
        {
            let tap = Wiretap::default();
            let builder = tap.on(kafka.builder("sasl_ssl").tls(kafka.tls()).sasl(sasl));
            let phrases = ["refused", mechanism, "credentials", &kafka.address("sasl_ssl")];
            assert_refused(builder, Authentication, &phrases).await;
            assert_eq!(tap.count(|_| true), 2, "one without waiting for the cluster, one with");
        }
    }
}

async fn a_token_that_is_expired_or_cannot_be_had_is_named(kafka: &Secure) {
    let builder = |sasl| kafka.builder("sasl_plaintext").sasl(sasl);
    let expired = Sasl::oauth_bearer(|| async { Ok::<_, Infallible>(token(-3600)) });
    assert_refused(builder(expired), Authentication, &["OAUTHBEARER", "invalid_token"]).await;

    let failing = Sasl::oauth_bearer(|| async { Err::<Token, _>("the issuer is down") });
    assert_refused(builder(failing), Authentication, &["provider", "the issuer is down"]).await;

    let stuck = builder(Sasl::oauth_bearer(std::future::pending::<Result<Token, Infallible>>));
    let error = prompt_error(stuck.connect_timeout(Duration::from_secs(2)).connect()).await;
    assert_says(&error, ErrorKind::Timeout, &["OAUTHBEARER", "no credentials"]);
}

async fn a_mechanism_that_is_not_enabled_is_named_with_those_that_are(kafka: &Secure) {
    let tap = Wiretap::default();
    let builder = tap.on(kafka.builder("sasl_plaintext").sasl(Sasl::custom(Own("X-TICKET"))));
    assert_refused(builder, Authentication, &["X-TICKET", "SCRAM-SHA-512"]).await;
    assert!(!tap.has_sent(PASSWORD));
}

async fn a_scram_server_with_a_false_signature_is_refused(kafka: &Secure) {
    let tap = Wiretap::altering_answers(|answer| {
        if let Some(at) = find(answer, b"v=") {
            answer[at + 2] = if answer[at + 2] == b'A' { b'B' } else { b'A' };
        }
    });
    for sasl in [Sasl::scram_sha_256("alice", PASSWORD), Sasl::scram_sha_512("alice", PASSWORD)] {
        let builder = tap.on(kafka.builder("sasl_plaintext").sasl(sasl));
        assert_refused(builder, Authentication, &["signature is wrong"]).await;
    }
}

async fn sasl_on_one_side_only_is_named(kafka: &Secure) {
    for builder in [kafka.builder("sasl_plaintext"), kafka.builder("sasl_ssl").tls(kafka.tls())] {
        assert_refused(builder, Authentication, &["requires SASL", "SCRAM-SHA-256"]).await;
    }
    let plain = gracchus::Client::builder(kafka.plain_address());
    for builder in [plain, kafka.builder("ssl").tls(kafka.tls())] {
        let tap = Wiretap::default();
        let builder = tap.on(builder.sasl(Sasl::plain("alice", PASSWORD)));
        assert_refused(builder, Authentication, &["does not use SASL"]).await;
        assert!(!tap.has_sent(PASSWORD));
    }
}

async fn tls_on_one_side_only_is_named(kafka: &Secure) {
    let (tap, sasl) = (Wiretap::default(), Sasl::plain("alice", PASSWORD));
    for builder in [kafka.builder("ssl"), kafka.builder("sasl_ssl").sasl(sasl.clone())] {
        assert_refused(tap.on(builder), ErrorKind::Tls, &["turn TLS on"]).await;
    }
    let builder = tap.on(kafka.builder("sasl_plaintext").tls(kafka.tls()).sasl(sasl));
    assert_refused(builder, ErrorKind::Tls, &["TLS handshake", "listener uses SSL"]).await;
    assert!(!tap.has_sent("alice"));
}

async fn a_brokers_certificate_is_refused_with_its_fault(kafka: &Secure) {
    let stranger = Tls::new().ca_file(kafka.file("other-ca.pem"));
    let (untrusted, misnamed) = ("not from a trusted authority", "another host name");
    for (listener, tls, cause) in [
        ("ssl", stranger.clone(), untrusted),
        ("ssl", stranger.verify_host_name(false), untrusted),
        ("expired", kafka.tls(), "has expired"),
        ("expired", kafka.tls().verify_host_name(false), "has expired"),
        ("elsewhere", kafka.tls(), misnamed),
        ("ssl", kafka.tls().server_name("elsewhere.test"), misnamed),
    ] {
        let phrases = [cause, &kafka.address(listener)];
        assert_refused(kafka.builder(listener).tls(tls), ErrorKind::Tls, &phrases).await;
    }
}

async fn a_missing_or_untrusted_client_certificate_is_named(kafka: &Secure) {
    let chain = kafka.read("client-chain.pem");
    let without_intermediate = &chain[..chain.rfind("-----BEGIN").unwrap()];
    for listener in ["mtls", "mtls_1_2"] {
        for tls in [
            kafka.tls(),
            kafka.tls_as("client-untrusted"),
            kafka.tls_as("client-chain").certificate_pem(without_intermediate),
        ] {
            let builder = kafka.builder(listener).tls(tls);
            assert_refused(builder, ErrorKind::Tls, &["client certificate"]).await;
        }
    }
}

async fn a_client_key_that_cannot_be_used_is_named(kafka: &Secure) {
    let with_key = |name| kafka.tls_as("client-rsa").key_file(kafka.file(name));
    let encrypted = with_key("client-rsa-encrypted.key");
    for (tls, kind, cause) in [
        (encrypted.clone(), Config, "key_password"),
        (encrypted.key_password(WRONG_PASSWORD), Config, "does not open"),
        (with_key("client-p256.key"), Config, "does not belong"),
        (with_key("missing.key"), Config, "missing.key"),
        (kafka.tls_as("client-rsa").key_file(kafka.read("client-rsa.key")), Config, "as a path"),
        #[cfg(not(feature = "tls-aws-lc-rs"))]
        (kafka.tls_as("client-p521"), ErrorKind::Unsupported, "tls-aws-lc-rs"),
    ] {
        assert_refused(kafka.builder("mtls").tls(tls), kind, &[cause]).await;
    }
}
