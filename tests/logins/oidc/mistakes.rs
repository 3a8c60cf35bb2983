//! What is wrong with a login is said before any connection is opened.

use std::io;

use gracchus::sasl::{Assertion, Oidc};
use gracchus::{Client, ClientBuilder, Error, ErrorKind, Sasl, Settings};
use test_support::kafka::assert_mentions;
use test_support::kafka::run::with_deadline;
use test_support::trace::Trace;

use super::node::{JAAS, JAVA_HANDLER, STRIMZI_HANDLER};

const URL: &str = "sasl.oauthbearer.token.endpoint.url";

/// No connection opens, so no token is ever asked for.
async fn offline_error(builder: ClientBuilder) -> Error {
    let refuse =
        |_, _| async { Err::<tokio::io::Empty, _>(io::ErrorKind::ConnectionRefused.into()) };
    let error = builder.connector(refuse).connect().await.unwrap_err();
    assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    error
}

fn from_settings(lines: &str) -> ClientBuilder {
    let start =
        "bootstrap.servers=b:1\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER";
    Settings::from_properties(format!("{start}\n{lines}")).unwrap().client()
}

fn with_secret(lines: &str) -> ClientBuilder {
    let login = "sasl.oauthbearer.client.id=app\nsasl.oauthbearer.client.secret=hunter2";
    from_settings(&format!("{URL}=http://127.0.0.1:1\n{login}\n{lines}"))
}

async fn assert_invalid(builder: ClientBuilder, phrases: &[&str]) {
    let error = offline_error(builder).await;
    assert_eq!(error.kind(), ErrorKind::Config, "{error}");
    phrases.iter().for_each(|phrase| assert_mentions(&error, phrase));
}

#[tokio::test]
async fn a_value_that_cannot_be_honoured_is_refused_under_its_key() {
    for (line, reason) in [
        ("sasl.oauthbearer.token.endpoint.url=hunter2", "https://"),
        ("sasl.oauthbearer.token.endpoint.url=ftp://hunter2/", "https://"),
        ("sasl.oauthbearer.method=hunter2", "oidc"),
        ("sasl.oauthbearer.grant.type=password", "client_credentials"),
        ("sasl.oauthbearer.jwt.retriever.class=com.example.Own", "not supported"),
        ("sasl.oauthbearer.jwt.validator.class=com.example.Own", "not supported"),
        ("sasl.oauthbearer.metadata.authentication.type=aws_iam", "azure_imds"),
        ("sasl.oauthbearer.client.credentials.client.secret=other", "differs from"),
        ("sasl.oauthbearer.header.urlencode=hunter2", "true, false"),
        ("sasl.oauthbearer.extensions=hunter2", "NAME=VALUE"),
        ("sasl.oauthbearer.extensions=auth=hunter2", "no extension name"),
        ("sasl.login.read.timeout.ms=hunter2", "milliseconds"),
        ("enable.sasl.oauthbearer.unsecure.jwt=true", "rules out OIDC"),
    ] {
        assert_invalid(with_secret(line), &[line.split('=').next().unwrap(), reason]).await;
    }
}

#[tokio::test]
async fn a_jaas_option_that_cannot_be_honoured_is_refused_by_name() {
    for option in [
        "oauth.refresh.token",
        "oauth.password.grant.password",
        "oauth.client.assertion.type",
        "oauth.client.credentials.grant.type",
        "oauth.client.secrte",
        "ssl.cipher.suites",
        "ssl.truststore.locaton",
    ] {
        let builder = with_secret(&format!("{STRIMZI_HANDLER}\n{JAAS} {option}=hunter2;"));
        assert_invalid(builder, &["sasl.jaas.config", option]).await;
    }
}

#[tokio::test]
async fn what_is_missing_is_named() {
    let url = format!("{URL}=http://127.0.0.1:1");
    let retriever = "sasl.oauthbearer.jwt.retriever.class";
    for (lines, missing) in [
        (JAVA_HANDLER.to_owned(), URL),
        (url.clone(), "client.credentials.client.secret"),
        (format!("{url}\n{JAAS} clientSecret=hunter2;"), "client.credentials.client.id"),
        (format!("{url}\n{retriever}=JwtBearerJwtRetriever"), "assertion.file"),
        (format!("{url}\n{retriever}=FileJwtRetriever"), "scheme"),
        (format!("{url}\nsasl.oauthbearer.assertion.claim.iss=a"), "private.key.file"),
    ] {
        assert_invalid(from_settings(&lines), &[missing]).await;
    }
}

#[tokio::test]
async fn a_builder_that_makes_no_sense_is_refused() {
    let oidc = || Oidc::new("http://127.0.0.1:1").client_id("app");
    for (oidc, reason) in [
        (oidc(), "client_secret"),
        (oidc().client_secret(" "), "client_secret is empty"),
        (oidc().client_secret("hunter2").extension("a-b", "c"), "extension"),
        (oidc().jwt_bearer(Assertion::from_file("a").claim("sub", "b")), "signed_with"),
        (Oidc::token_file("token").client_secret("hunter2"), "takes no secret"),
    ] {
        assert_invalid(Client::builder("b:1").sasl(Sasl::oidc(oidc)), &[reason]).await;
    }
}

#[tokio::test]
async fn a_credential_that_another_one_displaces_is_warned_of() {
    // With the suite's subscriber installed, tracing asks each thread's own what it wants.
    std::thread::spawn(|| with_deadline(async {})).join().unwrap();
    let trace = Trace::default();
    let _on_this_thread = tracing::dispatcher::set_default(&trace.dispatch());
    let lines = format!("sasl.oauthbearer.assertion.file=a\n{JAAS} clientId=app audience=hunter2;");
    assert_eq!(offline_error(with_secret(&lines)).await.kind(), ErrorKind::Unreachable);
    let log = trace.text();
    let idle = Vec::from_iter(log.lines().filter(|line| line.contains("has no effect")));
    assert!(idle.len() == 2 && !log.contains("hunter2"), "{log}");
    assert!(idle[0].contains("audience in") && idle[1].contains("client.secret"), "{log}");
}
