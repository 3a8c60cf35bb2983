//! Secrets stay out of logs, errors, `Debug` and the clear.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use gracchus::{Client, ErrorKind, Sasl};
use test_support::kafka::eventually;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::certificates::every_identity;
use super::cluster::{Secure, assert_says, prompt_error};
use super::credentials::*;
use super::traffic::{assert_carries_traffic, member};
use super::wiretap::find;

on_secure_cluster!(
    nothing_that_holds_a_secret_shows_it,
    with_tls_asked_for_a_plain_listener_gets_only_a_greeting,
);

/// Looks for each as text, and as the ways in which bytes get printed.
pub fn assert_no_secret(kafka: &Secure, text: &str) {
    let passwords = [PASSWORD, NOBODYS_PASSWORD, NON_ASCII_PASSWORD, WRONG_PASSWORD, KEY_PASSWORD];
    let mut secrets = Vec::from(passwords.map(Vec::from));
    secrets.extend([STORE_PASSWORD, PROXY_PASSWORD].map(Vec::from));
    secrets.extend([EXTENSION_VALUE.into(), start_of_every_tokens_claims().into(), ",p=".into()]);
    for file in std::fs::read_dir(kafka.file("")).unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|extension| extension == "key") {
            let pem = std::fs::read_to_string(file).unwrap();
            let line = pem.lines().nth(2).unwrap();
            secrets.extend([line.into(), BASE64_STANDARD.decode(line).unwrap()]);
        }
    }
    for secret in secrets {
        let forms = [
            String::from_utf8_lossy(&secret).into_owned(),
            secret.escape_ascii().to_string(),
            format!("{secret:?}").replace(['[', ']'], ""),
        ];
        if let Some(form) = forms.iter().find(|form| text.contains(*form)) {
            let line = text.lines().find(|line| line.contains(form));
            panic!("the secret {form:?} shows in {line:?}");
        }
    }
}

async fn nothing_that_holds_a_secret_shows_it(kafka: &Secure) {
    let topic = kafka.topic(1).await;
    let logins = every_identity(kafka).into_iter().zip(every_mechanism().into_iter().cycle());
    for (tls, sasl) in logins {
        let builder = kafka.builder("sasl_mtls").tls(tls.clone()).sasl(sasl.clone());
        let client = builder.clone().connect().await.unwrap();
        let (reading, writing) = (client.consumer(), client.producer());
        tracing::info!(?tls, ?sasl, ?builder, ?client, ?reading, ?writing, admin = ?client.admin());
        tracing::info!(consumer = ?member(&client, &topic), producer = ?writing.build().unwrap());
    }
    tracing::info!(token = ?token(3600).extension("logicalCluster", EXTENSION_VALUE));
    let builder = kafka.builder("sasl_plaintext").sasl(Sasl::plain("alice", PASSWORD));
    assert_carries_traffic(kafka, builder, || true).await;

    // The log, which is searched when the test ends, has what the client's own tasks trace.
    let log = kafka.trace.text();
    assert!(log.lines().any(|line| line.contains("TRACE") && line.contains("fetched")));
    assert!(log.contains("authenticated") && log.contains("<hidden>"));
}

async fn with_tls_asked_for_a_plain_listener_gets_only_a_greeting(kafka: &Secure) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let heard = Arc::new(Mutex::new(Vec::new()));
    let recorded = heard.clone();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            // Says that it has no more to send, and listens on.
            stream.shutdown().await.unwrap();
            let mut bytes = Vec::new();
            let _ = stream.read_to_end(&mut bytes).await;
            recorded.lock().unwrap().push(bytes);
        }
    });

    let logins = every_mechanism();
    for sasl in &logins {
        let builder = Client::builder(&address).tls(kafka.tls()).sasl(sasl.clone());
        assert_says(&prompt_error(builder.connect()).await, ErrorKind::Tls, &["TLS handshake"]);
        // The list alone asks for TLS, too.
        let builder = Client::builder(format!("SASL_SSL://{address}")).sasl(sasl.clone());
        assert_says(&prompt_error(builder.connect()).await, ErrorKind::Config, &["TLS"]);
    }

    eventually("every connection", async || heard.lock().unwrap().len() == logins.len()).await;
    for bytes in heard.lock().unwrap().iter() {
        let [0x16, 0x03, _, high, low, greeting @ ..] = &bytes[..] else { panic!("{bytes:?}") };
        assert_eq!(greeting.len(), usize::from(u16::from_be_bytes([*high, *low])));
        assert!(find(greeting, b"alice").is_none() && find(greeting, b"Bearer").is_none());
    }
}
