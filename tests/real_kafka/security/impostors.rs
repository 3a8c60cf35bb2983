//! Certificates that Java accepts and rustls alone would not, and the impostors of each.

use std::process::Command;

use gracchus::{Client, ErrorKind, Tls, TlsVersion};
use test_support::programs::{in_repository, output_of};

use super::cluster::{Secure, assert_refused};
use super::terminator::terminator;
use super::traffic::assert_carries_traffic;

on_secure_cluster!(
    kafka_is_accepted_with_version_1_a_common_name_or_a_pinned_certificate,
    every_certificate_is_judged_as_java_judges_it,
    a_pinned_certificate_must_still_be_valid_and_come_with_its_key,
);

const ACCEPTED: &str = "";
const UNTRUSTED: &str = "not from a trusted authority";
const MISNAMED: &str = "another host name";
const EXPIRED: &str = "has expired";

/// What the server presents, what the client trusts, the host that it expects, and why it refuses.
const CASES: &[(&str, &str, &str, &str)] = &[
    ("version-1", "ca", "localhost", ACCEPTED),
    ("version-1-by-ca", "ca", "LOCALHOST", ACCEPTED),
    ("version-1-by-intermediate", "ca", "localhost", ACCEPTED),
    ("version-1-by-other-ca", "ca", "localhost", UNTRUSTED),
    ("version-1-by-forged-ca", "ca", "localhost", UNTRUSTED),
    ("version-1-by-constrained", "ca", "localhost", "NameConstraintViolation"),
    ("version-1-expired", "ca", "localhost", EXPIRED),
    ("version-1", "ca", "other.test", MISNAMED),
    ("version-1", "ca", "127.0.0.1", "no subjectAltName"),
    ("child-of-version-1", "ca", "localhost", "UnsupportedCertVersion"),
    ("common-name", "ca", "localhost", ACCEPTED),
    ("common-name-by-intermediate", "ca", "localhost", ACCEPTED),
    ("common-name-and-address", "ca", "localhost", ACCEPTED),
    ("common-name-and-address", "ca", "127.0.0.1", ACCEPTED),
    ("common-name-wildcard", "ca", "a.example.test", ACCEPTED),
    ("common-name-twice", "ca", "last.test", ACCEPTED),
    ("common-name-within-constraints", "ca", "a.example.test", ACCEPTED),
    ("common-name", "ca", "other.test", MISNAMED),
    ("common-name-wildcard", "ca", "a.b.example.test", MISNAMED),
    ("common-name-twice", "ca", "first.test", MISNAMED),
    ("common-name-and-other-host", "ca", "localhost", MISNAMED),
    ("common-name-of-address", "ca", "127.0.0.1", "no subjectAltName"),
    ("common-name-of-client", "ca", "localhost", "server authentication"),
    ("common-name-for_serving", "ca", "localhost", ACCEPTED),
    ("common-name-for_signing", "ca", "localhost", "no subjectAltName"),
    ("common-name-netscape_client", "ca", "localhost", "no subjectAltName"),
    ("common-name-expired", "ca", "localhost", EXPIRED),
    ("common-name-by-other-ca", "ca", "localhost", UNTRUSTED),
    ("common-name-by-forged-ca", "ca", "localhost", UNTRUSTED),
    ("common-name-by-constrained", "ca", "localhost", "NameConstraintViolation"),
    ("broker", "broker", "localhost", ACCEPTED),
    ("version-1", "version-1", "localhost", ACCEPTED),
    ("common-name", "common-name", "localhost", ACCEPTED),
    ("child-of-version-1", "version-1", "localhost", ACCEPTED),
    ("broker", "broker", "other.test", MISNAMED),
    ("broker-sibling", "broker", "localhost", UNTRUSTED),
    ("version-1-by-ca", "version-1", "localhost", UNTRUSTED),
    ("child-of-broker", "broker", "localhost", "EndEntityUsedAsCa"),
];

fn trusting(kafka: &Secure, name: &str) -> Tls {
    Tls::new().ca_file(kafka.file(&format!("{name}.pem")))
}

async fn kafka_is_accepted_with_version_1_a_common_name_or_a_pinned_certificate(kafka: &Secure) {
    let text = output_of(
        Command::new("openssl").args(["x509", "-text", "-in"]).arg(kafka.file("version-1.pem")),
    );
    assert!(text.contains("Version: 1 "), "{text}");
    for (listener, trusted) in
        [("version_1", "ca"), ("common_name", "ca"), ("ssl", "broker"), ("version_1", "version-1")]
    {
        let builder = |tls| kafka.builder(listener).tls(tls);
        assert_carries_traffic(kafka, builder(trusting(kafka, trusted)), || true).await;
        let older = trusting(kafka, trusted).versions(TlsVersion::V1_2..=TlsVersion::V1_2);
        builder(older).connect().await.unwrap();
        assert_refused(builder(trusting(kafka, "other-ca")), ErrorKind::Tls, &[UNTRUSTED]).await;
    }
}

async fn every_certificate_is_judged_as_java_judges_it(kafka: &Secure) {
    let mut java = Command::new("java");
    java.arg(in_repository("tests/java/tls/Handshakes.java"));
    for &(presented, trusted, host, cause) in CASES {
        tracing::info!(presented, trusted, host);
        let address = terminator(kafka, presented, presented).await;
        let builder = Client::builder(&address).tls(trusting(kafka, trusted).server_name(host));
        match cause {
            ACCEPTED => drop(builder.connect().await.unwrap()),
            cause => assert_refused(builder, ErrorKind::Tls, &[cause]).await,
        }
        java.args([address.rsplit(':').next().unwrap(), host]);
        java.arg(kafka.file(&format!("{trusted}.pem")));
    }
    let verdicts = tokio::task::spawn_blocking(move || output_of(&mut java)).await.unwrap();
    assert_eq!(verdicts.lines().count(), CASES.len());
    for (case, verdict) in CASES.iter().zip(verdicts.lines()) {
        assert_eq!(verdict == "true", case.3 == ACCEPTED, "Java differs on {case:?}");
    }
}

/// Java would let the dates of a pinned certificate pass.
async fn a_pinned_certificate_must_still_be_valid_and_come_with_its_key(kafka: &Secure) {
    for (name, key, cause) in [
        ("broker-expired", "broker-expired", EXPIRED),
        ("version-1-expired", "version-1-expired", EXPIRED),
        ("common-name-of-client", "common-name-of-client", "server authentication"),
        ("broker", "client-rsa", UNTRUSTED),
        ("version-1", "client-rsa", UNTRUSTED),
    ] {
        let builder = Client::builder(terminator(kafka, name, key).await);
        for version in [TlsVersion::V1_2, TlsVersion::V1_3] {
            let tls = trusting(kafka, name).verify_host_name(false).versions(version..=version);
            assert_refused(builder.clone().tls(tls), ErrorKind::Tls, &[cause]).await;
        }
    }
}
