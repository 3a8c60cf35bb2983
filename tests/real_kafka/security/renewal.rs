//! Every way to log in, at work while the broker ends its sessions.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join_all;
use gracchus::{ClientBuilder, Sasl};
use kafka_protocol::messages::ApiKey;
use tracing::Instrument;

use super::certificates::every_identity;
use super::cluster::Secure;
use super::credentials::*;
use super::traffic::assert_carries_traffic;
use super::wiretap::Wiretap;

on_secure_cluster!(
    every_mechanism_renews_its_sessions_on_the_same_connections,
    every_mechanism_renews_its_sessions_under_tls,
    every_client_certificate_serves_across_renewals,
    a_connection_that_idled_past_its_session_is_renewed,
    connections_share_a_token_for_as_long_as_it_is_good,
);

/// Of the listeners `sasl_plaintext` and `sasl_ssl`. That of `sasl_mtls` is half as long.
const SESSION: Duration = Duration::from_secs(2);

async fn every_mechanism_renews_its_sessions_on_the_same_connections(kafka: &Secure) {
    let logins = every_mechanism().into_iter().chain(with_password("zoe", NON_ASCII_PASSWORD));
    let taps = join_all(logins.map(async |sasl| {
        let tap = Wiretap::default();
        let renewed_twice = || {
            [ApiKey::Produce, ApiKey::Fetch, ApiKey::Heartbeat]
                .into_iter()
                .all(|api| tap.count(|recording| recording.carried_after_logins(api, 3)) > 0)
        };
        let builder = tap.on(kafka.builder("sasl_plaintext").sasl(sasl));
        assert_carries_traffic(kafka, builder, renewed_twice).await;
        tap
    }))
    .await;

    let extension = format!("\u{1}logicalCluster={EXTENSION_VALUE}\u{1}");
    assert_eq!(taps.iter().filter(|tap| tap.has_sent(&extension)).count(), 1);
}

async fn every_mechanism_renews_its_sessions_under_tls(kafka: &Secure) {
    let builder = |sasl| kafka.builder("sasl_ssl").tls(kafka.tls()).sasl(sasl);
    assert_outlive_sessions(kafka, every_mechanism().into_iter().map(builder), SESSION).await;
}

async fn every_client_certificate_serves_across_renewals(kafka: &Secure) {
    let logins = every_identity(kafka).into_iter().zip(every_mechanism().into_iter().cycle());
    let builders = logins.map(|(tls, sasl)| kafka.builder("sasl_mtls").tls(tls).sasl(sasl));
    assert_outlive_sessions(kafka, builders, SESSION / 2).await;
}

/// TLS hides the logins, but a broker stops answering a connection whose session has ended.
async fn assert_outlive_sessions(
    kafka: &Secure,
    builders: impl Iterator<Item = ClientBuilder>,
    session: Duration,
) {
    join_all(builders.enumerate().map(async |(number, builder)| {
        let tap = Wiretap::default();
        // One each to produce, fetch and send heartbeats.
        let outlived = || tap.count(|recording| recording.answered_for > 2 * session) >= 3;
        let traffic = assert_carries_traffic(kafka, tap.on(builder), outlived);
        traffic.instrument(tracing::info_span!("client", number)).await;

        let (log, span) = (kafka.trace.text(), format!("client{{number={number}}}"));
        assert!(log.lines().any(|line| line.contains(&span) && line.contains("renewal=true")));
        assert!(!tap.has_sent("alice") && !tap.has_sent("Bearer"));
    }))
    .await;
}

async fn a_connection_that_idled_past_its_session_is_renewed(kafka: &Secure) {
    let tap = Wiretap::default();
    let builder = kafka.builder("sasl_plaintext").sasl(Sasl::scram_sha_256("alice", PASSWORD));
    let client = tap.on(builder).connect().await.unwrap();

    tokio::time::sleep(SESSION.mul_f64(1.1)).await;
    client.list_topics().await.unwrap();

    assert_eq!(tap.count(|recording| recording.carried_after_logins(ApiKey::Metadata, 2)), 1);
}

async fn connections_share_a_token_for_as_long_as_it_is_good(kafka: &Secure) {
    for (lifetime, expected_calls) in [(Duration::from_secs(3600), 1), (Duration::ZERO, 3)] {
        let calls = Arc::new(AtomicUsize::new(0));
        let counted = calls.clone();
        let builder = kafka.builder("sasl_plaintext").sasl(Sasl::oauth_bearer(move || {
            counted.fetch_add(1, Relaxed);
            async move { Ok::<_, Infallible>(token(3600).valid_for(lifetime)) }
        }));
        for client in join_all((0..3).map(|_| builder.clone().connect())).await {
            client.unwrap();
        }
        assert_eq!(calls.load(Relaxed), expected_calls);
    }
}
