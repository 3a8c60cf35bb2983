//! `Error::source` gives the cause, of its own type.

use std::error::Error as _;
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};

use gracchus::sasl::Token;
use gracchus::{Checkpoint, Client, Error, Sasl, Settings, TopicPartition};
use test_support::embedded::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};

#[derive(thiserror::Error, Debug, PartialEq)]
#[error("the vault is sealed")]
struct Sealed {
    secret: &'static str,
}

const SEALED: Sealed = Sealed { secret: "hunter2" };

fn io_kind(error: &Error) -> Option<io::ErrorKind> {
    Some(error.source()?.downcast_ref::<io::Error>()?.kind())
}

#[test]
fn an_error_still_crosses_threads_and_catch_unwind() {
    fn copy<T: Clone + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>(error: &T) -> T {
        error.clone()
    }
    let error = Settings::from_file(concat!(env!("CARGO_TARGET_TMPDIR"), "/absent")).unwrap_err();
    assert_eq!(io_kind(&copy(&error)), Some(io::ErrorKind::NotFound));
}

#[test]
fn a_checkpoint_that_cannot_be_read_has_the_files_error_and_a_damaged_one_has_none() {
    let error = Checkpoint::load(env!("CARGO_TARGET_TMPDIR")).unwrap_err();
    assert_eq!(io_kind(&error), Some(io::ErrorKind::IsADirectory));
    assert!(Checkpoint::from_bytes(b"nonsense").unwrap_err().source().is_none());
}

#[test]
fn a_refused_connection_keeps_its_cause_through_every_retry_and_summary() {
    simulate(async || {
        let refuse = async |_, _| Err::<DuplexStream, _>(io::ErrorKind::ConnectionRefused.into());
        let client = Client::builder("one:9092,two:9092").connector(refuse);
        let error = client.wait_for_cluster(seconds(3)).connect().await.unwrap_err();
        assert_eq!(io_kind(&error), Some(io::ErrorKind::ConnectionRefused), "{error}");
    });
}

#[test]
fn a_send_that_times_out_on_broken_connections_has_the_sockets_error() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.inject(Fault::on(Api::Produce).disconnect());
        let client = world.client().connect().await.unwrap();
        let producer = client.producer().delivery_timeout(seconds(5)).build().unwrap();
        let error = producer.send_and_wait(gracchus::ProducerRecord::to(TOPIC)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
        assert_eq!(io_kind(&error), Some(io::ErrorKind::UnexpectedEof), "{error}");
    });
}

#[test]
fn the_offset_loaders_error_is_the_source_and_only_its_text_is_shown() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let load = async |_| Err::<Vec<(TopicPartition, i64)>, _>(SEALED);
        let builder = world.client().connect().await.unwrap().consumer().offset_loader(load);
        let error = builder.assign(world.partitions()).unwrap().recv().await.unwrap_err();
        assert_eq!(error.source().unwrap().downcast_ref(), Some(&SEALED));
        assert_eq!(
            format!("{error:?}"),
            "Loader: orders-0: the offset loader failed: the vault is sealed"
        );
    });
}

#[test]
fn a_token_providers_error_is_the_source() {
    simulate(async || {
        let sasl = Sasl::oauth_bearer(async || Err::<Token, _>(SEALED));
        let client = Client::builder("broker:9092").sasl(sasl).connector(async |_, _| {
            let (ours, theirs) = duplex(1024);
            tokio::spawn(offer_sasl(theirs));
            Ok(ours)
        });
        let error = client.wait_for_cluster(seconds(1)).connect().await.unwrap_err();
        assert_eq!(error.source().and_then(|it| it.downcast_ref()), Some(&SEALED), "{error}");
        assert!(!format!("{error} {error:?}").contains(SEALED.secret));
    });
}

/// Answers ApiVersions and SaslHandshake, which the embedded broker does not serve.
async fn offer_sasl(mut stream: DuplexStream) -> io::Result<()> {
    use kafka_protocol::messages::api_versions_response::ApiVersion;
    use kafka_protocol::messages::{ApiKey, ApiVersionsResponse, SaslHandshakeResponse};
    use kafka_protocol::protocol::Encodable;
    loop {
        let mut request = vec![0; stream.read_u32().await? as usize];
        stream.read_exact(&mut request).await?;
        let (version, mut answer) = (i16::from(request[3]), request[4..8].to_vec());
        let apis = [ApiKey::SaslHandshake, ApiKey::SaslAuthenticate]
            .map(|key| ApiVersion::default().with_api_key(key as i16).with_max_version(1));
        match request[1] == ApiKey::ApiVersions as u8 {
            true => ApiVersionsResponse::default()
                .with_api_keys(apis.into())
                .encode(&mut answer, version),
            false => SaslHandshakeResponse::default().encode(&mut answer, version),
        }
        .unwrap();
        stream.write_u32(answer.len() as u32).await?;
        stream.write_all(&answer).await?;
    }
}

#[cfg(feature = "rustls-023")]
#[test]
fn a_failure_of_tls_has_the_error_of_rustls_or_of_its_file() {
    use gracchus::{Tls, rustls};
    in_real_time(async || {
        let connect = async |tls| {
            let client = Client::builder("broker:9093").tls(tls).connector(async |_, _| {
                let (ours, mut theirs) = duplex(1 << 16);
                tokio::spawn(async move {
                    theirs.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await?;
                    theirs.read_to_end(&mut Vec::new()).await
                });
                Ok(ours)
            });
            client.connect().await.unwrap_err()
        };
        let error = connect(Tls::new()).await;
        let cause = error.source().and_then(|cause| cause.downcast_ref());
        assert!(matches!(cause, Some(rustls::Error::InvalidMessage(_))), "{error}");

        let absent = concat!(env!("CARGO_TARGET_TMPDIR"), "/absent.pem");
        let error = connect(Tls::new().ca_file(absent)).await;
        assert_eq!(io_kind(&error), Some(io::ErrorKind::NotFound));
    });
}
