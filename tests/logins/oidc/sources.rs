//! Tokens from files, from Azure's metadata service and over HTTPS, and the extensions beside them.

use std::sync::{Arc, Mutex};

use gracchus::sasl::Oidc;
use gracchus::{ErrorKind, Tls};
use serde_json::json;
use test_support::kafka::eventually;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::endpoint::Endpoint;
use super::jwt::{good_token, now, token};
use super::node::{JAAS, JAVA_HANDLER, Node, STRIMZI_HANDLER, assert_refused};

on_validating_node!(
    a_token_file_is_read_however_it_was_saved,
    a_token_file_is_read_again_as_its_token_ends,
    a_file_without_a_token_is_named,
    azures_metadata_service_is_asked_in_its_published_form,
    an_https_endpoint_is_trusted_by_the_keys_of_each_client,
    an_https_endpoint_that_is_not_trusted_gets_no_secret,
    extensions_reach_the_broker_from_each_clients_keys,
);

async fn a_token_file_is_read_however_it_was_saved(kafka: &Node) {
    let file = kafka.write("token", format!("\u{feff} {}\r\n", good_token()));
    let wide = format!("\u{feff}{}\r\n", good_token());
    let wide = kafka.write("wide", Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)));
    let idle = "oauth.client.id=app oauth.ssl.truststore.type=PEM";
    for login in [
        format!("{JAVA_HANDLER}\nsasl.oauthbearer.token.endpoint.url=file://{file}"),
        format!("{JAVA_HANDLER}\nsasl.oauthbearer.token.endpoint.url=FILE:{wide}"),
        format!("{STRIMZI_HANDLER}\n{JAAS} oauth.access.token.location='{file}' {idle};"),
        format!("{STRIMZI_HANDLER}\n{JAAS} oauth.access.token='{}';", good_token()),
    ] {
        kafka.with_settings(&login).connect().await.unwrap();
    }
}

async fn a_token_file_is_read_again_as_its_token_ends(kafka: &Node) {
    let end = now() + 3;
    let builder = kafka.with(Oidc::token_file(kafka.write("token", token(json!({"exp": end})))));
    builder.clone().connect().await.unwrap();
    eventually("the token's end", async || now() > end).await;
    assert_refused(builder.clone(), ErrorKind::Authentication, &["token_file expired"]).await;
    kafka.write("token", good_token());
    builder.connect().await.unwrap();
}

async fn a_file_without_a_token_is_named(kafka: &Node) {
    for (path, cause) in [
        (kafka.write("empty", "\n"), "is empty"),
        (kafka.write("header", "Bearer a-secret"), "without the word Bearer"),
        (kafka.write("binary", b"\x30\x82\xff\0"), "other than one token"),
        (kafka.write("large", vec![b'a'; 2 << 20]), "over 1 MiB"),
        (kafka.certificates.clone(), "not a regular file"),
        (good_token(), "cannot be read"),
    ] {
        let key = "sasl.oauthbearer.token.endpoint.url";
        let builder = kafka.with_settings(&format!("{key}=file:{path}"));
        assert_refused(builder, ErrorKind::Config, &[key, cause]).await;
    }
}

/// The stand-in's URL takes the place of the service's own address.
async fn azures_metadata_service_is_asked_in_its_published_form(kafka: &Node) {
    let service = Endpoint::answering(|count| match count {
        0 => ("410 Gone", String::new()),
        _ => ("200 OK", json!({"access_token": good_token(), "expires_in": "3599"}).to_string()),
    });
    let service = service.await;
    let login = format!(
        "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.token.endpoint.url={}\n\
         sasl.oauthbearer.metadata.authentication.type=azure_imds\n\
         sasl.oauthbearer.config=query=api-version=2018-02-01&client_id=c&resource=api://a%20b",
        service.url
    );
    kafka.with_settings(&login).connect().await.unwrap();
    let request = service.last_request();
    let query = "api-version=2018-02-01&client_id=c&resource=api%3A%2F%2Fa+b";
    assert_eq!(request.line, format!("GET /token?{query}"));
    assert_eq!((&*request.headers["metadata"], service.requests().len()), ("true", 2));

    // Confluent's two ways for Java have the query in the URL.
    for class in [
        "sasl.oauthbearer.jwt.retriever.class=io.confluent.kafka.security.auth.azure.UamiJwtRetriever",
        "sasl.login.callback.handler.class=io.confluent.oauth.azure.managedidentity.OAuthBearerLoginCallbackHandler",
    ] {
        let url = format!("sasl.oauthbearer.token.endpoint.url={}?resource=r", service.url);
        let login = format!("{class}\n{url}\n{JAAS} clientId=ignored clientSecret=ignored;");
        kafka.with_settings(&login).connect().await.unwrap();
        assert_eq!(service.last_request().line, "GET /token?resource=r");
    }
}

