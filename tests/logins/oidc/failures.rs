//! What an endpoint or a broker refuses, and what the application is told of it.

use std::time::{Duration, Instant};

use gracchus::ErrorKind::Authentication;
use gracchus::ProducerRecord;
use serde_json::json;
use test_support::kafka::{assert_mentions, eventually, patiently};
use tokio::net::TcpListener;

use super::endpoint::{Endpoint, issue};
use super::jwt::{good_token, now, token};
use super::node::{Node, assert_refused};

on_validating_node!(
    a_busy_endpoint_is_asked_again,
    an_endpoint_that_is_down_or_silent_is_an_outage,
    an_endpoints_refusal_is_final_and_names_the_setting,
    a_secret_that_is_revoked_locks_a_running_producer_out,
    a_refused_token_is_explained,
);

async fn a_busy_endpoint_is_asked_again(kafka: &Node) {
    let statuses = ["408 Timeout", "500 Error", "503 Unavailable", "429 Slow\r\nretry-after: 1"];
    let answer = move |count: usize| match statuses.get(count) {
        Some(status) => (*status, "<html>".into()),
        None => issue(good_token()),
    };
    let (endpoint, began) = (Endpoint::answering(answer).await, Instant::now());
    let quick = "sasl.login.retry.backoff.ms=1\nsasl.login.retry.backoff.max.ms=9000";
    kafka.with_settings(&(endpoint.keys() + quick)).connect().await.unwrap();
    assert_eq!(endpoint.requests().len(), 5);
    assert!(began.elapsed() >= Duration::from_secs(1));
}

async fn an_endpoint_that_is_down_or_silent_is_an_outage(kafka: &Node) {
    let down = Endpoint::answering(|_| ("502 Bad Gateway", String::new())).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let silent = format!(
        "sasl.oauthbearer.token.endpoint.url=http://{}\nsasl.login.connect.timeout.ms=100\n\
         sasl.login.read.timeout.ms=200",
        listener.local_addr().unwrap()
    );
    for (keys, cause) in [("", "502 Bad Gateway"), (&silent, "did not answer in 300ms")] {
        let keys = format!("{}sasl.login.retry.backoff.max.ms=0\n{keys}", down.keys());
        let error = kafka.with_settings(&keys).connect().await.unwrap_err();
        assert!(error.is_retriable() && error.kind() != Authentication, "{error}");
        assert_mentions(&error, "sasl.oauthbearer.token.endpoint.url");
        assert_mentions(&error, cause);
    }
    assert_eq!(down.requests().len(), 1);
}

async fn an_endpoints_refusal_is_final_and_names_the_setting(kafka: &Node) {
    let wrong = r#"{"error":"invalid_client","error_description":"billing-secret is wrong"}"#;
    for (status, body, phrases) in [
        ("401 No", wrong, ["invalid_client: <hidden> is wrong", "client.secret (line 7)"]),
        ("400 No", r#"{"error":"invalid_scope"}"#, ["invalid_scope", "sasl.oauthbearer.scope"]),
        ("404 No", "<html>", ["404 Not Found", "token.endpoint.url (line 5)"]),
        ("307 Go\r\nlocation: /other", "", ["307", "redirects are not followed"]),
        ("200 OK", "access_token=a-secret", ["not in JSON", "the token endpoint"]),
        ("200 OK", r#"{"token":"a-secret"}"#, ["no usable access_token", "the token endpoint"]),
    ] {
        let endpoint = Endpoint::answering(move |_| (status, body.into())).await;
        assert_refused(kafka.with_settings(&endpoint.keys()), Authentication, &phrases).await;
        assert_eq!(endpoint.requests().len(), 1);
    }
}

async fn a_secret_that_is_revoked_locks_a_running_producer_out(kafka: &Node) {
    let end = now() + 3;
    let endpoint = Endpoint::answering(move |count| match count {
        0 => issue(token(json!({"exp": end}))),
        _ => ("401 No", r#"{"error":"invalid_client"}"#.into()),
    });
    let client = kafka.with(endpoint.await.login()).connect().await.unwrap();
    let producer = client.producer().build().unwrap();
    eventually("the token's end", async || now() > end + 1).await;
    let sending = async { producer.send(ProducerRecord::to("revoked").value("x")).await?.await };
    let error = patiently("the lockout", sending).await.unwrap_err();
    assert_eq!(error.kind(), Authentication, "{error}");
    assert_mentions(&error, "invalid_client");
}

async fn a_refused_token_is_explained(kafka: &Node) {
    for (token, phrase) in [
        (token(json!({"aud": ["account"]})), r#"the audience ["account"]"#),
        (token(json!({"iss": "https://other.test"})), r#"the issuer "https://other.test""#),
        (token(json!({"iat": now() - 900, "exp": now() - 600})), "s ago by this machine's clock"),
        (token(json!({"nbf": now() + 600})), "shows clock skew"),
        (good_token() + "AAAA", "see its log"),
        ("opaque-secret".into(), "is not a JWT"),
    ] {
        let endpoint = Endpoint::answering(move |_| issue(token.clone())).await;
        let phrases = ["invalid_token", "token.endpoint.url", phrase];
        assert_refused(kafka.with_settings(&endpoint.keys()), Authentication, &phrases).await;
        assert_eq!(endpoint.requests().len(), 1);
    }
}
