//! Files that change under a running client.

use std::time::Duration;

use gracchus::{Client, ClientBuilder, ErrorKind, Tls};

use super::cluster::{Secure, assert_says, prompt_error};
use super::workshop::Workshop;

on_secure_cluster!(
    renewed_pem_files_are_used_and_broken_ones_are_not,
    a_missing_bundle_does_not_keep_anothers_dropped_authority,
    a_pipe_is_read_only_once,
);

const MAX_IDLE: Duration = Duration::from_millis(100);

async fn connect(builder: ClientBuilder) -> Client {
    builder.max_idle(MAX_IDLE).api_timeout(Duration::from_secs(5)).connect().await.unwrap()
}

async fn ask_on_a_new_connection(client: &Client) -> gracchus::Result<()> {
    tokio::time::sleep(2 * MAX_IDLE).await;
    client.list_topics().await.map(drop)
}

/// `trust` and `identity` start as copies of their `.good`. Their `.other` are valid, but from an
/// authority that the broker has nothing to do with.
async fn assert_follows_its_files(kafka: &Secure, workshop: &Workshop, tls: Tls) {
    workshop.run("cp trust.good trust; cp identity.good identity");
    let client = connect(kafka.builder("mtls").tls(tls)).await;
    for (name, refusal) in [("trust", "trusted authority"), ("identity", "client certificate")] {
        let other = workshop.read(&format!("{name}.other"));
        for half_written in [&[], &other[..other.len() / 2], &other[..other.len() - 40]] {
            workshop.write(name, half_written);
            ask_on_a_new_connection(&client).await.unwrap();
        }
        workshop.run(&format!("rm {name}"));
        ask_on_a_new_connection(&client).await.unwrap();

        workshop.write(name, other);
        let error = prompt_error(ask_on_a_new_connection(&client)).await;
        assert_says(&error, ErrorKind::Tls, &[refusal]);
        workshop.run(&format!("cp {name}.good {name}"));
        ask_on_a_new_connection(&client).await.unwrap();
    }
    assert_eq!(kafka.trace.text().matches("cannot be read").count(), 2);

    workshop.run("rm identity; cp trust.other trust");
    let error = prompt_error(ask_on_a_new_connection(&client)).await;
    assert_says(&error, ErrorKind::Tls, &["trusted authority"]);
}

async fn renewed_pem_files_are_used_and_broken_ones_are_not(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    workshop.run(
        "cp ca.pem trust.good; cp other-ca.pem trust.other
         cat client-p256.{pem,key} >identity.good; cat client-untrusted.{pem,key} >identity.other",
    );
    let tls =
        Tls::new().ca_file(workshop.file("trust")).certificate_file(workshop.file("identity"));
    assert_follows_its_files(kafka, &workshop, tls).await;

    // A certificate that has come before its key.
    let tls = kafka.tls().certificate_file(workshop.file("client-p256.pem"));
    let client =
        connect(kafka.builder("mtls").tls(tls.key_file(workshop.file("client-p256.key")))).await;
    workshop.run("cp client-untrusted.pem client-p256.pem");
    ask_on_a_new_connection(&client).await.unwrap();
    workshop.run("cp client-untrusted.key client-p256.key");
    ask_on_a_new_connection(&client).await.unwrap_err();
}

async fn a_missing_bundle_does_not_keep_anothers_dropped_authority(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    let tls = Tls::new().ca_file(workshop.file("other-ca.pem")).ca_file(workshop.file("ca.pem"));
    let client = connect(kafka.builder("ssl").tls(tls)).await;
    workshop.run("mv other-ca.pem ca.pem");
    assert_says(
        &prompt_error(ask_on_a_new_connection(&client)).await,
        ErrorKind::Tls,
        &["trusted"],
    );
}

async fn a_pipe_is_read_only_once(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    let (pipe, pem) = (workshop.run("mkfifo pipe").file("pipe"), kafka.read("ca.pem"));
    let tls = Tls::new().ca_file(&pipe);
    std::thread::spawn(move || std::fs::write(pipe, pem));
    ask_on_a_new_connection(&connect(kafka.builder("ssl").tls(tls)).await).await.unwrap();
    assert!(!kafka.trace.text().contains("WARN"));
}

#[cfg(feature = "key-stores")]
mod stores {
    use super::super::credentials::STORE_PASSWORD;
    use super::*;

    on_secure_cluster!(renewed_stores_are_used_and_broken_ones_are_not);

    async fn renewed_stores_are_used_and_broken_ones_are_not(kafka: &Secure) {
        let workshop = Workshop::new(kafka);
        workshop.run(
            "trust() { keytool -importcert -noprompt -file $1.pem -keystore $2 -storetype JKS -storepass:env STORE; }
             identity() { openssl pkcs12 -export -in $1.pem -inkey $1.key -passout env:STORE -out $2; }
             trust ca trust.good; trust other-ca trust.other
             identity client-p256 identity.good; identity client-untrusted identity.other",
        );
        let tls =
            Tls::new().trust_store(workshop.file("trust")).key_store(workshop.file("identity"));
        assert_follows_its_files(kafka, &workshop, tls.key_store_password(STORE_PASSWORD)).await;

        // A store that is whole and empty is no damage.
        let tls = Tls::new().trust_store(workshop.file("trust.good"));
        let client = connect(kafka.builder("ssl").tls(tls)).await;
        workshop.run("keytool -delete -alias mykey -keystore trust.good -storepass:env STORE");
        assert_says(
            &prompt_error(ask_on_a_new_connection(&client)).await,
            ErrorKind::Tls,
            &["trusted"],
        );
    }
}
