//! The secure node, and how a test is run against it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use gracchus::admin::NewTopic;
use gracchus::{Client, ClientBuilder, Error, ErrorKind, Tls};
use test_support::kafka::run::with_deadline;
use test_support::kafka::{Topic, assert_mentions, eventually};
use test_support::programs::ask_secure_cluster;
use test_support::trace::Trace;
use tracing::dispatcher::set_default;

use super::secrets::assert_no_secret;

/// Generous, and still below every timeout that a prompt error must not wait for.
const PROMPT: Duration = Duration::from_secs(9);
const DEADLINE: Duration = Duration::from_secs(120);

pub struct Secure {
    pub trace: Trace,
}

pub fn run(test: impl AsyncFnOnce(&Secure)) {
    // With the suite's subscriber installed, tracing asks each thread's own what it wants.
    with_deadline(async {});
    let kafka = Secure { trace: Trace::default() };
    let dispatch = kafka.trace.dispatch();
    let _on_this_thread = set_default(&dispatch);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .on_thread_start(move || std::mem::forget(set_default(&dispatch)))
        .build();
    let outcome =
        runtime.unwrap().block_on(async { tokio::time::timeout(DEADLINE, test(&kafka)).await });
    assert!(outcome.is_ok(), "the test did not end within {DEADLINE:?}");
    assert_no_secret(&kafka, &kafka.trace.text());
}

impl Secure {
    pub fn address(&self, listener: &str) -> String {
        ask_script(&format!("address {listener}"))
    }

    /// The listener that has neither TLS nor SASL, where everything is allowed.
    pub fn plain_address(&self) -> String {
        ask_script("bootstrap")
    }

    pub fn file(&self, name: &str) -> PathBuf {
        PathBuf::from(ask_script("certificates")).join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap()
    }

    /// Trusts the node's authority.
    pub fn tls(&self) -> Tls {
        Tls::new().ca_file(self.file("ca.pem"))
    }

    /// As `tls`, with the client certificate and key of this name.
    pub fn tls_as(&self, name: &str) -> Tls {
        let tls = self.tls().certificate_file(self.file(&format!("{name}.pem")));
        tls.key_file(self.file(&format!("{name}.key")))
    }

    pub fn builder(&self, listener: &str) -> ClientBuilder {
        Client::builder(self.address(listener))
    }

    pub async fn topic(&self, partition_count: i32) -> Topic {
        let name = format!("gracchus-secure-{:016x}", fastrand::u64(..));
        let client = Client::connect(self.plain_address()).await.unwrap();
        let new_topic = NewTopic::new(&name).partitions(partition_count).replication(1);
        for (_, created) in client.admin().create_topics([new_topic]).await {
            created.unwrap();
        }
        eventually("the topic", async || client.partitions_for(&name).await.is_ok()).await;
        Topic { name, partition_count }
    }
}

/// Also puts the error in the log, which is searched for secrets.
pub async fn prompt_error<T>(work: impl Future<Output = Result<T, Error>>) -> Error {
    let outcome = tokio::time::timeout(PROMPT, work).await.expect("the error was not prompt");
    let error = outcome.err().expect("there was no error");
    tracing::info!("the test got: {error:#?}");
    error
}

#[track_caller]
pub fn assert_says(error: &Error, kind: ErrorKind, phrases: &[&str]) {
    assert_eq!(error.kind(), kind, "{error}");
    phrases.iter().for_each(|phrase| assert_mentions(error, phrase));
}

/// Waiting for the cluster must not put the error off.
pub async fn assert_refused(builder: ClientBuilder, kind: ErrorKind, phrases: &[&str]) {
    for wait in [Duration::ZERO, DEADLINE] {
        let error = prompt_error(builder.clone().wait_for_cluster(wait).connect()).await;
        assert_says(&error, kind, phrases);
    }
}

fn ask_script(question: &str) -> String {
    static ANSWERS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    if let Some(answer) = ANSWERS.lock().unwrap().get(question) {
        return answer.clone();
    }
    let answer = ask_secure_cluster(question);
    ANSWERS.lock().unwrap().insert(question.to_owned(), answer.clone());
    answer
}
