//! A connection is never weaker than its settings ask for, and no secret is shown.

use gracchus::Settings;

use super::{assert_mentions, clean, refusal};

const SECRET: &str = "hunter2";

#[tokio::test]
async fn what_cannot_be_honoured_is_an_error_that_says_what_to_do() {
    let (ssl, sasl) = ("security.protocol=SSL", "security.protocol=SASL_PLAINTEXT");
    let oauth = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER";
    for (context, line, advice) in [
        (ssl, "ssl.truststore.type=PEM.\nssl.truststore.location=ca", "other than PEM"),
        (ssl, "ssl.keystore.type=PKCS11\nssl.keystore.location=NONE", "export the store"),
        (ssl, "ssl.key.location=me.key", "ssl.certificate.location"),
        (ssl, "enable.ssl.certificate.verification=false", "always verified"),
        (ssl, "ssl.crl.location=revoked.pem", "from_rustls"),
        (ssl, "ssl.cipher.suites=TLS_AES_256_GCM_SHA384", "from_rustls"),
        (ssl, "ssl.protocol=TLSv1.2\nssl.enabled.protocols=TLSv1.3", "ssl.enabled.protocols"),
        (sasl, "sasl.mechanism=X-TICKET", "Sasl::custom"),
        (oauth, "sasl.login.callback.handler.class=com.example.Handler", "Sasl::oauth_bearer"),
        (oauth, "sasl.client.callback.handler.class=IAMClientCallbackHandler", "another mechanism"),
        (
            sasl,
            "sasl.jaas.config=ScramLoginModule required tokenauth=true;\nsasl.mechanism=PLAIN",
            "SCRAM",
        ),
        (sasl, "sasl.mechanism=PLAIN", "sasl.username"),
        (oauth, "sasl.jaas.config=PlainLoginModule required;", "wrong login module"),
    ] {
        let key = line.split('=').next().unwrap();
        assert_mentions(refusal(&format!("{context}\n{line}")).await, &[key, advice]);
    }
    assert_mentions(refusal(sasl).await, &["sasl.mechanism", "Kerberos"]);
}

#[tokio::test]
async fn no_slip_gives_a_connection_in_plain_text() {
    for text in [
        "security.protocl=SSL",
        "SECURITY_PROTOCOL=SSL",
        "security.protocol=TLS",
        "security.protocol=",
        "security.protocol=\"SSL\"",
        "\"security.protocol\": \"SSL\",",
        "consumer.security.protocol=SASL_SSL",
        "export KAFKA_SECURITY_PROTOCOL=SSL",
        "client.id=me\\\nsecurity.protocol=SSL",
        "ssl.ca.location=ca.pem",
        "sasl.mechanism=PLAIN",
        "security.protocol=SASL_PLAINTEXT\nssl.truststore.location=ca.pem",
        "security.protocol=SSL\nsasl.password=x",
    ] {
        assert_mentions(refusal(text).await, &["security.protocol"]);
    }
}

#[tokio::test]
async fn no_message_shows_a_secret() {
    for text in [
        "security.protocol=hunter2",
        "sals.password=hunter2",
        "sasl.password=hunter2",
        "sasl.jaas.config=PlainLoginModule required password=\"hunter2",
        "sasl.jaas.config=PlainLoginModule required\npassword=\"hunter2\";",
        "bootstrap.servers=a:1\\\nsasl.password=hunter2",
        "security.protocol=SSL\nssl.keystore.key=hunter2",
        "security.protocol=SSL\nssl.keystore.certificate.chain=hunter2",
    ] {
        let error = refusal(text).await;
        assert!(!format!("{error:?}").contains(SECRET), "{error:?}");
    }
    let broken_line = Settings::from_properties("ssl.key.password=abc\nhunter2").unwrap();
    assert_mentions(broken_line.warnings().concat(), &["line 2", "not shown"]);

    let settings = clean("sasl.password=hunter2\nssl.key.password=hunter2\nssl.key.pem=hunter2");
    assert!(!format!("{settings:?} {:?} {broken_line:?}", settings.client()).contains(SECRET));
    for key in ["sasl.password", "ssl.key.password", "ssl.key.pem"] {
        assert_eq!(settings.get(key), None);
    }
}

#[tokio::test]
async fn a_store_that_is_no_file_is_not_passed_over_in_silence() {
    let trace = test_support::trace::Trace::default();
    let _guard = tracing::dispatcher::set_default(&trace.dispatch());
    refusal("security.protocol=SSL\nssl.keystore.type=PKCS11\nssl.ca.location=absent.pem").await;
    assert_mentions(trace.text(), &["ssl.keystore.type (line 2) has no effect"]);
}
