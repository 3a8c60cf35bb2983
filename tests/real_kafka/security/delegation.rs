//! Logging in with a delegation token, which Kafka's own tool makes.

use std::time::{Duration, Instant};

use gracchus::ErrorKind::Authentication;
use gracchus::{Sasl, Settings};
use test_support::kafka::eventually;
use test_support::programs::{kafka_script, output_of};

use super::cluster::{Secure, assert_refused};
use super::credentials::{PASSWORD, WRONG_PASSWORD};
use super::traffic::assert_carries_traffic;
use super::workshop::Workshop;

on_secure_cluster!(a_delegation_token_logs_in_as_its_owner);

fn javas_settings(kafka: &Secure, options: &str) -> String {
    format!(
        "bootstrap.servers={}\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-512\n\
         sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required {options};",
        kafka.address("sasl_plaintext")
    )
}

/// The id and the HMAC of a new token of alice's.
fn create_token(kafka: &Secure) -> (String, String) {
    let workshop = Workshop::new(kafka);
    workshop
        .write("alice", javas_settings(kafka, &format!("username=alice password=\"{PASSWORD}\"")));
    let mut tool = kafka_script();
    tool.args(["tool", "DelegationTokenCommand", "--create", "--max-life-time-period", "-1"]);
    tool.args(["--bootstrap-server", &kafka.address("sasl_plaintext"), "--command-config"]);
    let table = output_of(tool.arg(workshop.file("alice")));
    let mut row = table.lines().last().unwrap().split_whitespace().map(str::to_owned);
    (row.next().unwrap(), row.next().unwrap())
}

async fn a_delegation_token_logs_in_as_its_owner(kafka: &Secure) {
    let (id, hmac) = create_token(kafka);
    let builder = |sasl| kafka.builder("sasl_plaintext").sasl(sasl);
    let in_code = builder(Sasl::delegation_token_sha_256(&id, &hmac));
    eventually("the token", async || in_code.clone().connect().await.is_ok()).await;

    let options = format!("username=\"{id}\" password=\"{hmac}\" tokenauth=\"true\"");
    let settings = Settings::from_properties(javas_settings(kafka, &options)).unwrap();
    // This outlasts a session, so the token renews it too.
    let until = Instant::now() + Duration::from_secs(3);
    assert_carries_traffic(kafka, settings.client(), || Instant::now() > until).await;

    for sasl in
        [Sasl::delegation_token_sha_512(&id, WRONG_PASSWORD), Sasl::scram_sha_512(&id, &hmac)]
    {
        assert_refused(builder(sasl), Authentication, &["refused"]).await;
    }
    assert!(!kafka.trace.text().contains(&hmac));
}
