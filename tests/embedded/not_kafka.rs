//! Addresses at which no Kafka answers. These tests need no cluster.

use std::time::Duration;

use gracchus::{Client, ClientBuilder, Error, ErrorKind};
use test_support::embedded::in_real_time;
use test_support::kafka::assert_mentions;
use test_support::ports::closed_port;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// Generous, and still below the default timeouts, which a prompt error must not wait for.
const PROMPT: Duration = Duration::from_secs(8);
const SHORT: Duration = Duration::from_millis(300);

async fn server<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> String
where
    F: Future<Output: Send> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    address
}

/// Keeps the connection open afterwards, so that the reply alone has to be enough.
async fn server_replying(reply: &'static [u8]) -> String {
    server(move |mut stream| async move {
        stream.read_u8().await?;
        stream.write_all(reply).await?;
        stream.read_to_end(&mut Vec::new()).await
    })
    .await
}

async fn prompt_error(builder: ClientBuilder) -> Error {
    let outcome = tokio::time::timeout(PROMPT, builder.connect()).await;
    outcome.expect("the error was not prompt").unwrap_err()
}

#[track_caller]
fn assert_says(error: &Error, kind: ErrorKind, address: &str, cause: &str) {
    assert_eq!(error.kind(), kind, "{error}");
    assert_mentions(error, address);
    assert_mentions(error, cause);
}

#[test]
fn a_closed_port_is_unreachable() {
    in_real_time(async || {
        let (_port, address) = closed_port();
        let error = prompt_error(Client::builder(&address)).await;
        assert_says(&error, ErrorKind::Unreachable, &address, "refused");
    });
}

#[test]
fn every_address_that_failed_is_named() {
    in_real_time(async || {
        let [(_first_port, first), (_second_port, second)] = [closed_port(), closed_port()];
        let error = prompt_error(Client::builder(format!("{first},{second}"))).await;
        assert_says(&error, ErrorKind::Unreachable, &first, &second);
    });
}

#[test]
fn an_http_server_is_not_kafka() {
    in_real_time(async || {
        let address =
            server_replying(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n").await;
        let error = prompt_error(Client::builder(&address)).await;
        assert_says(&error, ErrorKind::NotKafka, &address, "HTTP");
    });
}

#[test]
fn a_tls_alert_is_recognised() {
    in_real_time(async || {
        let address = server_replying(&[0x15, 0x03, 0x03, 0x00, 0x02, 0x02, 0x50]).await;
        let error = prompt_error(Client::builder(&address)).await;
        assert_says(&error, ErrorKind::Tls, &address, "TLS");
    });
}

#[test]
fn a_reply_that_claims_gigabytes_is_refused_without_waiting_for_them() {
    in_real_time(async || {
        let address = server_replying(&[0x7f, 0xff, 0xff, 0xff, 0, 0, 0, 0]).await;
        let error = prompt_error(Client::builder(&address)).await;
        assert_says(&error, ErrorKind::NotKafka, &address, "Kafka");
    });
}

#[test]
fn a_server_that_hangs_up_is_not_kafka() {
    in_real_time(async || {
        let address = server(|stream| async { drop(stream) }).await;
        let error = prompt_error(Client::builder(&address)).await;
        assert_says(&error, ErrorKind::NotKafka, &address, "closed");
    });
}

#[test]
fn a_silent_server_is_given_up_at_the_connect_timeout() {
    in_real_time(async || {
        let address = server_replying(b"").await;
        let error = prompt_error(Client::builder(&address).connect_timeout(SHORT)).await;
        assert_says(&error, ErrorKind::Timeout, &address, "not a Kafka broker");
    });
}

#[test]
fn waiting_for_the_cluster_ends_on_time_even_in_a_handshake() {
    in_real_time(async || {
        let (_port, closed) = closed_port();
        for address in [closed, server_replying(b"").await] {
            let error = prompt_error(Client::builder(&address).wait_for_cluster(SHORT)).await;
            assert_mentions(&error, &address);
        }
    });
}
