//! One token serves all connections, and is replaced before it ends or once it is refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::try_join_all;
use gracchus::ErrorKind;
use serde_json::json;
use tokio::time::sleep;

use super::endpoint::{Endpoint, issue};
use super::jwt::{good_token, now, token};
use super::node::{Node, assert_carries_traffic, assert_refused};

on_validating_node!(
    all_connections_share_one_fetch,
    traffic_outlives_its_tokens_and_none_is_refused,
    an_outage_ends_no_token_that_is_still_good,
    a_kept_token_that_is_refused_is_replaced_once,
);

async fn all_connections_share_one_fetch(kafka: &Node) {
    let endpoint = Endpoint::issuing().await;
    let builder = kafka.with(endpoint.login());
    let clients = try_join_all([(); 8].map(|()| builder.clone().connect())).await.unwrap();
    assert_carries_traffic(&clients[0], || true).await;
    assert_eq!(endpoint.requests().len(), 1);
}

async fn traffic_outlives_its_tokens_and_none_is_refused(kafka: &Node) {
    let endpoint = Endpoint::answering(|_| issue(token(json!({"exp": now() + 4})))).await;
    let client = kafka.with(endpoint.login()).connect().await.unwrap();
    assert_carries_traffic(&client, || endpoint.requests().len() >= 3).await;
    assert!(!kafka.trace.text().contains("refused"));
}

async fn an_outage_ends_no_token_that_is_still_good(kafka: &Node) {
    let is_down = Arc::new(AtomicBool::new(false));
    let switch = is_down.clone();
    // The broker would take the token for an hour, so the client's own count decides.
    let endpoint = Endpoint::answering(move |_| match switch.load(Ordering::Relaxed) {
        true => ("503 Down\r\nretry-after: 60", String::new()),
        false => ("200 OK", json!({"access_token": good_token(), "expires_in": 9}).to_string()),
    });
    let endpoint = endpoint.await;
    let builder = kafka.with(endpoint.login());
    builder.clone().connect().await.unwrap();
    is_down.store(true, Ordering::Relaxed);
    sleep(Duration::from_millis(7250)).await;
    builder.clone().connect().await.unwrap();
    assert!(endpoint.requests().len() > 1, "no renewal was tried");

    sleep(Duration::from_secs(2)).await;
    let error = builder.clone().connect().await.unwrap_err();
    assert!(error.is_retriable() && error.to_string().contains("503"), "{error}");
    is_down.store(false, Ordering::Relaxed);
    builder.wait_for_cluster(Duration::from_secs(30)).connect().await.unwrap();
}

async fn a_kept_token_that_is_refused_is_replaced_once(kafka: &Node) {
    // The client takes an end so near for a wrong clock, and believes `expires_in`.
    let end = now() + 4;
    let deceptive = token(json!({"iat": end - 999, "exp": end}));
    let deceptive = ("200 OK", json!({"access_token": deceptive, "expires_in": 999}).to_string());
    let replies = [deceptive.clone(), issue(good_token())];
    let healing = Endpoint::answering(move |count| replies[count].clone()).await;
    let stuck = Endpoint::answering(move |_| deceptive.clone()).await;
    let builders = [&healing, &stuck].map(|endpoint| kafka.with(endpoint.login()));
    try_join_all(builders.clone().map(|builder| builder.connect())).await.unwrap();
    while now() <= end {
        sleep(Duration::from_millis(100)).await;
    }
    let [to_heal, to_fail] = builders;
    to_heal.connect().await.unwrap();
    assert_refused(to_fail, ErrorKind::Authentication, &["expired"]).await;
    assert_eq!([healing.requests().len(), stuck.requests().len()], [2, 2]);
}

#[tokio::test]
async fn the_workspaces_other_crates_get_tokens_without_a_broker() {
    use gracchus::__private::{Route, Tokens};
    let endpoint = Endpoint::answering(|count| issue(format!("opaque-{count}"))).await;
    let tokens = Tokens::new(endpoint.login()).unwrap();
    for _ in 0..2 {
        assert_eq!(tokens.bearer(&Route::default()).await.unwrap(), "opaque-0");
    }
}
