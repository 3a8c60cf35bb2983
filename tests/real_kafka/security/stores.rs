//! Key stores and trust stores, as keytool and OpenSSL write them.

use gracchus::ErrorKind::{self, Config};
use gracchus::{ClientBuilder, Settings, Tls};

use super::cluster::{Secure, assert_refused};
use super::credentials::*;
use super::traffic::assert_carries_traffic;
use super::workshop::Workshop;

on_secure_cluster!(
    every_store_of_openssls_serves_and_vouches_for_no_other,
    every_store_of_keytools_serves_from_javas_settings,
    of_several_keys_the_broker_is_shown_one_that_it_trusts,
    a_key_that_keytool_made_serves,
    a_damaged_store_is_named,
);

const EXPORT_CLIENT: &str = "openssl pkcs12 -export -in client-chain.pem -inkey client-chain.key";

fn with_stores(workshop: &Workshop, trust: &str, keys: &str, password: &str) -> Tls {
    let tls = Tls::new().trust_store(workshop.file(trust)).trust_store_password(password);
    tls.key_store(workshop.file(keys)).key_store_password(password)
}

/// What trusts `ca.pem` must still refuse these listeners.
async fn assert_refuses_impostors(kafka: &Secure, tls: &Tls) {
    for (listener, cause) in [("expired", "has expired"), ("elsewhere", "another host name")] {
        assert_refused(kafka.builder(listener).tls(tls.clone()), ErrorKind::Tls, &[cause]).await;
    }
}

async fn every_store_of_openssls_serves_and_vouches_for_no_other(kafka: &Secure) {
    let (workshop, mtls) = (Workshop::new(kafka), |tls| kafka.builder("mtls").tls(tls));
    for (form, password) in [
        ("-passout env:STORE", STORE_PASSWORD),
        ("-passout env:STORE -legacy", STORE_PASSWORD),
        ("-passout env:STORE -legacy -descert -macalg sha512", STORE_PASSWORD),
        ("-passout env:STORE -keypbe des-ede3-cbc", STORE_PASSWORD),
        ("-passout env:NON_ASCII", NON_ASCII_PASSWORD),
        ("-passout env:NON_ASCII -legacy", NON_ASCII_PASSWORD),
        ("-passout pass:", ""),
        ("-passout pass: -keypbe NONE -certpbe NONE -nomac", ""),
    ] {
        tracing::info!(form);
        workshop.run(&format!(
            "{EXPORT_CLIENT} -certfile ca.pem {form} -out keys
             cat other-ca.pem ca.pem >both.pem
             for it in both other-ca; do openssl pkcs12 -export -nokeys -in $it.pem {form} -out $it; done"
        ));
        let tls = with_stores(&workshop, "both", "keys", password);
        mtls(tls.clone()).connect().await.unwrap();
        assert_refuses_impostors(kafka, &tls).await;
        // The authority in a key's chain is not there to be trusted.
        for trust in ["other-ca", "keys"] {
            let builder = mtls(with_stores(&workshop, trust, "keys", password));
            assert_refused(builder, ErrorKind::Tls, &["not from a trusted authority"]).await;
        }
        if !password.is_empty() {
            let wrong = mtls(tls.clone().trust_store_password(WRONG_PASSWORD));
            assert_refused(wrong, Config, &["does not open", "ssl.truststore.password"]).await;
            let missing = mtls(tls.key_store_password(""));
            assert_refused(missing, Config, &["has a password", "ssl.keystore.password"]).await;
        }
    }
}

