//! The node that validates tokens, and how a test is run against it.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use gracchus::admin::NewTopic;
use gracchus::sasl::Oidc;
use gracchus::{Client, ClientBuilder, Error, ErrorKind, ProducerRecord, Sasl, Settings};
use test_support::kafka::oracle::unique_name;
use test_support::kafka::run::with_deadline;
use test_support::kafka::{assert_mentions, eventually, read};
use test_support::programs::{kafka_script, output_of};
use test_support::trace::Trace;

pub const JAAS: &str =
    "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required";
pub const JAVA_HANDLER: &str = "sasl.login.callback.handler.class=\
    org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler";
pub const STRIMZI_HANDLER: &str = "sasl.login.callback.handler.class=\
    io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler";
/// Every secret of these tests ends with the first, and every JWT starts with the second.
const SIGNS_OF_SECRETS: [&str; 2] = ["-secret", "eyJ"];

pub struct Node {
    pub address: String,
    pub trace: Trace,
    /// The directory of the keys and certificates that came with the node.
    pub certificates: String,
    scratch: PathBuf,
}

/// The test's log, which gets its errors too, must hold no secret.
pub fn run(cluster: &str, test: impl AsyncFnOnce(&Node)) {
    // With the suite's subscriber installed, tracing asks each thread's own what it wants.
    with_deadline(async {});
    let scratch = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(unique_name("oidc"));
    fs::create_dir_all(&scratch).unwrap();
    let (address, trace) = (ask(cluster, "address sasl_plaintext"), Trace::default());
    let node = Node { address, trace, certificates: ask(cluster, "certificates"), scratch };
    let _on_this_thread = tracing::dispatcher::set_default(&node.trace.dispatch());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let test = async { tokio::time::timeout(Duration::from_secs(120), test(&node)).await };
    runtime.block_on(test).expect("the test did not end");
    fs::remove_dir_all(&node.scratch).unwrap();
    for line in node.trace.text().lines() {
        assert!(!SIGNS_OF_SECRETS.iter().any(|sign| line.contains(sign)), "a secret in {line}");
    }
}

fn ask(cluster: &str, question: &str) -> String {
    output_of(kafka_script().args(question.split(' ')).env("GRACCHUS_CLUSTER", cluster))
}

impl Node {
    /// Writes a file that lasts as long as the test, and gives its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.scratch.join(name);
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    pub fn with(&self, oidc: Oidc) -> ClientBuilder {
        tracing::info!(?oidc);
        Client::builder(&self.address).sasl(Sasl::oidc(oidc))
    }

    /// A whole properties file, of which `login` is the part that is particular to OIDC.
    pub fn properties(&self, login: &str) -> String {
        let lines = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER";
        format!("bootstrap.servers={}\n{lines}\n{login}", self.address)
    }

    pub fn with_settings(&self, login: &str) -> ClientBuilder {
        Settings::from_properties(self.properties(login)).unwrap().client()
    }
}

/// The error must come at once, even to a client that waits for its cluster.
pub async fn assert_refused(builder: ClientBuilder, kind: ErrorKind, phrases: &[&str]) -> Error {
    let connecting = builder.wait_for_cluster(Duration::from_secs(100)).connect();
    let outcome = tokio::time::timeout(Duration::from_secs(9), connecting).await;
    let error = outcome.expect("the error was not prompt").unwrap_err();
    tracing::info!("the test got: {error} {error:?}");
    assert_eq!((error.kind(), error.is_retriable()), (kind, false), "{error}");
    phrases.iter().for_each(|phrase| assert_mentions(&error, phrase));
    error
}

/// Writes records and reads each back, until `is_enough`.
pub async fn assert_carries_traffic(client: &Client, is_enough: impl Fn() -> bool) {
    let topic = unique_name("oidc");
    let new_topic = NewTopic::new(&topic).partitions(1).replication(1);
    for (_, created) in client.admin().create_topics([new_topic]).await {
        created.unwrap();
    }
    eventually("the topic", async || client.partitions_for(&topic).await.is_ok()).await;
    let producer = client.producer().build().unwrap();
    let consumer = client.consumer().reset(gracchus::OffsetResetStrategy::Earliest);
    let mut consumer = consumer.assign_topics([&topic]).unwrap();
    for offset in 0.. {
        let value = format!("{offset}");
        let record = ProducerRecord::to(&topic).value(&value);
        producer.send(record).await.unwrap().await.unwrap();
        let record = read(&mut consumer, 1).await.remove(0);
        assert_eq!((record.offset(), record.value()), (offset, Some(value.as_bytes())));
        if is_enough() {
            break;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
