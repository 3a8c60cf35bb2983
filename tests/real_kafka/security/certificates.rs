//! TLS that works: roots, names, versions and client certificates.

use std::sync::Arc;

use futures_util::future::join_all;
use gracchus::{Client, ErrorKind, Tls, TlsVersion};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;

use super::cluster::{Secure, assert_refused};
use super::credentials::KEY_PASSWORD;
use super::terminator::{chain_and_key, terminator};
use super::traffic::assert_carries_traffic;
use super::wiretap::{Recording, Wiretap, find};

on_secure_cluster!(
    every_client_certificate_serves_under_both_versions,
    the_version_asked_for_is_the_one_spoken,
    a_broker_is_known_by_its_name_or_by_the_one_given,
    a_bundle_file_and_a_trailing_dot_are_accepted,
    the_callers_own_rustls_config_is_used,
    a_self_signed_certificate_passes_only_if_it_is_trusted_and_valid,
);

pub fn every_identity(kafka: &Secure) -> Vec<Tls> {
    let rsa_with_key = |name| kafka.tls_as("client-rsa").key_file(kafka.file(name));
    let in_memory = Tls::new().ca_pem(kafka.read("other-ca.pem") + &kafka.read("ca.pem"));
    vec![
        kafka.tls_as("client-rsa"),
        kafka.tls_as("client-p256"),
        kafka.tls_as("client-p384"),
        kafka.tls_as("client-chain"),
        kafka.tls_as("client-v1"),
        rsa_with_key("client-rsa-pkcs1.key"),
        rsa_with_key("client-rsa-encrypted.key").key_password(KEY_PASSWORD),
        (in_memory.clone().certificate_pem(kafka.read("client-p256.pem")))
            .key_pem(kafka.read("client-p256-sec1.key")),
        in_memory.certificate_pem(kafka.read("client-chain.key") + &kafka.read("client-chain.pem")),
    ]
}

async fn every_client_certificate_serves_under_both_versions(kafka: &Secure) {
    for listener in ["mtls", "mtls_1_2"] {
        let builders =
            every_identity(kafka).into_iter().map(|tls| kafka.builder(listener).tls(tls));
        join_all(builders.map(|builder| assert_carries_traffic(kafka, builder, || true))).await;
    }
}

async fn the_version_asked_for_is_the_one_spoken(kafka: &Secure) {
    use TlsVersion::*;
    /// The extension `supported_versions` of a server's greeting.
    const CHOICE_OF_1_3: [u8; 6] = [0, 43, 0, 2, 3, 4];
    for (offer, is_1_3) in [(V1_2..=V1_2, false), (V1_3..=V1_3, true), (V1_2..=V1_3, true)] {
        let tap = Wiretap::default();
        let builder = tap.on(kafka.builder("ssl").tls(kafka.tls().versions(offer)));
        assert_carries_traffic(kafka, builder, || true).await;
        let chose_1_3 = |recording: &Recording| find(&recording.received, &CHOICE_OF_1_3).is_some();
        assert_eq!(tap.count(chose_1_3) > 0, is_1_3);
    }
    let only_1_3 = kafka.tls_as("client-rsa").versions(V1_3..=V1_3);
    assert_refused(kafka.builder("mtls_1_2").tls(only_1_3), ErrorKind::Tls, &["versions"]).await;
}

async fn a_broker_is_known_by_its_name_or_by_the_one_given(kafka: &Secure) {
    let by_name = kafka.address("ssl").replace("127.0.0.1", "SSL://localhost");
    Client::builder(by_name).tls(kafka.tls()).connect().await.unwrap();

    let (tap, elsewhere) = (Wiretap::default(), kafka.builder("elsewhere"));
    let renamed = tap.on(elsewhere.clone().tls(kafka.tls().server_name("elsewhere.test")));
    assert_carries_traffic(kafka, renamed, || true).await;
    assert_eq!(tap.count(|recording| find(&recording.sent, b"elsewhere.test").is_none()), 0);

    elsewhere.tls(kafka.tls().verify_host_name(false)).connect().await.unwrap();
}

async fn the_callers_own_rustls_config_is_used(kafka: &Secure) {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(kafka.file("ca.pem")).unwrap()).unwrap();
    let (chain, key) = chain_and_key(kafka, "client-chain");
    let config = ClientConfig::builder_with_provider(Arc::new(rustls_graviola::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots);
    let tls = Tls::from_rustls(config.with_client_auth_cert(chain, key).unwrap());

    assert_carries_traffic(kafka, kafka.builder("mtls").tls(tls.clone()), || true).await;
    let renamed = tls.clone().server_name("elsewhere.test");
    kafka.builder("elsewhere").tls(renamed).connect().await.unwrap();
    let mixed = kafka.builder("mtls").tls(tls.verify_host_name(false));
    assert_refused(mixed, ErrorKind::Config, &["rustls config"]).await;
}

async fn a_self_signed_certificate_passes_only_if_it_is_trusted_and_valid(kafka: &Secure) {
    let trusting = |name: &str| Tls::new().ca_file(kafka.file(name));
    let valid = Client::builder(terminator(kafka, "self-signed", "self-signed").await);
    valid.clone().tls(trusting("self-signed.pem")).connect().await.unwrap();

    let expired =
        Client::builder(terminator(kafka, "self-signed-expired", "self-signed-expired").await);
    for (builder, cause) in [
        (valid.clone().tls(trusting("ca.pem")), "self-signed, and not trusted"),
        (valid.tls(trusting("self-signed.pem").server_name("other.test")), "another host name"),
        (expired.tls(trusting("self-signed-expired.pem")), "has expired"),
    ] {
        assert_refused(builder, ErrorKind::Tls, &[cause]).await;
    }
}

async fn a_bundle_file_and_a_trailing_dot_are_accepted(kafka: &Secure) {
    let (address, bundle) = (kafka.address("ssl"), kafka.file("bundle.pem"));
    std::fs::write(&bundle, kafka.read("other-ca.pem") + &kafka.read("ca.pem")).unwrap();
    let dial = move |_: String, _: u16| TcpStream::connect(address.clone());
    let builder = Client::builder("localhost.").connector(dial);
    builder.tls(Tls::new().ca_file(bundle)).connect().await.unwrap();
}