async fn every_store_of_keytools_serves_from_javas_settings(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    workshop.run(&format!("{EXPORT_CLIENT} -name client -passout env:STORE -out source"));
    for (kind, flag, store_password, key_password) in [
        ("PKCS12", "", STORE_PASSWORD, STORE_PASSWORD),
        ("PKCS12", "-J-Dkeystore.pkcs12.legacy", STORE_PASSWORD, STORE_PASSWORD),
        ("JKS", "", NON_ASCII_PASSWORD, KEY_PASSWORD),
        ("JCEKS", "", STORE_PASSWORD, KEY_PASSWORD),
    ] {
        tracing::info!(kind, flag);
        workshop.run(&format!(
            "rm -f keys.jks trust.jks
             keytool {flag} -importkeystore -srckeystore source -srcstorepass:env STORE -srcalias client \
               -destkeystore keys.jks -deststoretype {kind} -deststorepass {store_password} -destkeypass {key_password}
             keytool {flag} -importcert -noprompt -file ca.pem -keystore trust.jks -storetype {kind} \
               -storepass {store_password}"
        ));
        let settings = Settings::from_pairs([
            ("bootstrap.servers", &*kafka.address("mtls")),
            ("security.protocol", "SSL"),
            ("ssl.truststore.type", "JKS"),
            ("ssl.truststore.location", workshop.file("trust.jks").to_str().unwrap()),
            ("ssl.truststore.password", store_password),
            ("ssl.keystore.location", workshop.file("keys.jks").to_str().unwrap()),
            ("ssl.keystore.password", store_password),
            ("ssl.key.password", key_password),
        ]);
        let settings = settings.unwrap();
        let with =
            |key, value| -> ClientBuilder { settings.clone().set(key, value).unwrap().client() };
        assert_carries_traffic(kafka, settings.client(), || true).await;
        assert_refuses_impostors(
            kafka,
            &Tls::new()
                .trust_store(workshop.file("trust.jks"))
                .trust_store_password(store_password),
        )
        .await;
        for key in ["ssl.truststore.password", "ssl.keystore.password"] {
            assert_refused(with(key, WRONG_PASSWORD), Config, &["does not open", key]).await;
        }
        if kind != "PKCS12" {
            let key = "ssl.key.password";
            let error = with(key, WRONG_PASSWORD).connect().await.unwrap_err().to_string();
            assert!(error.contains("does not open") && error.contains(key), "{error}");
            with("ssl.truststore.password", "").connect().await.unwrap();
        }
        // Java takes a key store without keys for no key store.
        let no_keys =
            settings.set("ssl.keystore.location", workshop.file("trust.jks").to_str().unwrap());
        assert_refused(no_keys.unwrap().client(), ErrorKind::Tls, &["client certificate"]).await;
    }
}

async fn of_several_keys_the_broker_is_shown_one_that_it_trusts(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    workshop.run(
        "for it in untrusted p521 chain; do
           openssl pkcs12 -export -in client-$it.pem -inkey client-$it.key -name $it -passout env:STORE -out one
           keytool -importkeystore -srckeystore one -srcstorepass:env STORE -destkeystore keys -deststorepass:env STORE
         done",
    );
    let tls = kafka.tls().key_store(workshop.file("keys")).key_store_password(STORE_PASSWORD);
    for listener in ["mtls", "mtls_1_2"] {
        kafka.builder(listener).tls(tls.clone()).connect().await.unwrap();
    }
}

async fn a_key_that_keytool_made_serves(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    for (algorithm, kind) in [("EC", "PKCS12"), ("RSA", "JKS")] {
        workshop.run(&format!(
            "in_store() {{ keytool \"$@\" -keystore {kind} -storetype {kind} -storepass:env STORE -keypass:env STORE; }}
             in_store -genkeypair -keyalg {algorithm} -dname CN=client
             in_store -certreq | openssl x509 -req -CA ca.pem -CAkey ca.key -set_serial 8 -out signed.pem
             cat ca.pem >>signed.pem
             in_store -importcert -noprompt -file signed.pem"
        ));
        let tls = kafka.tls().key_store(workshop.file(kind)).key_store_password(STORE_PASSWORD);
        kafka.builder("mtls").tls(tls).connect().await.unwrap();
    }
}

async fn a_damaged_store_is_named(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    workshop.run(&format!(
        "{EXPORT_CLIENT} -passout env:STORE -iter 2 -out p12
         keytool -importkeystore -srckeystore p12 -srcstorepass:env STORE -destkeystore jks \
           -deststoretype JKS -deststorepass:env STORE"
    ));
    let tls = kafka.tls().key_store(workshop.file("damaged")).key_store_password(STORE_PASSWORD);
    for whole in ["p12", "jks"].map(|name| workshop.read(name)) {
        // The last bytes of PKCS#12 hold an optional field, which can be changed without harm.
        for at in (8..whole.len() - 60).step_by(37) {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x55;
            for damaged in [&whole[..at], &flipped] {
                workshop.write("damaged", damaged);
                let error = kafka.builder("mtls").tls(tls.clone()).connect().await.unwrap_err();
                let (_, cause) = error
                    .to_string()
                    .split_once("damaged\" ")
                    .map(|(a, b)| (a.len(), b.to_owned()))
                    .unwrap();
                assert!(error.kind() == Config && cause.contains("damaged"), "at {at}: {error}");
            }
        }
    }
}
