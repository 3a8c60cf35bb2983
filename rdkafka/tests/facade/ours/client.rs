//! What only this crate does with a configuration, and the way to the native client.

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::error::RDKafkaErrorCode::{AllBrokersDown, Resolve};
use rdkafka::gracchus::ProducerRecord;
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::types::RDKafkaConfRes::RD_KAFKA_CONF_INVALID;

use crate::client::listener::{Listener, config};
use crate::support::{Embedded, PATIENCE, block_on, config_for, wait_until};

fn failure(config: &ClientConfig) -> KafkaError {
    let error = config.create::<BaseProducer>().err().or(config.create::<BaseConsumer>().err());
    error.unwrap_or_else(|| panic!("{config:?} was accepted"))
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name_and_with_advice() {
    for (pair, advice) in [
        ("enable.ssl.certificate.verification=false", "ssl.ca.location"),
        ("ssl.cipher.suites=x", "rustls"),
        ("ssl.crl.location=x", "revocation"),
        ("ssl.providers=fips", "OpenSSL"),
        ("acks=2", "0, 1 and all"),
        ("topic.queuing.strategy=lifo", "order"),
        ("offset.store.method=file", "group"),
        ("group.protocol.type=connect", "consumer"),
        ("topic.blacklist=x", "subscription"),
        ("plugin.library.paths=x", "plugins"),
        ("metadata.recovery.strategy=none", "bootstrap"),
    ] {
        let error = failure(&config(&format!("security.protocol=ssl {pair}")));
        let KafkaError::ClientConfig(RD_KAFKA_CONF_INVALID, text, key, value) = error else {
            panic!("{pair}: {error:?}")
        };
        assert_eq!(format!("{key}={value}"), pair);
        assert!(text.contains(&key) && text.contains(advice), "{text}");
    }
}

#[test]
fn a_login_names_the_feature_that_it_lacks_or_else_its_own_fault() {
    let kerberos = "security.protocol=sasl_plaintext sasl.kerberos.kinit.cmd=-k";
    let oidc =
        "security.protocol=sasl_plaintext sasl.mechanism=OAUTHBEARER sasl.oauthbearer.method=oidc";
    let store =
        "security.protocol=ssl ssl.keystore.location=/no/such/store ssl.keystore.password=x";
    for (pairs, is_built, feature, fault) in [
        (kerberos, cfg!(feature = "gssapi"), "feature \"gssapi\"", "kinit.cmd"),
        (oidc, cfg!(feature = "curl"), "feature \"curl\"", "token.endpoint.url"),
        (store, cfg!(feature = "ssl"), "feature \"ssl\"", "/no/such/store"),
    ] {
        let text = failure(&config(pairs)).to_string();
        assert!(text.contains(if is_built { fault } else { feature }), "{text}");
    }
}

#[test]
fn no_error_or_debug_output_has_a_secret() {
    for (key, value) in [
        ("sasl.jaas.config", "password=hunter2"),
        ("sasl.pass", "hunter2"),
        ("SASL_PASSWORD", "hunter2"),
        ("ssl.truststore.password", "hunter2"),
        ("schema.registry.basic.auth.user.info", "alice:hunter2"),
        ("sasl.password", "hunter2\0"),
        ("ssl.key.pem", "hunter2"),
        ("sasl.oauthbearer.config", "hunter2"),
    ] {
        let mut config = config(
            "security.protocol=sasl_ssl sasl.mechanism=OAUTHBEARER \
             enable.sasl.oauthbearer.unsecure.jwt=true",
        );
        let error = failure(config.set(key, value));
        let mut shown = format!("{config:?} {:?} {error} {error:?}", config.create_native_config());
        if let KafkaError::Nul(error) = error {
            shown += &String::from_utf8_lossy(&error.into_vec());
        }
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn the_later_of_a_keys_two_names_wins() {
    for (pairs, read) in [
        ("retries=1 message.send.max.retries=2", "2"),
        ("message.send.max.retries=2 retries=1", "1"),
    ] {
        assert_eq!(config(pairs).create_native_config().unwrap().get("retries").unwrap(), read);
    }
}

#[test]
fn a_list_that_does_not_parse_is_told_without_being_quoted() {
    let mut listener = Listener::new(&config_for("alice:hunter2@localhost:1"));
    listener.wait_for(AllBrokersDown);
    assert_eq!(listener.codes(), [Resolve, AllBrokersDown]);
    assert!(!format!("{:?}", (listener.errors(), listener.logs("FAIL"))).contains("hunter2"));
    assert!(listener.consumer.fetch_metadata(None, Duration::from_millis(50)).is_err());
}

#[test]
fn the_native_client_has_librdkafkas_defaults_and_outlives_its_source() {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 100);
    let producer: BaseProducer = cluster.config().create().unwrap();
    let native = producer.client().gracchus().clone();
    drop(producer);
    block_on(async move {
        let producer = native.producer().build().unwrap();
        let delivery = producer.send(ProducerRecord::to("t").key("123456789")).await.unwrap();
        tokio::time::timeout(PATIENCE, delivery).await.unwrap().unwrap();
    });
    // This is the key's CRC-32.
    assert_eq!(cluster.end_offset("t", (0xCBF4_3926_u32 % 100) as i32), 1);
    assert!(cluster.requests().iter().all(|it| it.api() != gracchus_mock::Api::InitProducerId));
    wait_until(|| cluster.open_connections() == 0);
}

mod real {
    use rdkafka::error::RDKafkaErrorCode::{Authentication, InvalidArgument};

    use super::*;
    use crate::client::secure::secure;

    #[test]
    #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
    fn a_password_that_looks_like_a_reference_is_sent_and_never_shown() {
        let pairs = "sasl.mechanism=PLAIN sasl.username=alice sasl.password=${env:hunter2}";
        let mut listener = Listener::new(&secure("sasl_plaintext", pairs));
        listener.wait_for(Authentication);
        assert!(!format!("{:?}", (listener.errors(), listener.logs("FAIL"))).contains("hunter2"));
        let outcome = listener.consumer.client().sasl_set_credentials("alice", "");
        assert_eq!(outcome, Err(KafkaError::Global(InvalidArgument)));
    }

    #[cfg(feature = "curl")]
    #[test]
    #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
    fn oidc_gets_its_token_from_the_endpoint() {
        use std::io::{Read, Write};
        let endpoint = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let pairs = format!(
            "sasl.mechanism=OAUTHBEARER sasl.oauthbearer.method=oidc sasl.oauthbearer.client.id=a \
             sasl.oauthbearer.client.secret=${{env:B}} sasl.oauthbearer.scope=kafka \
             sasl.oauthbearer.token.endpoint.url=http://{}/token",
            endpoint.local_addr().unwrap()
        );
        let listener = Listener::new(&secure("sasl_ssl", &pairs));
        let (mut stream, mut request) = (endpoint.accept().unwrap().0, String::new());
        while !request.contains("scope=kafka") {
            let mut byte = [0];
            stream.read_exact(&mut byte).unwrap();
            request.push(byte[0].into());
        }
        // This is `a:${env:B}` in base64.
        assert!(request.contains("Basic YToke2VudjpCfQ=="), "{request}");
        let token = crate::client::logins::unsigned_token("alice");
        let body = format!(r#"{{"access_token":"{token}"}}"#);
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        listener.consumer.fetch_metadata(None, PATIENCE).unwrap();
    }

    #[cfg(feature = "ssl")]
    #[test]
    #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
    fn a_key_store_gives_the_clients_certificate() {
        use crate::client::secure::file;
        let store = format!("{}/{}", env!("CARGO_TARGET_TMPDIR"), crate::support::unique("store"));
        let mut openssl = std::process::Command::new("openssl");
        openssl.args(["pkcs12", "-export", "-passout", "pass:secret", "-out", &store]);
        openssl.args(["-in", &file("client-p256.pem"), "-inkey", &file("client-p256.key")]);
        assert!(openssl.status().unwrap().success());
        let mut config = secure("mtls", "ssl.keystore.password=secret");
        let listener = Listener::new(config.set("ssl.keystore.location", &store));
        listener.consumer.fetch_metadata(None, PATIENCE).unwrap();
        std::fs::remove_file(store).unwrap();
    }
}