async fn an_https_endpoint_is_trusted_by_the_keys_of_each_client(kafka: &Node) {
    let endpoint = Endpoint::with_tls(&format!("{}/broker", kafka.certificates)).await;
    let ca = format!("{}/ca.pem", kafka.certificates);
    let pem = std::fs::read_to_string(&ca).unwrap().replace('\n', " ");
    kafka.with(endpoint.login().tls(Tls::new().ca_file(&ca))).connect().await.unwrap();
    for trust in [
        format!("https.ca.location={ca}"),
        format!("https.ca.pem={pem}"),
        #[cfg(feature = "key-stores")]
        format!(
            "{JAAS} ssl.truststore.location='{}/ca.truststore' ssl.truststore.password=key-secret;",
            kafka.certificates
        ),
        format!("{JAAS} ssl.truststore.location='{ca}' ssl.truststore.type=PEM;"),
        format!("{JAAS} oauth.ssl.truststore.certificates='{pem}' oauth.ssl.truststore.type=PEM;"),
    ] {
        kafka.with_settings(&(endpoint.keys() + &trust)).connect().await.unwrap();
    }
}

async fn an_https_endpoint_that_is_not_trusted_gets_no_secret(kafka: &Node) {
    let directory = &kafka.certificates;
    let trusting = |ca: &str, more: &str| {
        format!("{JAAS} ssl.truststore.location='{directory}/{ca}.pem' {more};")
    };
    let any_name = "ssl.endpoint.identification.algorithm=''";
    for (identity, trust) in [
        ("broker", trusting("other-ca", "")),
        ("broker-expired", trusting("ca", "")),
        ("broker-elsewhere", trusting("ca", "")),
        ("broker-elsewhere", trusting("ca", any_name)),
    ] {
        let endpoint = Endpoint::with_tls(&format!("{directory}/{identity}")).await;
        let builder = kafka.with_settings(&(endpoint.keys() + &trust));
        assert_refused(builder, ErrorKind::Tls, &["token.endpoint.url", "https.ca.location"]).await;
        assert_eq!(endpoint.requests(), []);
    }
    let endpoint = Endpoint::with_tls(&format!("{directory}/broker-elsewhere")).await;
    let strimzis = trusting("ca", &format!("oauth.{any_name}"));
    kafka.with_settings(&(endpoint.keys() + &strimzis)).connect().await.unwrap();
}

async fn extensions_reach_the_broker_from_each_clients_keys(kafka: &Node) {
    let endpoint = Endpoint::issuing().await;
    let in_jaas = |to| format!("{JAAS} {to}logicalCluster='lkc-1' {to}identityPoolId='a,b';");
    let listed = r"sasl.oauthbearer.extensions=logicalCluster=lkc-1, identityPoolId=a\,b";
    for extensions in [in_jaas("extension_"), in_jaas("oauth.sasl.extension."), listed.into()] {
        let sent = Arc::new(Mutex::new(Vec::new()));
        let tap = sent.clone();
        let builder = kafka.with_settings(&(endpoint.keys() + &extensions));
        builder
            .connector(move |host, port| tapped(host, port, tap.clone()))
            .connect()
            .await
            .unwrap();
        let sent = String::from_utf8_lossy(&sent.lock().unwrap()).into_owned();
        assert!(sent.contains("\x01identityPoolId=a,b\x01logicalCluster=lkc-1\x01\x01"));
    }
}

/// A stream to the broker, of which all that the client sends is kept.
async fn tapped(
    host: String,
    port: u16,
    sent: Arc<Mutex<Vec<u8>>>,
) -> std::io::Result<tokio::io::DuplexStream> {
    let (mut from_broker, mut to_broker) = TcpStream::connect((host, port)).await?.into_split();
    let (clients_end, own_end) = tokio::io::duplex(1 << 16);
    let (mut from_client, mut to_client) = tokio::io::split(own_end);
    tokio::spawn(async move { tokio::io::copy(&mut from_broker, &mut to_client).await });
    tokio::spawn(async move {
        let mut bytes = Vec::new();
        while from_client.read_buf(&mut bytes).await? > 0 {
            sent.lock().unwrap().extend(&bytes);
            to_broker.write_all(&std::mem::take(&mut bytes)).await?;
        }
        std::io::Result::Ok(())
    });
    Ok(clients_end)
}
