//! Passwords, tokens, TLS and proxies.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gracchus::Settings;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use test_support::http_server::Server;
use test_support::programs::ask_secure_cluster;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

use crate::support::ErrorKind::*;
use crate::support::*;

async fn guarded(authorization: &str) -> Mock {
    let mock = Mock::start().await;
    mock.add("AVRO", ORDER);
    mock.require_header("Authorization", authorization);
    mock
}

async fn ask(lines: &str) -> Result<i32> {
    let registry = Registry::from_settings(&Settings::from_properties(lines).unwrap())?;
    assert!(!format!("{registry:?}").contains("p/w"));
    registry.latest("t-value").await.map(|it| it.id())
}

#[tokio::test]
async fn a_password_comes_from_any_of_its_places() {
    let mock = guarded("Basic bWU6cC93QA==").await;
    let address = mock.url().trim_start_matches("http://");
    let url = format!("schema.registry.url=http://{address}");
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("secrets"), "login=me:p/w@").unwrap();
    let from_file = format!(
        "config.providers=file\nconfig.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider\n\
         basic.auth.user.info=${{file:{}/secrets:login}}",
        directory.path().display()
    );
    for lines in [
        format!("schema.registry.url=http://me:p/w@@{address}"),
        format!("schema.registry.url=http://me:p%2Fw%40@{address}"),
        format!("{url}\nbasic.auth.user.info=me:p/w@"),
        format!("{url}\nschema.registry.basic.auth.user.info=me:p/w@"),
        format!(
            "{url}\nbasic.auth.credentials.source=SASL_INHERIT\nsasl.username=me\nsasl.password=p/w@"
        ),
        format!("{url}\n{from_file}"),
    ] {
        assert_eq!(ask(&lines).await.unwrap(), 1, "{lines}");
    }
    assert_fails(ask(&url).await, Refused, "401 Unauthorized; it needs a login");
    assert_fails(
        ask(&format!("{url}\nbasic.auth.user.info=me:old")).await,
        Refused,
        "check the credentials",
    );
}

#[tokio::test]
async fn a_token_goes_with_confluent_clouds_headers() {
    let mock = guarded("Bearer abc").await;
    mock.require_header("target-sr-cluster", "lsrc-1");
    mock.require_header("Confluent-Identity-Pool-Id", "pool-2");
    let lines = "bearer.auth.token=abc\nbearer.auth.logical.cluster=lsrc-1\nbearer.auth.identity.pool.id=pool-2";
    assert_eq!(mock.with(lines).unwrap().latest("t-value").await.unwrap().id(), 1);
}

#[tokio::test]
async fn a_providers_token_is_kept_until_it_is_refused() {
    let issued = AtomicUsize::new(0);
    let provider = Server::start(move |_| {
        let token = format!("token-{}", issued.fetch_add(1, Ordering::Relaxed));
        (200, json!({"access_token": token, "expires_in": 3600}).to_string())
    });
    let (mock, endpoint) = (guarded("Bearer token-0").await, &provider.url);
    let own = format!(
        "bearer.auth.credentials.source=OAUTHBEARER\nbearer.auth.issuer.endpoint.url={endpoint}\n\
         bearer.auth.client.id=me\nbearer.auth.client.secret=s\nbearer.auth.scope=schemas"
    );
    let inherited = format!(
        "bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT\nsasl.oauthbearer.token.endpoint.url={endpoint}\n\
         sasl.oauthbearer.client.id=me\nsasl.oauthbearer.client.secret=s\nsasl.oauthbearer.scope=kafka"
    );
    let (own, inherited) = (mock.with(&own).unwrap(), mock.with(&inherited).unwrap());
    for (registry, token) in [(&own, 0), (&own, 0), (&own, 1), (&inherited, 2)] {
        mock.require_header("Authorization", &format!("Bearer token-{token}"));
        registry.latest("t-value").await.unwrap();
    }
    let scopes = Vec::from_iter(
        provider.take_requests().into_iter().map(|it| it.parameters["scope"].clone()),
    );
    assert_eq!(scopes, ["schemas", "schemas", "kafka"]);
}

/// A server in front of the registry, which first does `greet` with each connection. Gives its port.
async fn in_front_of<S, F>(mock: &Mock, greet: impl Fn(TcpStream) -> F + Send + 'static) -> u16
where
    S: tokio::io::AsyncRead + tokio::io::AsyncWrite + Unpin + Send,
    F: Future<Output = std::io::Result<S>> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, behind) = (listener.local_addr().unwrap().port(), mock.url().replace("http://", ""));
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (greeting, behind) = (greet(stream), behind.clone());
            tokio::spawn(async move {
                copy_bidirectional(&mut greeting.await?, &mut TcpStream::connect(behind).await?)
                    .await
            });
        }
    });
    port
}

#[tokio::test]
async fn the_registry_is_reached_through_a_proxy() {
    let mock = Mock::start().await;
    mock.add("AVRO", ORDER);
    let port = in_front_of(&mock, async |stream| {
        let (mut stream, mut head) = (BufReader::new(stream), String::new());
        while stream.read_line(&mut head).await? > 2 {}
        assert!(head.starts_with("CONNECT registry.test:8081 "), "{head}");
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.map(|()| stream)
    });
    let port = port.await;
    for proxy in [
        format!("proxy.url=http://127.0.0.1:{port}"),
        format!("schema.registry.proxy.host=127.0.0.1\nschema.registry.proxy.port={port}"),
    ] {
        assert_eq!(
            ask(&format!("schema.registry.url=http://registry.test:8081\n{proxy}")).await.unwrap(),
            1
        );
    }
}

#[tokio::test]
#[ignore = "needs the secure cluster's certificates: run tests/run"]
async fn the_registry_has_a_trust_store_and_a_certificate_of_its_own() {
    let (mock, directory) = (Mock::start().await, ask_secure_cluster("certificates"));
    mock.add("AVRO", ORDER);
    let certificate =
        |name| CertificateDer::from_pem_file(format!("{directory}/{name}.pem")).unwrap();
    let (provider, mut roots) =
        (Arc::new(rustls_graviola::default_provider()), rustls::RootCertStore::empty());
    roots.add(certificate("ca")).unwrap();
    let clients =
        rustls::server::WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(clients.build().unwrap())
        .with_single_cert(
            vec![certificate("broker")],
            PrivateKeyDer::from_pem_file(format!("{directory}/broker.key")).unwrap(),
        );
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let port = in_front_of(&mock, move |stream| acceptor.accept(stream)).await;

    let lines = |prefix: &str| {
        format!(
            "schema.registry.url=https://127.0.0.1:{port}\n{prefix}ssl.ca.location={directory}/ca.pem\n\
             {prefix}ssl.certificate.location={directory}/client-rsa.pem\n{prefix}ssl.key.location={directory}/client-rsa.key"
        )
    };
    assert_eq!(ask(&lines("schema.registry.")).await.unwrap(), 1);
    assert_fails(ask(&lines("")).await, Refused, "schema.registry.ssl.");
    let with_another = format!("schema.registry.url=https://127.0.0.1:{port},{}", mock.url());
    assert_eq!(ask(&with_another).await.unwrap(), 1);
}
